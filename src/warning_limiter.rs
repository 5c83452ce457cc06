//! Keeps a fault that recurs from flooding stderr, without letting it hide another.

use std::time::Duration;

use hashbrown::HashSet;
use tokio::time::Instant;

const MOST_KINDS: usize = 20;

pub struct WarningLimiter {
    interval: Duration,
    since: Instant,
    kinds: HashSet<String>,
}

impl WarningLimiter {
    pub fn new(interval: Duration) -> Self {
        Self { interval, since: Instant::now(), kinds: HashSet::new() }
    }

    /// True for the first warning of each kind in an interval.
    pub fn admits(&mut self, kind: &str) -> bool {
        if self.since.elapsed() >= self.interval {
            *self = Self::new(self.interval);
        }
        self.kinds.len() < MOST_KINDS && self.kinds.insert(kind.to_owned())
    }
}
