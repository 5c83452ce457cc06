//! One partition's use of a daily quota: the meter that spends, and the account that a store keeps.
//!
//! A meter spends only what a store has recorded as its share. It claims the share as a total for
//! the day rather than as an increment, so a claim that is repeated does no harm.

use std::ops::{Add, AddAssign, Index, IndexMut};

use super::{Urgency, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Events,
    Bytes,
}

impl Unit {
    #[inline]
    pub fn cost(self, size: u64) -> u64 {
        Usage::of_event(size)[self]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DailyLimit {
    pub enforce: Unit,
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub events: u64,
    pub bytes: u64,
}

impl Usage {
    #[inline]
    pub fn of_event(size: u64) -> Self {
        Self { events: 1, bytes: size }
    }
}

impl Add for Usage {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            events: self.events.saturating_add(other.events),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl AddAssign for Usage {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Index<Unit> for Usage {
    type Output = u64;

    #[inline]
    fn index(&self, unit: Unit) -> &u64 {
        match unit {
            Unit::Events => &self.events,
            Unit::Bytes => &self.bytes,
        }
    }
}

impl IndexMut<Unit> for Usage {
    fn index_mut(&mut self, unit: Unit) -> &mut u64 {
        match unit {
            Unit::Events => &mut self.events,
            Unit::Bytes => &mut self.bytes,
        }
    }
}

/// What a meter asks of a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    pub limit: DailyLimit,
    /// In both units, so that usage outlives a change of unit.
    pub spent: Usage,
    /// How much more it wants, in the enforced unit.
    pub ahead: u64,
    /// An event did not fit, which ends the day under this limit.
    pub is_closed: bool,
    /// The store's last answer, from which one that has lost its data can work out the day.
    pub last_share: Option<Share>,
}

/// A store's answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// What this meter may have spent in all.
    pub own: Usage,
    /// What other meters, such as those of earlier runs, have taken.
    pub others: Usage,
    pub closed_under: Option<DailyLimit>,
}

impl Share {
    /// A higher limit, or one in the other unit, opens the day again.
    #[inline]
    fn is_closed(&self, limit: DailyLimit) -> bool {
        self.closed_under.is_some_and(|closed| closed.enforce == limit.enforce && closed.limit >= limit.limit)
    }
}

/// A partition's day in a store that serves one meter at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Account {
    pub holder: u64,
    pub share: Share,
}

impl Account {
    pub fn grant(&mut self, holder: u64, claim: Claim) -> Share {
        let share = &mut self.share;
        if std::mem::replace(&mut self.holder, holder) != holder {
            share.others += share.own;
        }
        if claim.is_closed {
            share.closed_under = Some(claim.limit);
        }
        let unit = claim.limit.enforce;
        let left = claim.limit.limit.saturating_sub((share.others + claim.spent)[unit]);
        share.own = claim.spent;
        if !share.is_closed(claim.limit) {
            share.own[unit] += claim.ahead.min(left);
        }
        *share
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Meter {
    spent: Usage,
    share: Share,
    has_share: bool,
}

impl Meter {
    /// How far a share may run ahead of what is spent, and so the most that a crash forfeits: 1%. A
    /// fleet's `workers` divide that, and each starts small, since what one holds the others lack.
    #[inline]
    fn lease(&self, limit: DailyLimit, workers: Option<u64>) -> u64 {
        let most = limit.limit / 100;
        workers.map_or(most, |workers| self.spent[limit.enforce].clamp(most / workers / 16, most / workers))
    }

    /// What the partition has used today, earlier runs included.
    pub fn used(&self) -> Usage {
        self.share.others + self.spent
    }

    pub fn remaining(&self, limit: DailyLimit) -> u64 {
        if self.share.is_closed(limit) { 0 } else { limit.limit.saturating_sub(self.used()[limit.enforce]) }
    }

    #[inline]
    pub fn spend(&mut self, limit: DailyLimit, size: u64, workers: Option<u64>) -> (Verdict, Urgency) {
        let unit = limit.enforce;
        let verdict = self.peek(limit, size);
        let urgency = match verdict {
            Verdict::Admit => {
                self.spent += Usage::of_event(size);
                let is_all_leased = (self.share.others + self.share.own)[unit] >= limit.limit;
                if is_all_leased {
                    Urgency::None
                } else {
                    Urgency::of(self.share.own[unit] - self.spent[unit], self.lease(limit, workers))
                }
            }
            Verdict::Excess if self.share.is_closed(limit) => Urgency::None,
            Verdict::Excess => {
                self.share.closed_under = Some(limit);
                Urgency::Now
            }
            Verdict::Wait => Urgency::Now,
        };
        (verdict, urgency)
    }

    #[inline]
    pub fn peek(&self, limit: DailyLimit, size: u64) -> Verdict {
        let (unit, cost) = (limit.enforce, limit.enforce.cost(size));
        if self.share.is_closed(limit) || self.used()[unit].saturating_add(cost) > limit.limit {
            Verdict::Excess
        } else if self.spent[unit] + cost <= self.share.own[unit] {
            Verdict::Admit
        } else {
            Verdict::Wait
        }
    }

    /// What this meter may have spent in all, if it takes an equal part of what was left.
    pub fn outage_budget(&self, limit: DailyLimit, workers: u64) -> u64 {
        let Share { own, others, .. } = self.share;
        own[limit.enforce] + limit.limit.saturating_sub((own + others)[limit.enforce]) / workers
    }

    pub fn stays_within(&self, outage_budget: u64, limit: DailyLimit, size: u64) -> bool {
        (self.spent + Usage::of_event(size))[limit.enforce] <= outage_budget
    }

    /// Spends with no share for it. The next claim tells the store.
    pub fn spend_alone(&mut self, size: u64) {
        self.spent += Usage::of_event(size);
    }

    /// A claim for one more lease, or for `needed` if that is more.
    pub fn renewal(&self, limit: DailyLimit, needed: u64, workers: Option<u64>) -> Claim {
        let report = self.report(limit);
        let wanted = if report.is_closed { 0 } else { self.lease(limit, workers).max(needed) };
        Claim { ahead: wanted.max(report.ahead), ..report }
    }

    /// A claim for what the meter holds. None is for less, since it goes on spending while the store writes.
    pub fn report(&self, limit: DailyLimit) -> Claim {
        let held = self.share.own[limit.enforce].saturating_sub(self.spent[limit.enforce]);
        Claim { ahead: held, ..self.closing(limit) }
    }

    /// A claim that gives back what was not spent. Nothing may be spent after it.
    pub fn closing(&self, limit: DailyLimit) -> Claim {
        let (is_closed, last_share) = (self.share.is_closed(limit), self.has_share.then_some(self.share));
        Claim { limit, spent: self.spent, ahead: 0, is_closed, last_share }
    }

    /// Returns whether the store has yet to hear that the day is closed.
    pub fn receive(&mut self, share: Share, limit: DailyLimit) -> bool {
        let is_unheard = self.share.is_closed(limit) && !share.is_closed(limit);
        let closed_under = if is_unheard { Some(limit) } else { share.closed_under };
        (self.share, self.has_share) = (Share { closed_under, ..share }, true);
        is_unheard
    }
}
