//! One limit for all groups together, shared fairly.
//!
//! One bucket enforces the total. An event passes only if it leaves the bucket above its group's floor, and
//! the more a group has asked for, the higher its floor is.

mod demand_histogram;
mod fairness;

use fairness::Fairness;

use super::{Buckets, GroupId, Limit};

/// The total's buckets hold a single entry, under this id.
const ALL: GroupId = GroupId::CATCH_ALL;

pub struct TotalLimiter {
    buckets: Buckets,
    fairness: Vec<Fairness>,
    /// The total's time never runs backwards, whatever the events' times do.
    latest: u64,
}

impl TotalLimiter {
    /// Without groups there is nothing to share, and the total is a plain bucket.
    pub fn new(limit: &Limit, has_groups: bool) -> Self {
        let shared = limit.allowances().filter(|_| has_groups);
        let fairness = shared.map(|(unit, allowance)| Fairness::new(unit, allowance, limit.window)).collect();
        Self { buckets: Buckets::new(limit, false), fairness, latest: 0 }
    }

    /// Takes over the room that was left under an earlier total, and what was known of the groups.
    pub fn inherit(&mut self, earlier: Self, now: Option<u64>) {
        self.latest = earlier.latest;
        self.buckets.inherit(earlier.buckets, |_| now.unwrap_or(self.latest));
        for earlier in earlier.fairness {
            if let Some(fairness) = self.fairness.iter_mut().find(|fairness| fairness.unit == earlier.unit) {
                fairness.inherit(earlier);
            }
        }
    }

    /// Admits and charges the event if the total has room and its group's floor allows it.
    #[inline]
    pub fn admit(&mut self, group: GroupId, size: u64, now: u64) -> bool {
        self.latest = self.latest.max(now);
        let (now, mut is_fair) = (self.latest, true);
        for (fairness, level) in self.fairness.iter_mut().zip(self.buckets.levels(ALL, now)) {
            is_fair &= fairness.ask(group, size, level, now);
        }
        let is_admitted = is_fair && self.has_room(size, now);
        if is_admitted {
            self.charge(size, now);
            self.fairness.iter_mut().for_each(|fairness| fairness.note_admission(group, size));
        }
        is_admitted
    }

    /// Ignores fairness, as `charge` and `ready_at` do, because `delay` takes groups in turn itself.
    pub fn has_room(&self, size: u64, now: u64) -> bool {
        self.buckets.has_room(ALL, size, now)
    }

    pub fn charge(&mut self, size: u64, now: u64) {
        self.buckets.charge(ALL, size, now);
    }

    pub fn ready_at(&self, size: u64) -> u64 {
        self.buckets.ready_at(ALL, size)
    }

    /// The room left at `now` or, if that is `None` (event time), at the latest event.
    pub fn remaining(&self, now: Option<u64>) -> Option<u64> {
        self.buckets.remaining(ALL, now.unwrap_or(self.latest))
    }

    /// The time from which forgetting the group changes no share.
    pub fn idle_from(&self, group: GroupId) -> u64 {
        self.fairness.iter().map(|fairness| fairness.idle_from(group)).max().unwrap_or(0)
    }

    pub fn forget(&mut self, group: GroupId) {
        self.fairness.iter_mut().for_each(|fairness| fairness.forget(group));
    }
}
