//! Whether a processor can reach the fleet's store, and when it is next due to call.

use crate::engine::{Grants, LeaseAnswer};

/// A worker calls at least this often, to be counted in the fleet or to find the store again.
const HEARTBEAT: u64 = 1_000_000_000;
/// Long enough for every other worker to find the store again too, and report.
const REJOINING: u64 = 3 * HEARTBEAT;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkState {
    Starting,
    Joined,
    Alone,
    /// The store answers again, but may not have heard from everyone.
    Rejoining {
        until: u64,
    },
}

pub struct StoreLink {
    pub state: LinkState,
    /// The size of the fleet, as last reported by the store.
    pub workers: u64,
    next_heartbeat: u64,
    is_heartbeat_due: bool,
}

impl StoreLink {
    pub fn new(now: u64) -> Self {
        Self { state: LinkState::Starting, workers: 1, next_heartbeat: now, is_heartbeat_due: false }
    }

    pub fn tick(&mut self, now: u64) {
        if now >= self.next_heartbeat {
            (self.is_heartbeat_due, self.next_heartbeat) = (true, now + HEARTBEAT);
        }
        if matches!(self.state, LinkState::Rejoining { until } if until <= now) {
            self.state = LinkState::Joined;
        }
    }

    pub fn next_wake(&self) -> u64 {
        self.next_heartbeat
    }

    pub fn take_heartbeat(&mut self) -> bool {
        std::mem::take(&mut self.is_heartbeat_due)
    }

    /// Whether the first answer has come. Until then calls carry no claims, since lease sizes depend on the
    /// fleet's size.
    pub fn is_answered(&self) -> bool {
        matches!(self.state, LinkState::Joined | LinkState::Rejoining { .. })
    }

    pub fn observe(&mut self, answer: &LeaseAnswer, now: u64) {
        // Only a processor that a reload adds during an outage has no count of its own.
        let updates_worker_count =
            self.state == LinkState::Starting || !matches!(answer.grants, Grants::Outage);
        self.state = match (&answer.grants, self.state) {
            (Grants::Outage, _) => LinkState::Alone,
            (_, LinkState::Alone) | (Grants::Quota { has_lost_data: true, .. }, LinkState::Joined) => {
                LinkState::Rejoining { until: now + REJOINING }
            }
            (_, LinkState::Starting) => LinkState::Joined,
            (_, state) => state,
        };
        if updates_worker_count {
            let least = if self.state == LinkState::Joined { 1 } else { self.workers };
            self.workers = answer.workers.max(least);
        }
    }
}
