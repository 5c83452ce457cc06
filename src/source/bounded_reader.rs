//! Reads a run's messages within the bounds on memory and time, whatever the protocol.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, io};

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep, sleep_until};

use crate::event::Buffer;
use crate::fixed_limits::{REQUEST_WAIT, UNFINISHED_MESSAGE};
use crate::flow_control::Run;
use crate::memory::{Charge, Memory, Unfinished};
use crate::wire::{Compression, DecodeError, Inflater};

/// A sender that is silent for this long gives up its turn.
const TURN_SILENCE: Duration = Duration::from_millis(100);

pub struct BoundedReader {
    run: Run,
    has_launched: bool,
    memory: Arc<Memory>,
    unfinished: Unfinished,
    /// On the unfinished message. Back-pressure is not the sender's fault, and does not count.
    time_spent: Duration,
    whole: Option<Charge>,
    turn: Option<OwnedSemaphorePermit>,
    /// For waiting on the worker. The time that the sender takes is added to it.
    deadline: Option<Instant>,
}

/// Why the unfinished message must be thrown away.
pub enum Interruption {
    TooSlow,
    NoMemory,
    /// The worker has kept it waiting past its deadline.
    Busy,
    /// Its sender has stopped waiting for the worker.
    SenderLeft,
    Broken(io::Error),
    Undecodable(DecodeError),
}

impl From<DecodeError> for Interruption {
    fn from(error: DecodeError) -> Self {
        Self::Undecodable(error)
    }
}

impl BoundedReader {
    pub fn new(run: Run, memory: &Arc<Memory>) -> Self {
        let (memory, unfinished) = (memory.clone(), memory.unfinished());
        Self {
            run,
            has_launched: false,
            memory,
            unfinished,
            time_spent: Duration::ZERO,
            whole: None,
            turn: None,
            deadline: None,
        }
    }

    pub fn waiting_until(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    pub fn deadline(&self) -> Option<Instant> {
        Some(self.deadline? + self.time_spent)
    }

    /// Polls `read`, but only while there is room for what it may bring.
    pub async fn next<T>(
        &mut self,
        mut read: impl FnMut(&mut Context) -> Poll<io::Result<T>>,
    ) -> Result<T, Interruption> {
        if !self.memory.needs_turn(self.unfinished.bytes()) {
            self.turn = None;
        } else if self.turn.is_none() {
            self.turn = Some(self.wait_for(self.memory.turn()).await?);
        }
        loop {
            // Asked at every poll: thousands of connections may have begun to wait while there was room.
            let attempt = poll_fn(|cx| match self.memory.has_room() {
                true => read(cx).map(Some),
                false => Poll::Ready(None),
            });
            let (start, is_inside_message) = (Instant::now(), self.unfinished.bytes() > 0);
            let read = tokio::select! {
                biased;
                () = self.unfinished.refused() => return Err(Interruption::NoMemory),
                read = attempt => read,
                () = sleep(TURN_SILENCE), if self.turn.is_some() => {
                    self.turn = None;
                    None
                }
                () = sleep(UNFINISHED_MESSAGE.saturating_sub(self.time_spent)), if is_inside_message => {
                    return Err(Interruption::TooSlow);
                }
            };
            if is_inside_message {
                self.time_spent += start.elapsed();
            }
            if let Some(read) = read {
                if !std::mem::replace(&mut self.has_launched, true) {
                    self.run.launched();
                }
                return read.map_err(Interruption::Broken);
            }
            self.wait_for(self.memory.room()).await?;
        }
    }

    /// For a wait that is the worker's doing, not the sender's.
    async fn wait_for<T>(&self, leave: impl Future<Output = T>) -> Result<T, Interruption> {
        self.run.end_silence();
        let deadline = self.deadline();
        tokio::select! {
            biased;
            () = self.unfinished.refused() => Err(Interruption::NoMemory),
            leave = leave => Ok(leave),
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => Err(Interruption::Busy),
        }
    }

    /// Decompresses within the same bounds. `held` is what the message takes besides.
    pub async fn inflate(
        &mut self,
        how: Compression,
        compressed: &[u8],
        held: usize,
    ) -> Result<Buffer, Interruption> {
        let (mut inflater, mut plain) = (Inflater::new(how, compressed)?, Buffer::default());
        self.hold(held);
        while self.next(|_| Poll::Ready(Ok(inflater.step(&mut plain)))).await?? {
            self.memory.make_room(&mut plain, Inflater::STEP_BYTES, 0);
            self.hold(held + plain.footprint());
            tokio::task::yield_now().await;
        }
        plain.trim();
        Ok(plain)
    }

    /// Adds to an unfinished message that should come to `promised` bytes.
    pub fn append(&mut self, message: &mut Buffer, bytes: &[u8], promised: usize) {
        self.memory.make_room(message, bytes.len(), promised);
        message.extend_from_slice(bytes);
        self.hold(message.footprint());
    }

    /// Says how much of an unfinished message is in memory.
    pub fn hold(&mut self, bytes: usize) {
        self.unfinished.set(bytes);
        self.whole = None;
    }

    /// The message is whole. It will leave without more being read, so it is not refused to make room.
    pub fn hold_whole(&mut self, bytes: usize) {
        self.whole = Some(self.memory.charge(bytes));
        self.unfinished.set(0);
        self.turn = None;
    }

    /// The message is whole or thrown away, and the next one starts afresh.
    pub fn finish_message(&mut self) {
        self.hold(0);
        (self.time_spent, self.turn) = (Duration::ZERO, None);
    }
}

/// Completes "a message that…".
impl fmt::Display for Interruption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TooSlow => write!(f, "was unfinished after {UNFINISHED_MESSAGE:?} of reading"),
            Self::NoMemory => {
                f.write_str("was the largest of the unfinished ones that fill the input memory")
            }
            Self::Busy => write!(
                f,
                "could not enter the pipeline within {REQUEST_WAIT:?}; a sink, a limit or flow_control is holding it up"
            ),
            Self::SenderLeft => f.write_str(
                "its sender gave up on before it could enter the pipeline; a sink or a limit is holding it up",
            ),
            Self::Undecodable(error) => error.fmt(f),
            Self::Broken(error) => write!(f, "was cut off: {error}"),
        }
    }
}
