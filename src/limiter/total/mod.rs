//! One limit for all groups together, shared fairly.
//!
//! One bucket enforces the total. Fairness comes from floors: an event passes only if it leaves the
//! bucket above the floor for its group, which is higher the louder the group is.

mod demand_histogram;
mod sharing;

use sharing::Sharing;

use super::{Buckets, GroupId, Limit};

/// The one group that the total's own buckets know.
const ALL: GroupId = GroupId::SPILL;

pub struct Total {
    buckets: Buckets,
    sharing: Vec<Sharing>,
    /// The total's time never runs backwards, whatever the events' times do.
    latest: u64,
}

impl Total {
    /// Without groups there is nobody to keep room for, and the total is a plain bucket.
    pub fn new(limit: &Limit, has_groups: bool) -> Self {
        let shared = limit.allowances().filter(|_| has_groups);
        let sharing = shared.map(|(unit, allowance)| Sharing::new(unit, allowance, limit.window)).collect();
        Self { buckets: Buckets::new(limit, false), sharing, latest: 0 }
    }

    /// Takes over the room that was left under an earlier total, and what was known of the groups.
    pub fn inherit(&mut self, earlier: Self, now: Option<u64>) {
        self.latest = earlier.latest;
        self.buckets.inherit(earlier.buckets, |_| now.unwrap_or(self.latest));
        for earlier in earlier.sharing {
            if let Some(sharing) = self.sharing.iter_mut().find(|sharing| sharing.unit == earlier.unit) {
                sharing.inherit(earlier);
            }
        }
    }

    /// Charges the event if it is this group's turn.
    #[inline]
    pub fn admit(&mut self, group: GroupId, size: u64, now: u64) -> bool {
        self.latest = self.latest.max(now);
        let (now, mut is_fair) = (self.latest, true);
        for (sharing, level) in self.sharing.iter_mut().zip(self.buckets.levels(ALL, now)) {
            is_fair &= sharing.ask(group, size, level, now);
        }
        let is_admitted = is_fair && self.has_room(size, now);
        if is_admitted {
            self.charge(size, now);
            self.sharing.iter_mut().for_each(|sharing| sharing.note_admission(group, size));
        }
        is_admitted
    }

    /// This and the two below leave fairness to the caller, as `delay` gives its groups turns.
    pub fn has_room(&self, size: u64, now: u64) -> bool {
        self.buckets.has_room(ALL, size, now)
    }

    pub fn charge(&mut self, size: u64, now: u64) {
        self.buckets.charge(ALL, size, now);
    }

    pub fn ready_at(&self, size: u64) -> u64 {
        self.buckets.ready_at(ALL, size)
    }

    /// At `now`, or on event time at the latest event.
    pub fn remaining(&self, now: Option<u64>) -> Option<u64> {
        self.buckets.remaining(ALL, now.unwrap_or(self.latest))
    }

    /// From when the group has no bearing on the shares.
    pub fn idle_from(&self, group: GroupId) -> u64 {
        self.sharing.iter().map(|sharing| sharing.idle_from(group)).max().unwrap_or(0)
    }

    pub fn forget(&mut self, group: GroupId) {
        self.sharing.iter_mut().for_each(|sharing| sharing.forget(group));
    }
}
