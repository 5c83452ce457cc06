//! Quotas: the meter that a worker spends from, and the account that a store keeps for it.
//!
//! A meter spends only what a store has recorded as its share. It claims the share as a total for
//! the period rather than as an increment, so a claim that is repeated does no harm.

use std::ops::{Add, AddAssign, Index, IndexMut, Sub};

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
pub struct QuotaLimit {
    pub enforce: Unit,
    pub limit: u64,
}

/// An amount of logs, in both units.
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

impl Sub for Usage {
    type Output = Self;

    /// Stops at 0.
    fn sub(self, other: Self) -> Self {
        Self {
            events: self.events.saturating_sub(other.events),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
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

/// A meter's request to a store: what it has spent in the period, and how much more it wants reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuotaClaim {
    pub limit: QuotaLimit,
    /// Kept in both units, so that usage survives a change of the enforced unit.
    pub spent: Usage,
    /// How much more it wants, in the enforced unit.
    pub ahead: u64,
    /// An event did not fit, so this limit is exhausted for the period.
    pub is_exhausted: bool,
    /// The store's last answer, from which a store that lost its data can rebuild the period's usage.
    pub last_share: Option<QuotaShare>,
}

/// A store's answer to a [`QuotaClaim`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QuotaShare {
    /// What this meter may have spent in all.
    pub own: Usage,
    /// What other meters, such as those of earlier runs, have taken.
    pub others: Usage,
    /// The limit that an event exceeded, after which nothing more passes in that period.
    pub exhausted_limit: Option<QuotaLimit>,
}

impl QuotaShare {
    #[inline]
    pub fn total(&self) -> Usage {
        self.own + self.others
    }

    /// A higher limit, or one in the other unit, is not exhausted.
    #[inline]
    fn is_exhausted(&self, limit: QuotaLimit) -> bool {
        self.exhausted_limit
            .is_some_and(|closed| closed.enforce == limit.enforce && closed.limit >= limit.limit)
    }
}

/// One partition's usage for the period, in a store that serves one meter at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QuotaAccount {
    pub holder: u64,
    pub share: QuotaShare,
}

impl QuotaAccount {
    pub fn grant(&mut self, holder: u64, claim: QuotaClaim) -> QuotaShare {
        let share = &mut self.share;
        if std::mem::replace(&mut self.holder, holder) != holder {
            share.others += share.own;
        }
        if claim.is_exhausted {
            share.exhausted_limit = Some(claim.limit);
        }
        let unit = claim.limit.enforce;
        let left = claim.limit.limit.saturating_sub((share.others + claim.spent)[unit]);
        share.own = claim.spent;
        if !share.is_exhausted(claim.limit) {
            share.own[unit] += claim.ahead.min(left);
        }
        *share
    }
}

/// Counts what one worker spends of one partition's quota, within the share that the store has granted.
#[derive(Clone, Copy, Debug, Default)]
pub struct QuotaMeter {
    spent: Usage,
    share: QuotaShare,
    has_share: bool,
    /// How far the share is to run ahead of spending.
    lease: u64,
}

impl QuotaMeter {
    /// Sets the size of the next leases. A fleet's `workers` divide `most`, and each starts small, since the
    /// others cannot use what one holds.
    pub fn size_lease(&mut self, most: u64, unit: Unit, workers: Option<u64>) {
        self.lease =
            workers.map_or(most, |workers| self.spent[unit].clamp(most / workers / 16, most / workers));
    }

    /// What the partition has used in the period, earlier runs included.
    #[inline]
    pub fn used(&self) -> Usage {
        self.share.others + self.spent
    }

    pub fn remaining(&self, limit: QuotaLimit) -> u64 {
        if self.share.is_exhausted(limit) {
            0
        } else {
            limit.limit.saturating_sub(self.used()[limit.enforce])
        }
    }

    #[inline]
    pub fn spend(&mut self, limit: QuotaLimit, size: u64) -> (Verdict, Urgency) {
        let unit = limit.enforce;
        let verdict = self.peek(limit, size);
        let urgency = match verdict {
            Verdict::Admit => {
                self.spent += Usage::of_event(size);
                let is_all_leased = self.share.total()[unit] >= limit.limit;
                if is_all_leased {
                    Urgency::None
                } else {
                    Urgency::of(self.share.own[unit] - self.spent[unit], self.lease)
                }
            }
            Verdict::Excess if self.share.is_exhausted(limit) => Urgency::None,
            Verdict::Excess => {
                self.share.exhausted_limit = Some(limit);
                Urgency::Now
            }
            Verdict::Wait => Urgency::Now,
        };
        (verdict, urgency)
    }

    #[inline]
    pub fn peek(&self, limit: QuotaLimit, size: u64) -> Verdict {
        let (unit, cost) = (limit.enforce, limit.enforce.cost(size));
        if self.share.is_exhausted(limit) || self.used()[unit].saturating_add(cost) > limit.limit {
            Verdict::Excess
        } else if self.spent[unit] + cost <= self.share.own[unit] {
            Verdict::Admit
        } else {
            Verdict::Wait
        }
    }

    /// Goes on from an earlier run, which knew that the store had `recorded`, and spent `unreported` beyond it.
    pub fn restored(recorded: Usage, unreported: Usage) -> Self {
        let share = QuotaShare { others: recorded, ..QuotaShare::default() };
        Self { spent: unreported, share, has_share: true, lease: 0 }
    }

    #[inline]
    pub fn spent(&self) -> Usage {
        self.spent
    }

    /// The store's last answer.
    #[inline]
    pub fn share(&self) -> QuotaShare {
        self.share
    }

    /// Spends beyond the share, during an outage. The next claim tells the store.
    pub fn spend_offline(&mut self, size: u64) {
        self.spent += Usage::of_event(size);
    }

    /// A claim for one more lease, or for `needed` if that is more.
    pub fn renewal(&self, limit: QuotaLimit, needed: u64) -> QuotaClaim {
        let report = self.report(limit);
        let wanted = if report.is_exhausted { 0 } else { self.lease.max(needed) };
        QuotaClaim { ahead: wanted.max(report.ahead), ..report }
    }

    /// A claim for the current share. It never asks for less, since spending goes on while the store writes.
    pub fn report(&self, limit: QuotaLimit) -> QuotaClaim {
        let held = self.share.own[limit.enforce].saturating_sub(self.spent[limit.enforce]);
        QuotaClaim { ahead: held, ..self.closing(limit) }
    }

    /// A claim that gives back what was not spent. Nothing may be spent after it.
    pub fn closing(&self, limit: QuotaLimit) -> QuotaClaim {
        let (is_exhausted, last_share) =
            (self.share.is_exhausted(limit), self.has_share.then_some(self.share));
        QuotaClaim { limit, spent: self.spent, ahead: 0, is_exhausted, last_share }
    }

    /// Takes the store's answer. Returns whether the store has yet to learn that the limit is exhausted.
    pub fn receive(&mut self, share: QuotaShare, limit: QuotaLimit) -> bool {
        let is_unreported = self.share.is_exhausted(limit) && !share.is_exhausted(limit);
        let exhausted_limit = if is_unreported { Some(limit) } else { share.exhausted_limit };
        (self.share, self.has_share) = (QuotaShare { exhausted_limit, ..share }, true);
        is_unreported
    }
}
