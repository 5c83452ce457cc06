//! What a fleet's quota adds to a worker's own: a ration for outages, and reports that keep the
//! store and the worker in step.

use super::store_link::{Standing, StoreLink};
use crate::engine::LeaseAnswer;
use crate::limiter::{DailyLimit, GroupId, Groups, Meter, PerGroup, Verdict};

/// Each heartbeat asks after this many partitions in turn, so that a worker knows roughly what is
/// left of those that it has not used for a while.
const REFRESHED: usize = 16;

pub struct OutageBudget {
    pub link: StoreLink,
    /// What each meter may have spent in all, until the fleet is whole again.
    budgets: PerGroup<Option<u64>>,
    must_report_all: bool,
    next_refreshed: usize,
}

impl OutageBudget {
    pub fn new(now: u64) -> Self {
        Self {
            link: StoreLink::new(now),
            budgets: PerGroup::default(),
            must_report_all: false,
            next_refreshed: 0,
        }
    }

    /// For a new day, or new limits.
    pub fn reset(&mut self) {
        self.budgets = PerGroup::default();
    }

    /// The verdict, if the store is not to be relied on for it.
    #[inline]
    pub fn judge(
        &mut self,
        group: GroupId,
        meter: &mut Meter,
        limit: DailyLimit,
        size: u64,
    ) -> Option<Verdict> {
        let outage_budget = self.fix(group, meter, limit)?;
        if meter.peek(limit, size) == Verdict::Excess {
            None
        } else if !meter.stays_within(outage_budget, limit, size) {
            Some(Verdict::Excess)
        } else if self.link.standing == Standing::Alone {
            meter.spend_alone(size);
            Some(Verdict::Admit)
        } else {
            None
        }
    }

    /// Settles the ration by what the meter knows now. This must come before the meter hears from
    /// the store again, which by then may offer it what other workers spent in the outage.
    #[inline]
    pub fn fix(&mut self, group: GroupId, meter: &Meter, limit: DailyLimit) -> Option<u64> {
        let is_in_outage = matches!(self.link.standing, Standing::Alone | Standing::Rejoining { .. });
        let workers = self.link.workers;
        is_in_outage
            .then(|| *self.budgets.get_mut(group).get_or_insert_with(|| meter.outage_budget(limit, workers)))
    }

    pub fn hear(&mut self, answer: &LeaseAnswer, now: u64) {
        let before = self.link.standing;
        self.link.hear(answer, now);
        if self.link.standing != before {
            self.must_report_all = matches!(self.link.standing, Standing::Rejoining { .. });
            if before == Standing::Joined {
                self.reset();
            }
        }
    }

    /// The partitions that the store should hear of unasked, if a call is due.
    pub fn reports(&mut self, groups: &Groups) -> Option<Vec<GroupId>> {
        if std::mem::take(&mut self.must_report_all) {
            return Some(groups.ids().collect());
        }
        self.link.take_heartbeat().then(|| {
            let first = self.next_refreshed;
            self.next_refreshed = if first + REFRESHED < groups.len() { first + REFRESHED } else { 0 };
            groups.ids().skip(first).take(REFRESHED).collect()
        })
    }
}
