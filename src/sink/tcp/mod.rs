//! The `tcp` sink, and the `forward` sink without acks: bytes to a receiver that says nothing.
//!
//! The kernel tells which bytes the receiver's host has acknowledged, but not which its program has
//! read. Only the connection's end tells that: a close means all, and a reset means perhaps not.

mod send_queue;
mod window;

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use send_queue::SendQueue;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use window::{RESET_WAIT, Window};

use super::events::Events;
use super::net::{Channel, Protocol, Socket, Writer};
use super::transport::{Failure, FailureKind, Message, Update};
use crate::config::RequestSize;

/// Before we close, the receiver gets this long to close first, which would show that it gave up.
const LAST_OBJECTION: Duration = Duration::from_millis(50);
/// How long it gets to answer our close with its own: usually, and if it may have much left to read.
const CLOSE_WAIT: Duration = Duration::from_millis(500);
const LONG_CLOSE_WAIT: Duration = Duration::from_secs(15);

pub struct Tcp<Encode> {
    encode: Encode,
    /// The receiver has let a long wait for its close run out, so trials do not wait that long again.
    never_closes: AtomicBool,
}

impl<Encode> Tcp<Encode> {
    pub fn new(encode: Encode) -> Self {
        Self { encode, never_closes: false.into() }
    }
}

impl<Encode: Fn(&Events, RequestSize) -> Message + Send + Sync + 'static> Protocol for Tcp<Encode> {
    fn encode(&self, events: &Events, limit: RequestSize) -> Message {
        (self.encode)(events, limit)
    }

    async fn serve(&self, socket: Socket, channel: &mut Channel) -> Failure {
        match async { Connection::new(socket)?.run(channel, &self.never_closes).await }.await {
            Ok(()) => FailureKind::Stale.because("the connection was closed"),
            Err(error) => FailureKind::Broken.because(error),
        }
    }
}

struct Connection {
    reader: ReadHalf<Socket>,
    writer: Writer,
    send_queue: SendQueue,
    window: Window,
    /// A trial has the connection to itself, and is delivered only if the receiver waits for our close.
    is_trial: bool,
}

impl Connection {
    fn new(socket: Socket) -> io::Result<Self> {
        let send_queue = SendQueue::of(&socket)?;
        let (reader, writer) = tokio::io::split(socket);
        Ok(Self {
            reader,
            writer: Writer::new(writer),
            send_queue,
            window: Window::new(Instant::now()),
            is_trial: false,
        })
    }

    /// `Ok` if all that was written is delivered.
    async fn run(mut self, channel: &mut Channel, never_closes: &AtomicBool) -> io::Result<()> {
        let mut is_finished = false;
        while !(is_finished && self.window.is_acknowledged()) {
            let next_check = self.window.next_check(Instant::now());
            tokio::select! {
                biased;
                closed = wait_for_close(&mut self.reader) => return self.after_close(closed, channel).await,
                written = self.writer.step(), if !self.writer.is_idle() => written?,
                request = channel.requests.recv(), if self.writer.is_idle() && !is_finished => {
                    self.is_trial = request.as_ref().is_some_and(|request| request.is_trial);
                    is_finished = self.is_trial || request.is_none();
                    if let Some(request) = request {
                        self.window.push(request.id, self.writer.start(request.message.bytes), Instant::now());
                    }
                }
                () = sleep_until(next_check.unwrap_or_else(Instant::now)), if next_check.is_some() => {}
            }
            self.check(channel);
        }
        match timeout(LAST_OBJECTION, wait_for_close(&mut self.reader)).await {
            Ok(closed) => self.after_close(closed, channel).await,
            Err(_) => self.close(channel, never_closes).await,
        }
    }

    fn check(&mut self, channel: &Channel) {
        // With TLS the queue is longer than the data in it, which errs on the safe side.
        let acknowledged = self.writer.flushed.saturating_sub(self.send_queue.len());
        for update in self.window.advance(acknowledged, Instant::now()) {
            if !self.is_trial || update == Update::Progress {
                channel.report(update);
            }
        }
    }

    /// The receiver has closed first. If it left anything unread, a reset follows.
    async fn after_close(mut self, closed: io::Result<()>, channel: &Channel) -> io::Result<()> {
        self.check(channel);
        closed?;
        if !self.is_trial {
            sleep(RESET_WAIT).await;
            self.send_queue.take_error()?;
            self.check(channel);
        }
        if self.is_trial || self.window.is_unused() || !self.window.is_acknowledged() {
            return Err(io::Error::other("it closed the connection"));
        }
        self.window.into_requests().for_each(|id| channel.report(Update::Delivered(id)));
        Ok(())
    }

    /// A close in answer to ours shows that everything was read.
    async fn close(mut self, channel: &Channel, never_closes: &AtomicBool) -> io::Result<()> {
        let is_patient = self.window.has_fallen_behind() || (self.is_trial && !never_closes.load(Relaxed));
        let closing = async {
            self.writer.socket.shutdown().await?;
            wait_for_close(&mut self.reader).await
        };
        let closed = timeout(if is_patient { LONG_CLOSE_WAIT } else { CLOSE_WAIT }, closing).await;
        never_closes.store(closed.is_err(), Relaxed);
        match closed {
            Ok(closed) => closed?,
            Err(_) => {
                channel.report(Update::Unconfirmed { had_fallen_behind: self.window.has_fallen_behind() })
            }
        }
        self.window.into_requests().for_each(|id| channel.report(Update::Delivered(id)));
        Ok(())
    }
}

/// Anything that the receiver says is ignored.
async fn wait_for_close(reader: &mut ReadHalf<Socket>) -> io::Result<()> {
    loop {
        match reader.read(&mut [0; 256]).await {
            Ok(1..) => {}
            // That is a close without TLS's closing alert.
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            _ => return Ok(()),
        }
    }
}
