//! The bound on input in memory, over all connections.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::event::Buffer;

/// This many messages of 16 MiB fit in the half of the memory that a crowd leaves.
const TURNS: usize = 8;
/// A message that takes less needs no turn, so ordinary lines pass a crowd.
pub const SMALL_MESSAGE_BYTES: usize = 32 << 10;

pub struct Memory {
    limit: usize,
    state: Mutex<State>,
    freed: Notify,
    /// Readers wait in line, so that freeing one batch does not wake thousands.
    line: tokio::sync::Mutex<()>,
    turns: Arc<Semaphore>,
}

#[derive(Default)]
struct State {
    used: usize,
    /// What libraries take for the connections that are busy.
    overhead: usize,
    unfinished_bytes: usize,
    /// The messages that are still coming in, by the address of their signal.
    unfinished: HashMap<usize, (usize, Arc<Notify>)>,
}

impl Memory {
    pub fn new(limit: usize) -> Arc<Self> {
        let turns = Semaphore::new(TURNS).into();
        Arc::new(Self {
            limit,
            state: Mutex::default(),
            freed: Notify::new(),
            line: Default::default(),
            turns,
        })
    }

    /// Counts a whole message, which will leave by itself, until the charge is dropped.
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.state.lock().used += bytes;
        Charge { memory: self.clone(), bytes }
    }

    /// Counts a library's buffers for one connection, until the result is dropped.
    pub fn charge_overhead(self: &Arc<Self>, bytes: usize) -> Overhead {
        self.state.lock().overhead += bytes;
        Overhead { memory: self.clone(), bytes }
    }

    /// Whether there is memory to spare for what need not be read yet.
    pub fn is_plentiful(&self) -> bool {
        self.state.lock().used < self.limit / 4
    }

    pub fn overhead(&self) -> usize {
        self.state.lock().overhead
    }

    /// What the overhead leaves for input. That is at least half, since only reading on frees either.
    fn input_limit(&self, state: &State) -> usize {
        self.limit - state.overhead.min(self.limit / 2)
    }

    /// A place to count one connection's unfinished message.
    pub fn unfinished(self: &Arc<Self>) -> Unfinished {
        Unfinished { charge: self.charge(0), refusal: Arc::default() }
    }

    /// Waits until more may be read.
    pub async fn room(&self) {
        let _first = self.line.lock().await;
        loop {
            let freed = self.freed.notified();
            if self.has_room() {
                return;
            }
            freed.await;
        }
    }

    /// If all the unfinished messages grew on together, they might fill the memory before any was whole.
    pub fn is_crowded(&self) -> bool {
        let state = self.state.lock();
        state.unfinished_bytes >= self.input_limit(&state) / 2
    }

    /// Whether an unfinished message of this size may grow only on its [`turn`](Self::turn).
    pub fn needs_turn(&self, bytes: usize) -> bool {
        // In a very large crowd, even the small ones could fill what is left.
        let small = |state: &State| {
            SMALL_MESSAGE_BYTES.min(self.input_limit(state) / 4 / state.unfinished.len().max(1))
        };
        bytes > 0 && self.is_crowded() && bytes >= small(&self.state.lock())
    }

    /// In a crowd only a few may grow at a time, first come first served.
    pub async fn turn(&self) -> OwnedSemaphorePermit {
        self.turns.clone().acquire_owned().await.expect("it is never closed")
    }

    /// Lets an unfinished message grow by `more`, on its way to `promised` bytes if that is known.
    /// The fuller the memory, the less is spent on making that quick.
    pub fn make_room(&self, message: &mut Buffer, more: usize, promised: usize) {
        let used = self.state.lock().used;
        if used < self.limit / 16 {
            message.make_room_toward(more, promised);
        } else if used < self.limit / 4 {
            message.make_room(more);
        } else {
            message.make_room_frugally(more);
        }
    }

    pub fn has_room(&self) -> bool {
        let state = &mut *self.state.lock();
        let limit = self.input_limit(state);
        // Nothing would ever leave, so the largest message has to.
        if state.unfinished_bytes >= limit
            && let Some(largest) =
                state.unfinished.iter().max_by_key(|(_, (bytes, _))| bytes).map(|(id, _)| *id)
            && let Some((bytes, refusal)) = state.unfinished.remove(&largest)
        {
            state.unfinished_bytes -= bytes;
            refusal.notify_one();
        }
        state.used < limit
    }
}

pub struct Charge {
    memory: Arc<Memory>,
    bytes: usize,
}

impl Charge {
    fn resize(&mut self, bytes: usize) {
        let mut state = self.memory.state.lock();
        let was_full = state.used >= self.memory.input_limit(&state);
        state.used = state.used - self.bytes + bytes;
        if was_full && bytes < self.bytes {
            self.memory.freed.notify_waiters();
        }
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.resize(0);
    }
}

pub struct Overhead {
    memory: Arc<Memory>,
    bytes: usize,
}

impl Drop for Overhead {
    fn drop(&mut self) {
        let mut state = self.memory.state.lock();
        if state.used >= self.memory.input_limit(&state) {
            self.memory.freed.notify_waiters();
        }
        state.overhead -= self.bytes;
    }
}

pub struct Unfinished {
    charge: Charge,
    refusal: Arc<Notify>,
}

impl Unfinished {
    pub fn bytes(&self) -> usize {
        self.charge.bytes
    }

    fn id(&self) -> usize {
        Arc::as_ptr(&self.refusal) as usize
    }

    pub fn set(&mut self, bytes: usize) {
        if bytes == self.charge.bytes {
            return;
        }
        {
            let (state, id) = (&mut *self.charge.memory.state.lock(), self.id());
            let before = match bytes {
                0 => state.unfinished.remove(&id),
                _ => state.unfinished.insert(id, (bytes, self.refusal.clone())),
            };
            state.unfinished_bytes = state.unfinished_bytes + bytes - before.map_or(0, |(bytes, _)| bytes);
        }
        self.charge.resize(bytes);
    }

    /// Ends when this message must be thrown away to make room.
    pub async fn refused(&self) {
        loop {
            self.refusal.notified().await;
            // The signal may be for a message that was finished before it was heard.
            if self.bytes() > 0 && !self.charge.memory.state.lock().unfinished.contains_key(&self.id()) {
                return;
            }
        }
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        self.set(0);
    }
}
