//! What a fleet's quota adds to a worker's own: a budget for the times when the store is down, or cannot be
//! trusted with a partition because it has just lost it.

use hashbrown::HashMap;

use super::reservations::Reservations;
use crate::engine::LeaseAnswer;
use crate::engine::processors::store_link::{LinkState, REJOINING, StoreLink};
use crate::limiter::{GroupId, PerGroup, QuotaLimit, QuotaMeter, QuotaShare, Urgency, Verdict};

pub struct OutageBudget {
    pub link: StoreLink,
    /// What each meter may spend until all workers have reached the store again.
    budgets: PerGroup<Option<Budget>>,
    /// When the store last lost each partition that it has not kept for [`REJOINING`] since.
    lost_at: HashMap<GroupId, u64>,
    /// Present if the worker saves its share.
    pub reservations: Option<Reservations>,
}

/// A meter's lease, and an equal part of the rest.
#[derive(Clone, Copy)]
struct Budget {
    leased: u64,
    rest: u64,
    workers: u64,
}

impl OutageBudget {
    pub fn new(now: u64) -> Self {
        Self {
            link: StoreLink::new(now),
            budgets: PerGroup::default(),
            lost_at: HashMap::new(),
            reservations: None,
        }
    }

    /// Clears the budgets, for new limits.
    pub fn reset(&mut self) {
        self.budgets = PerGroup::default();
        self.reservations.iter_mut().for_each(Reservations::clear);
    }

    pub fn start_period(&mut self) {
        self.reset();
        self.lost_at.clear();
    }

    /// Decides on an event while its partition has a budget. `None` leaves it to the meter.
    #[inline]
    pub fn judge(
        &mut self,
        group: GroupId,
        meter: &mut QuotaMeter,
        limit: QuotaLimit,
        size: u64,
    ) -> Option<Verdict> {
        let verdict = self.peek(group, meter, limit, size)?;
        if verdict == Verdict::Admit {
            meter.spend_offline(size);
        }
        Some(verdict)
    }

    /// Like [`judge`](Self::judge), but spends nothing. It does ask for the reservation that the event needs.
    #[inline]
    pub fn peek(
        &mut self,
        group: GroupId,
        meter: &QuotaMeter,
        limit: QuotaLimit,
        size: u64,
    ) -> Option<Verdict> {
        let (budget, unit) = (self.budget_for(group, meter, limit)?, limit.enforce);
        let (spent, cost, by_meter) = (meter.spent()[unit], unit.cost(size), meter.peek(limit, size));
        if by_meter == Verdict::Excess {
            None
        } else if spent + cost > budget {
            Some(Verdict::Excess)
        } else if self.link.state != LinkState::Alone {
            None
        } else if by_meter == Verdict::Admit
            || self.reservations.as_mut().is_none_or(|it| it.reserve(group, spent, cost, budget))
        {
            Some(Verdict::Admit)
        } else {
            Some(Verdict::Wait)
        }
    }

    /// The total that the meter may spend. It is fixed at the first call, which must come before the meter hears
    /// from the store again, which by then may offer it what other workers have spent.
    #[inline]
    fn budget_for(&mut self, group: GroupId, meter: &QuotaMeter, limit: QuotaLimit) -> Option<u64> {
        if !self.has_budget(group) {
            return None;
        }
        let budget = self.budgets.get_mut(group).get_or_insert_with(|| {
            let (share, unit) = (meter.share(), limit.enforce);
            Budget {
                leased: share.own[unit],
                rest: limit.limit.saturating_sub(share.total()[unit]),
                workers: 1,
            }
        });
        // A store that keeps losing the set of workers shows the fleet's size only now and then.
        budget.workers = budget.workers.max(self.link.workers);
        Some(budget.leased + budget.rest / budget.workers)
    }

    #[inline]
    fn has_budget(&self, group: GroupId) -> bool {
        matches!(self.link.state, LinkState::Alone | LinkState::Rejoining { .. })
            || (!self.lost_at.is_empty() && self.lost_at.contains_key(&group))
    }

    pub fn observe(&mut self, answer: &LeaseAnswer, now: u64) {
        let before = self.link.state;
        self.link.observe(answer, now);
        // Only a report can show that the store has kept a partition.
        self.link.must_report_all |= !self.lost_at.is_empty();
        match before {
            _ if self.link.state == before => {}
            LinkState::Joined => self.budgets.update(|group, budget| {
                *budget = budget.filter(|_| self.lost_at.contains_key(&group));
            }),
            _ => self.reservations.iter_mut().for_each(Reservations::clear),
        }
    }

    /// Takes the store's answer for one partition, before its meter does.
    pub fn observe_share(
        &mut self,
        group: GroupId,
        (meter, limit): (&QuotaMeter, QuotaLimit),
        share: QuotaShare,
        is_lost: bool,
        now: u64,
    ) {
        if is_lost {
            if !self.has_budget(group) {
                self.budgets.take(group);
            }
            self.lost_at.insert(group, now);
        } else if self.lost_at.get(&group).is_some_and(|&then| now >= then + REJOINING) {
            self.lost_at.remove(&group);
        }
        self.budget_for(group, meter, limit);
        // Until the disk knows that usage was reported, a restart would report it again.
        let was_unreported = meter.spent()[limit.enforce] > meter.share().own[limit.enforce];
        let urgency = if was_unreported { Urgency::Now } else { Urgency::Soon };
        if share != meter.share() {
            self.link.save_urgency = self.link.save_urgency.max(urgency);
        }
    }
}
