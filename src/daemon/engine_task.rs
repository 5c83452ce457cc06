//! The one task that owns the engine. It feeds it batches, leases and the time, and carries out
//! what it decides.

use std::fmt;
use std::pin::pin;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinError;
use tokio::time::sleep;

use super::clock::Clock;
use super::leasing::Leasing;
use super::signals::Shutdown;
use crate::admin::EngineRequest;
use crate::engine::{ClassifiedBatch, Engine, Output};
use crate::sink::Fanout;

/// When the sinks have used up `shutdown_timeout`, the store still gets this long to take back its leases.
const STORE_GRACE: Duration = Duration::from_secs(1);

pub struct EngineTask<'a> {
    pub engine: &'a mut Engine,
    pub clock: Clock,
    pub input: mpsc::Receiver<ClassifiedBatch>,
    pub requests: mpsc::Receiver<EngineRequest>,
    pub fanout: Fanout,
    pub leasing: Leasing,
    pub shutdown: Shutdown,
}

/// Why the run ended with events still inside.
pub enum Abort {
    GaveUp,
    LeasePanic(JoinError),
}

impl fmt::Display for Abort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::GaveUp => {
                f.write_str("gave up waiting for the sinks; shutdown_timeout sets how long they have")
            }
            Self::LeasePanic(error) => write!(f, "a request for a lease has failed, which is a bug: {error}"),
        }
    }
}

impl EngineTask<'_> {
    pub async fn run(mut self) -> Result<(), Abort> {
        let give_up = self.shutdown.give_up.clone();
        let drained =
            give_up.run_until_cancelled(self.until_input_ends()).await.unwrap_or(Err(Abort::GaveUp));
        if drained.is_err() {
            self.shutdown.stop.cancel();
        }
        self.shutdown.frozen.cancel();
        let mut store_timeout = pin!(async {
            give_up.cancelled().await;
            sleep(STORE_GRACE).await;
        });
        let (answers, is_store_late) = tokio::select! {
            answers = self.leasing.last_answers() => (answers.map_err(Abort::LeasePanic), false),
            () = &mut store_timeout => (Ok(Vec::new()), true),
        };
        let answered = answers.map(|answers| self.engine.grant(answers, self.clock.now()));
        let unspent = self.engine.finish(self.clock.now());
        self.send_output();
        let close_store = async {
            let is_closed = !is_store_late
                && tokio::select! {
                    () = self.leasing.store.close(unspent) => true,
                    () = store_timeout => false,
                };
            if !is_closed {
                log::warn!("gave up waiting for the store, so what was leased but not spent stays counted");
            }
        };
        let mut closing = pin!(async { tokio::join!(self.fanout.close(), close_store).0 });
        let delivered = loop {
            tokio::select! {
                delivered = &mut closing => break delivered,
                Some(request) = self.requests.recv() => request(self.engine, self.clock.now()),
            }
        };
        drained.and(answered).and(delivered.then_some(()).ok_or(Abort::GaveUp))
    }

    async fn until_input_ends(&mut self) -> Result<(), Abort> {
        let (mut has_input_ended, mut is_stopping) = (false, false);
        while !has_input_ended || self.engine.has_events() {
            let has_room = self.fanout.has_room();
            let wants_input = has_room && !has_input_ended && !self.engine.is_paused();
            tokio::select! {
                biased;
                () = self.shutdown.stop.cancelled(), if !is_stopping => {
                    is_stopping = true;
                    self.engine.stop_delaying(self.clock.now());
                }
                answers = self.leasing.answers() => self.engine.grant(answers.map_err(Abort::LeasePanic)?, self.clock.now()),
                classified = self.input.recv(), if wants_input => match classified {
                    Some(classified) => self.engine.accept(classified, self.clock.now()),
                    None => {
                        has_input_ended = true;
                        self.shutdown.draining.cancel();
                    }
                },
                () = self.clock.sleep_until(self.engine.next_wake()), if has_room => self.engine.advance(self.clock.now()),
                () = self.fanout.room(), if !has_room => {}
                Some(request) = self.requests.recv() => request(self.engine, self.clock.now()),
            }
            // One for each batch, so that neither a flood nor the API's clients can starve the other.
            if let Ok(request) = self.requests.try_recv() {
                request(self.engine, self.clock.now());
            }
            self.send_output();
            self.leasing.request(self.engine, &self.fanout, self.clock.now());
        }
        Ok(())
    }

    fn send_output(&mut self) {
        while let Some(output) = self.engine.next_output() {
            match output {
                Output::Processed(job) => self.fanout.send(&job),
                Output::Summaries(batch) => self.fanout.send_summaries(batch),
                Output::Warning(warning) => log::warn!("{warning}"),
            }
        }
    }
}
