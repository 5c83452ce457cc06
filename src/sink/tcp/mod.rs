//! The `tcp` sink, and the `forward` sink without acks, whose receivers send no acknowledgements.
//!
//! The kernel tells which bytes the receiver's host has acknowledged, but not which its program has
//! read. Only the connection's end tells that: a close means all, and a reset means perhaps not.

mod send_queue;
mod window;

use std::io::{self, ErrorKind};
use std::time::Duration;

use parking_lot::Mutex;
use send_queue::SendQueue;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use window::{RESET_WAIT, Window};

use super::events::Events;
use super::net::{Channel, PipelinedProtocol, Socket, Writer};
use super::transport::{Failure, FailureKind, Message, RequestId, Update};
use crate::config::RequestSize;

/// Before we close, the receiver gets this long to close first, which would show that it gave up.
const WAIT_BEFORE_CLOSE: Duration = Duration::from_millis(50);
const LONG_WAIT_BEFORE_CLOSE: Duration = Duration::from_secs(1);
/// How long the receiver gets to answer our close with its own: usually, and if it may have much left to
/// read.
const CLOSE_WAIT: Duration = Duration::from_millis(500);
const LONG_CLOSE_WAIT: Duration = Duration::from_secs(15);

pub struct Tcp<Encode> {
    encode: Encode,
    last_ending: Mutex<Ending>,
}

/// What the receiver did the last time that we closed a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Unknown,
    Closed,
    Nothing,
    /// At once. That may be its way to close, or a coincidence.
    Reset,
}

impl<Encode> Tcp<Encode> {
    pub fn new(encode: Encode) -> Self {
        Self { encode, last_ending: Ending::Unknown.into() }
    }
}

impl<Encode: Fn(&Events, RequestSize) -> Message + Send + Sync + 'static> PipelinedProtocol for Tcp<Encode> {
    fn encode(&self, events: &Events, limit: RequestSize) -> Message {
        (self.encode)(events, limit)
    }

    async fn serve(&self, socket: Socket, channel: &mut Channel) -> Failure {
        match async { Connection::new(socket)?.run(channel, &self.last_ending).await }.await {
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
    /// The last request with a long line, which a receiver may read whole and then close on.
    long_line: Option<RequestId>,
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
            long_line: None,
        })
    }

    /// `Ok` if all that was written is delivered.
    async fn run(mut self, channel: &mut Channel, last_ending: &Mutex<Ending>) -> io::Result<()> {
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
                        self.long_line = request.message.has_long_line.then_some(request.id).or(self.long_line);
                        self.window.push(request.id, self.writer.start(request.message.bytes), Instant::now());
                    }
                }
                () = sleep_until(next_check.unwrap_or_else(Instant::now)), if next_check.is_some() => {}
            }
            self.check(channel);
        }
        let wait = if *last_ending.lock() == Ending::Reset || self.may_hold_long_line() {
            LONG_WAIT_BEFORE_CLOSE
        } else {
            WAIT_BEFORE_CLOSE
        };
        match timeout(wait, wait_for_close(&mut self.reader)).await {
            Ok(closed) => self.after_close(closed, channel).await,
            Err(_) => self.close(channel, last_ending).await,
        }
    }

    fn may_hold_long_line(&self) -> bool {
        self.long_line.is_some_and(|request| self.window.oldest().is_some_and(|oldest| oldest <= request))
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
        if self.is_trial
            || self.may_hold_long_line()
            || self.window.is_unused()
            || !self.window.is_acknowledged()
        {
            return Err(io::Error::other("it closed the connection"));
        }
        self.window.into_requests().for_each(|id| channel.report(Update::Delivered(id)));
        Ok(())
    }

    /// A close in answer to ours shows that everything was read.
    async fn close(mut self, channel: &Channel, last_ending: &Mutex<Ending>) -> io::Result<()> {
        let (before, had_fallen_behind, start) =
            (*last_ending.lock(), self.window.has_fallen_behind(), Instant::now());
        let wait = match before {
            // A receiver that is known to close has not read the trial until it does.
            Ending::Closed if self.is_trial => Duration::MAX,
            Ending::Unknown | Ending::Reset if self.is_trial => LONG_CLOSE_WAIT,
            _ if had_fallen_behind => LONG_CLOSE_WAIT,
            _ => CLOSE_WAIT,
        };
        let closing = async {
            self.writer.socket.shutdown().await?;
            wait_for_close(&mut self.reader).await
        };
        match timeout(wait, closing).await {
            Ok(Ok(())) => *last_ending.lock() = Ending::Closed,
            Ok(Err(error)) if start.elapsed() > RESET_WAIT => return Err(error),
            // It has waited for our close twice, after different times, so it had read to the end.
            Ok(Err(_)) if before == Ending::Reset => {}
            Ok(Err(error)) => {
                *last_ending.lock() = Ending::Reset;
                return Err(error);
            }
            Err(_) => {
                *last_ending.lock() = Ending::Nothing;
                channel.report(Update::Unconfirmed { had_fallen_behind });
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
            // An unexpected EOF is a close without TLS's `close_notify`.
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            _ => return Ok(()),
        }
    }
}
