//! The one loop of every sink that can be down and come back: connect, send, back off, and `when_down`.
//!
//! One message is under way at a time, which keeps the order. Whatever comes meanwhile goes in the
//! next, so a busy stream gets large messages and a quiet one waits for nothing.

use std::fmt::Display;
use std::future::pending;
use std::io::ErrorKind;
use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::backlog::Backlog;
use super::link::Link;
use super::parcel::Consignment;
use super::transport::{Failure, Message, Transport};
use crate::config::WhenDown;
use crate::limits::{HUNG_SINK, RETRY_AFTER};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a sink that drops, and was down, may hold the others up to show that it is back.
const PROBATION: Duration = Duration::from_millis(500);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(10);

pub fn start<T: Transport>(transport: T, link: Link, when_down: WhenDown) {
    let target = transport.target().to_owned();
    let desk = Desk { link, when_down, target, backlog: Backlog::default(), last_rejection: None };
    tokio::spawn(Courier { transport, connection: None, pause: FIRST_PAUSE, desk }.run());
}

struct Courier<T: Transport> {
    transport: T,
    connection: Option<T::Connection>,
    pause: Duration,
    desk: Desk,
}

impl<T: Transport> Courier<T> {
    async fn run(mut self) {
        self.work().await;
        // Only a sink that drops leaves with doubts.
        if self.transport.has_doubts() {
            let Desk { link, target, .. } = &self.desk;
            log::error!("sink {}: {target} may not have read the last events that count as sent", link.id);
            link.ledger.fail();
        }
    }

    async fn work(&mut self) -> Option<()> {
        loop {
            self.wait_for_work().await?;
            while let Ok(consignment) = self.desk.link.consignments.try_recv() {
                self.desk.backlog.push(consignment);
            }
            let message = self.transport.pack(&self.desk.backlog);
            self.deliver(&message).await?;
        }
    }

    /// `None` at the end of the input.
    async fn wait_for_work(&mut self) -> Option<()> {
        loop {
            let has_work =
                !self.desk.backlog.is_empty() || (self.connection.is_none() && self.transport.has_doubts());
            let is_connected = self.connection.is_some();
            let ended = async {
                match &mut self.connection {
                    Some(connection) => self.transport.ended(connection).await,
                    None => pending().await,
                }
            };
            tokio::select! {
                biased;
                () = ended => {}
                () = async {}, if has_work => return Some(()),
                next = self.desk.link.consignments.recv() => {
                    if next.is_some() || !is_connected {
                        return next.map(|consignment| self.desk.backlog.push(consignment));
                    }
                }
            }
            self.transport.hang_up(self.connection.take()?).await;
        }
    }

    /// Settles the message's events. `None` if the input ended while they were being dropped.
    async fn deliver(&mut self, message: &Message) -> Option<()> {
        loop {
            let (is_up, is_reused) = (self.desk.link.state.is_up(), self.connection.is_some());
            let attempt = async {
                let connection = match &mut self.connection {
                    Some(connection) => connection,
                    none => none.insert(self.transport.connect().await?),
                };
                self.transport.send(connection, message).await
            };
            let wait = match self.desk.wait_for(attempt, if is_up { HUNG_SINK } else { PROBATION }).await? {
                Ok(()) => return self.settle(message, Consignment::deliver),
                Err(Failure::Rejected(why)) => {
                    self.desk.warn_of_rejection(message.events, why);
                    return self.settle(message, Consignment::give_up);
                }
                Err(Failure::Deferred(why, wait)) => {
                    self.desk.go_down(why);
                    wait.unwrap_or_default().min(RETRY_AFTER)
                }
                Err(Failure::Broken(error)) => {
                    self.connection = None;
                    // The receiver may only have closed a connection that it thought idle.
                    if is_reused
                        && is_up
                        && self.desk.link.state.is_up()
                        && error.kind() != ErrorKind::TimedOut
                    {
                        continue;
                    }
                    self.desk.go_down(error);
                    Duration::ZERO
                }
            };
            self.recover(wait).await?;
            if self.desk.when_down == WhenDown::Drop {
                return Some(());
            }
        }
    }

    /// Pauses, for longer each time, until there is a connection.
    async fn recover(&mut self, mut wait: Duration) -> Option<()> {
        let reconnect = async {
            loop {
                sleep(std::mem::take(&mut wait).max(self.pause)).await;
                self.pause = (self.pause * 2).min(LONGEST_PAUSE);
                if let Some(connection) = &mut self.connection
                    && timeout(Duration::ZERO, self.transport.ended(connection)).await.is_err()
                {
                    return;
                }
                self.connection = self.transport.connect().await.ok();
                if self.connection.is_some() {
                    return;
                }
            }
        };
        self.desk.wait_for(reconnect, Duration::ZERO).await
    }

    fn settle(&mut self, message: &Message, how: fn(&mut Consignment, usize)) -> Option<()> {
        self.pause = FIRST_PAUSE;
        if self.desk.link.state.set_up(true) {
            log::info!("sink {} is sending to {} again", self.desk.link.id, self.desk.target);
        }
        // If they were dropped while the message hung, the backlog is empty.
        self.desk.backlog.settle(message.events, how);
        Some(())
    }
}

/// The courier's side that faces the pipeline.
struct Desk {
    link: Link,
    when_down: WhenDown,
    target: String,
    backlog: Backlog,
    last_rejection: Option<Instant>,
}

impl Desk {
    /// Awaits `work`. A sink that drops does so with all that it has and gets, once `grace` is over.
    async fn wait_for<T>(&mut self, work: impl Future<Output = T>, grace: Duration) -> Option<T> {
        if self.when_down == WhenDown::Wait {
            return Some(work.await);
        }
        let mut work = pin!(work);
        if !grace.is_zero() {
            match timeout(grace, &mut work).await {
                Ok(done) => return Some(done),
                Err(_) => self.go_down(format_args!("it has hung for {grace:?}")),
            }
        }
        loop {
            self.backlog.settle(usize::MAX, Consignment::give_up);
            tokio::select! {
                biased;
                done = &mut work => return Some(done),
                next = self.link.consignments.recv() => self.backlog.push(next?),
            }
        }
    }

    fn go_down(&self, why: impl Display) {
        let effect = match self.when_down {
            WhenDown::Wait => "the sources wait",
            WhenDown::Drop => "meanwhile its events are dropped, and count as undelivered",
        };
        if self.link.state.set_up(false) {
            log::warn!("sink {} cannot send to {}: {why}. Retrying; {effect}", self.link.id, self.target);
        }
    }

    fn warn_of_rejection(&mut self, events: usize, why: String) {
        if self.last_rejection.is_none_or(|last| last.elapsed() >= BETWEEN_WARNINGS) {
            self.last_rejection = Some(Instant::now());
            let (id, target) = (&self.link.id, &self.target);
            log::warn!(
                "sink {id}: {target} rejected {events} events for good: {why}. They count as undelivered"
            );
        }
    }
}
