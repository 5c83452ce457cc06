//! Rate-limits warnings by kind, so that one that recurs neither floods stderr nor hides another.

use std::time::Duration;

use hashbrown::HashSet;
use tokio::time::Instant;

const MAX_KINDS: usize = 20;

pub struct WarningLimiter {
    interval: Duration,
    since: Instant,
    kinds: HashSet<String>,
}

impl WarningLimiter {
    pub fn new(interval: Duration) -> Self {
        Self { interval, since: Instant::now(), kinds: HashSet::new() }
    }

    /// Starts a new interval now.
    pub fn reset(&mut self) {
        *self = Self::new(self.interval);
    }

    /// True for the first warning of each kind in an interval.
    pub fn admits(&mut self, kind: &str) -> bool {
        if self.since.elapsed() >= self.interval {
            self.reset();
        }
        self.kinds.len() < MAX_KINDS && self.kinds.insert(kind.to_owned())
    }
}
