//! Keeps the buffers that hyper takes for each request within the bound on memory.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::memory::{Memory, OverheadCharge};

/// hyper's read buffer starts at 8 KiB, and doubles up to this size whenever a read fills it.
pub const BUFFER_BYTES: usize = 64 << 10;
const LARGE_READS: ReadSize = ReadSize { max_read: BUFFER_BYTES, memory: 128 << 10 };
const SMALL_READS: ReadSize = ReadSize { max_read: (8 << 10) - 1, memory: 24 << 10 };
/// Once all buffers take this much, further requests get reads that never fill the first buffer.
const LARGE_READS_BOUND: usize = 8 << 20;
/// Requests beyond this many wait for up to [`BURST_WAIT`] before they get buffers. They then go ahead
/// anyway, so that stalled senders cannot keep others out.
const BURST_REQUESTS: usize = 1024;
const BURST_WAIT: Duration = Duration::from_secs(1);

/// The most that hyper may read at a time, and the memory that it then takes.
struct ReadSize {
    max_read: usize,
    memory: usize,
}

pub struct BufferBudget {
    memory: Arc<Memory>,
    requests: Semaphore,
}

/// Counts one request's buffers until it is dropped.
pub struct BufferReservation<'a> {
    pub max_read: usize,
    _overhead: OverheadCharge,
    _permit: Option<SemaphorePermit<'a>>,
}

impl BufferBudget {
    pub fn new(memory: Arc<Memory>) -> Self {
        Self { memory, requests: Semaphore::new(BURST_REQUESTS) }
    }

    pub async fn reserve(&self) -> BufferReservation<'_> {
        let _permit = timeout(BURST_WAIT, self.requests.acquire()).await.ok().and_then(Result::ok);
        let ReadSize { max_read, memory } =
            if self.memory.overhead() < LARGE_READS_BOUND { LARGE_READS } else { SMALL_READS };
        BufferReservation { max_read, _overhead: self.memory.charge_overhead(memory), _permit }
    }
}
