//! The real time, for the engine.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::engine::Now;

#[derive(Clone, Copy)]
pub struct SystemClock {
    start: Instant,
}

impl SystemClock {
    pub fn start() -> Self {
        Self { start: Instant::now() }
    }

    pub fn now(&self) -> Now {
        Now { monotonic: self.start.elapsed().as_nanos() as u64, wall: Timestamp::now() }
    }

    /// Sleeps for ever if `monotonic` is `None`.
    pub async fn sleep_until(&self, monotonic: Option<u64>) {
        match monotonic {
            Some(nanos) => tokio::time::sleep_until(self.start + Duration::from_nanos(nanos)).await,
            None => std::future::pending().await,
        }
    }
}
