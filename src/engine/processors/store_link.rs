//! Whether a processor can reach the fleet's store, when it is next due to call, and which groups it then
//! reports, so that it notices and restores what the store has lost.

use crate::engine::{Grants, LeaseAnswer};
use crate::limiter::{GroupId, GroupTable, Urgency};

/// A worker calls at least this often, to be counted in the fleet or to find the store again.
const HEARTBEAT: u64 = 1_000_000_000;
/// Long enough for every other worker to find the store again too, and report.
pub const REJOINING: u64 = 3 * HEARTBEAT;
/// Each heartbeat reports this many groups in turn, so that a worker also hears of those that it has not used lately.
const GROUPS_PER_HEARTBEAT: usize = 16;
/// The pause between two reports of all groups, so that a store which keeps losing them is not flooded.
const FULL_REPORT_PAUSE: u64 = HEARTBEAT / 2;
const FULL_REPORT_PAUSE_PER_GROUP: u64 = 100_000;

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
    /// Until then the store may not have counted everyone, so `workers` does not fall.
    recounting_until: u64,
    /// How soon what the worker knows of the fleet should be saved.
    pub save_urgency: Urgency,
    pub must_report_all: bool,
    next_full_report: u64,
    next_reported: usize,
    next_heartbeat: u64,
    is_heartbeat_due: bool,
}

impl StoreLink {
    pub fn new(now: u64) -> Self {
        Self {
            state: LinkState::Starting,
            workers: 1,
            recounting_until: 0,
            save_urgency: Urgency::None,
            must_report_all: false,
            next_full_report: 0,
            next_reported: 0,
            next_heartbeat: now,
            is_heartbeat_due: false,
        }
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

    /// The groups to report to the store though they need no lease, if a call is due.
    pub fn reports(&mut self, groups: &GroupTable, now: u64) -> Option<Vec<GroupId>> {
        let is_heartbeat = std::mem::take(&mut self.is_heartbeat_due);
        if self.is_answered()
            && now >= self.next_full_report
            && std::mem::take(&mut self.must_report_all)
            && groups.len() > 0
        {
            self.next_full_report =
                now + FULL_REPORT_PAUSE + FULL_REPORT_PAUSE_PER_GROUP * groups.len() as u64;
            return Some(groups.ids().collect());
        }
        is_heartbeat.then(|| {
            let (first, next) = (self.next_reported, self.next_reported + GROUPS_PER_HEARTBEAT);
            self.next_reported = if next < groups.len() { next } else { 0 };
            groups.ids_from(first).take(GROUPS_PER_HEARTBEAT).collect()
        })
    }

    /// Whether the first answer has come. Until then calls carry no claims, since lease sizes depend on the
    /// fleet's size.
    pub fn is_answered(&self) -> bool {
        matches!(self.state, LinkState::Joined | LinkState::Rejoining { .. })
    }

    pub fn observe(&mut self, answer: &LeaseAnswer, now: u64) {
        let (before, is_outage) = (self.state, matches!(answer.grants, Grants::Outage));
        self.state = match before {
            _ if is_outage => LinkState::Alone,
            LinkState::Alone => LinkState::Rejoining { until: now + REJOINING },
            LinkState::Starting => LinkState::Joined,
            _ => before,
        };
        if before == LinkState::Alone {
            (self.must_report_all, self.next_full_report) = (true, now);
        }
        self.must_report_all |= answer.lost.was_absent || answer.lost.has_lost_keys;
        if is_outage || before == LinkState::Alone || answer.lost.was_absent {
            self.recounting_until = now + REJOINING;
        }
        // In an outage, only a processor that has just begun may lack a count of its own.
        if !is_outage || before == LinkState::Starting {
            let workers = answer.workers.max(if now < self.recounting_until { self.workers } else { 1 });
            if std::mem::replace(&mut self.workers, workers) != workers {
                self.save_urgency = Urgency::Now;
            }
        }
    }
}
