//! Counts the answers which show that Redis has lost data, and warns of them.

use std::time::{Duration, Instant};

use hashbrown::HashMap;

use crate::engine::{LeaseRequest, LostState};
use crate::warning_limiter::WarningLimiter;

/// The set of workers keeps a member for a second longer than this.
const SURELY_PRESENT: Duration = Duration::from_secs(4);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

pub struct LossTracker {
    pub count: u64,
    /// By key prefix.
    presence: HashMap<String, Presence>,
    warnings: WarningLimiter,
}

#[derive(Default)]
struct Presence {
    /// The start of the last call that was answered.
    joined: Option<Instant>,
    /// The end of the last call that left the set. After a reload it runs beside the first that joins again.
    left: Option<Instant>,
}

impl Default for LossTracker {
    fn default() -> Self {
        Self { count: 0, presence: HashMap::new(), warnings: WarningLimiter::new(WARNING_INTERVAL) }
    }
}

impl LossTracker {
    /// Takes the outcome of a request that was sent at `start`, and returns the warning that is due, in words
    /// that follow "the store <url>".
    pub fn observe(&mut self, request: &LeaseRequest, start: Instant, lost: &LostState) -> Option<String> {
        let presence = self.presence.entry(super::keys::prefix(request)).or_default();
        let should_be_present = presence.joined > presence.left
            && presence.joined.is_some_and(|joined| joined.elapsed() < SURELY_PRESENT);
        match request.is_last {
            true => presence.left = Some(Instant::now()),
            false => presence.joined = Some(start),
        }
        let is_loss = lost.has_lost_keys || (lost.was_absent && should_be_present);
        self.count += u64::from(is_loss);
        (is_loss && self.warnings.admits("lost state")).then(|| {
            format!(
                "has lost state of {}. The workers restore what they know, but a limit may be exceeded. \
                 Unless Redis was restarted, flushed or failed over, it is evicting keys: \
                 set `maxmemory-policy noeviction`, or give it more memory",
                request.name
            )
        })
    }
}
