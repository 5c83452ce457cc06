//! Keeps the buffers that hyper takes for each request within the bound on memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::memory::{Memory, Overhead};

/// hyper's read buffer starts at 8 KiB, and doubles up to this size whenever a read fills it.
pub const BUFFER_BYTES: usize = 64 << 10;
const LARGE_READS: ReadSize = ReadSize { most_read: BUFFER_BYTES, memory: 128 << 10 };
const SMALL_READS: ReadSize = ReadSize { most_read: (8 << 10) - 1, memory: 24 << 10 };
/// Once all buffers take this much, further requests get reads that never fill the first buffer.
const LARGE_READS_BOUND: usize = 8 << 20;
/// In a burst of more requests than this, the rest stay in the kernel for a moment. It is only a
/// moment, so that stalled senders cannot keep others out.
const USUAL_REQUESTS: usize = 1024;
const BURST_WAIT: Duration = Duration::from_secs(1);

/// The most that hyper may read at a time, and the memory that it then takes.
struct ReadSize {
    most_read: usize,
    memory: usize,
}

pub struct BufferBudget {
    memory: Arc<Memory>,
    requests: Semaphore,
}

pub struct Buffers<'a> {
    pub most_read: usize,
    _overhead: Overhead,
    _permit: Option<SemaphorePermit<'a>>,
}

impl BufferBudget {
    pub fn new(memory: Arc<Memory>) -> Self {
        Self { memory, requests: Semaphore::new(USUAL_REQUESTS) }
    }

    pub async fn reserve(&self) -> Buffers<'_> {
        let _permit = timeout(BURST_WAIT, self.requests.acquire()).await.ok().and_then(Result::ok);
        let ReadSize { most_read, memory } =
            if self.memory.overhead() < LARGE_READS_BOUND { LARGE_READS } else { SMALL_READS };
        Buffers { most_read, _overhead: self.memory.charge_overhead(memory), _permit }
    }
}
