//! One worker's side of buckets that a fleet shares: what it has leased, and when to ask for more.
//!
//! Beside each lease is a mirror of the store's bucket, set by each answer and refilled at the
//! rate. Other workers only take from the real one, so an event that the mirror has no room for
//! needs no round trip. In an outage the mirror stands in for the store.

use super::gcra::{Allowance, Bucket, Rate};
use super::{GroupId, Limit, PerGroup, Unit, Urgency, Usage, Verdict};

const MILLI: u64 = 1_000_000;
const SECOND: u64 = 1000 * MILLI;
/// A lease that is not used up in this long is cut down to what the group has been using.
pub const LEASE_LIFETIME: u64 = 2 * SECOND;
/// A lease is at most this part of the burst, and lasts at most this part of the time to refill it.
const LEASES_PER_BURST: u64 = 8;
/// So that two events close together do not pass for a flood.
const MAX_GROWTH: u64 = 4;
/// What even a slow group leases, if all workers together then hold only a small part of the burst.
const LEAST_LEASE: Usage = Usage { events: 8, bytes: 8 << 10 };
const IDLE_PARTS_PER_BURST: u64 = 50;

/// What a worker asks of one bucket in the store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Draw {
    pub unit: Unit,
    pub burst: u64,
    pub per_second: f64,
    /// Less than 0 gives capacity back.
    pub amount: i64,
    /// The level by the worker's mirror, which a store that has lost the bucket starts from.
    pub mirror: f64,
    /// The mirror was spent from in an outage, so the store's bucket must be no fuller.
    pub is_mirror_binding: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drawn {
    pub amount: u64,
    /// What is left in the store's bucket.
    pub level: f64,
}

pub struct Leases {
    columns: Vec<Column>,
    timings: PerGroup<Timing>,
    /// The shortest time in which one of the buckets refills.
    fill_nanos: u64,
}

struct Column {
    unit: Unit,
    allowance: Allowance,
    per_second: f64,
    rate: Rate,
    balances: PerGroup<LeaseBalance>,
}

#[derive(Clone, Copy, Default)]
struct LeaseBalance {
    balance: u64,
    /// What the last draw meant to leave in hand.
    size: u64,
    /// What was spent since the last draw.
    demand: u64,
    mirror: Bucket,
}

#[derive(Clone, Copy, Default)]
struct Timing {
    drawn_at: Option<u64>,
    /// The store ran short, and is left alone until then.
    dry_until: u64,
    has_gone_alone: bool,
}

impl Leases {
    pub fn new(limit: &Limit, is_sparse: bool) -> Self {
        let window = limit.window.as_secs_f64();
        let column = |(unit, allowance): (Unit, Allowance)| Column {
            unit,
            allowance,
            per_second: allowance.threshold as f64 / window,
            rate: Rate::new(allowance, limit.window),
            balances: PerGroup::new(is_sparse),
        };
        let columns: Vec<_> = limit.allowances().map(column).collect();
        let fill = |column: &Column| (column.allowance.burst as f64 / column.per_second * 1e9) as u64;
        let fill_nanos = columns.iter().map(fill).min().unwrap_or(0);
        Self { columns, timings: PerGroup::new(is_sparse), fill_nanos }
    }

    #[inline]
    pub fn spend(&mut self, group: GroupId, size: u64, now: u64) -> (Verdict, Urgency) {
        let cost = Usage::of_event(size);
        if self.covers(group, cost) {
            let mut urgency = Urgency::None;
            for column in &mut self.columns {
                let lease = column.balances.get_mut(group);
                lease.balance -= cost[column.unit];
                lease.demand += cost[column.unit];
                urgency = urgency.max(Urgency::of(lease.balance, lease.size));
            }
            let is_futile = urgency != Urgency::None && !self.may_draw(group, 1, now);
            (Verdict::Admit, if is_futile { Urgency::None } else { urgency })
        } else if self.may_draw(group, size, now) {
            (Verdict::Wait, Urgency::Now)
        } else {
            (Verdict::Excess, Urgency::None)
        }
    }

    /// Judges without the store. Charging the mirror as if every worker sent this event leaves this
    /// one an equal share.
    pub fn spend_alone(&mut self, group: GroupId, size: u64, workers: u64, now: u64) -> Verdict {
        let cost = Usage::of_event(size);
        let lacking =
            |column: &Column| cost[column.unit].saturating_sub(column.balances.get(group).balance) * workers;
        let has_room = |column: &Column| {
            cost[column.unit] <= column.allowance.burst
                && column.rate.ready_at(column.balances.get(group).mirror, lacking(column)) <= now
        };
        if !self.columns.iter().all(|column| lacking(column) == 0 || has_room(column)) {
            return Verdict::Excess;
        }
        for column in &mut self.columns {
            let lacking = lacking(column);
            let lease = column.balances.get_mut(group);
            lease.mirror = column.rate.charged(lease.mirror, lacking, now);
            lease.balance = lease.balance.saturating_sub(cost[column.unit]);
        }
        self.timings.get_mut(group).has_gone_alone = true;
        Verdict::Admit
    }

    #[inline]
    pub fn covers(&self, group: GroupId, cost: Usage) -> bool {
        self.columns.iter().all(|column| column.balances.get(group).balance >= cost[column.unit])
    }

    pub fn holds_any(&self, group: GroupId) -> bool {
        self.columns.iter().any(|column| column.balances.get(group).balance > 0)
    }

    /// Whether the store may have what an event of this size lacks.
    #[inline]
    pub fn may_draw(&self, group: GroupId, size: u64, now: u64) -> bool {
        let has_room = |column: &Column| {
            let (lease, cost) = (column.balances.get(group), column.unit.cost(size));
            let lacking = cost.saturating_sub(lease.balance).max(1);
            cost <= column.allowance.burst && column.rate.has_room(lease.mirror, lacking, now)
        };
        now >= self.timings.get(group).dry_until && self.columns.iter().all(has_room)
    }

    /// The draws that bring the group's balances to `needed`, and a lease beyond it that follows demand.
    pub fn renew(&mut self, group: GroupId, needed: Usage, workers: u64, now: u64) -> Vec<Draw> {
        let horizon = (self.fill_nanos / LEASES_PER_BURST).min(SECOND) as f64;
        let elapsed = self.timings.get_mut(group).drawn_at.replace(now).map(|then| now - then);
        let growth = elapsed.map_or(0.0, |elapsed| (horizon / elapsed.max(1) as f64).min(MAX_GROWTH as f64));
        self.draws(group, now, |column, lease| {
            let demand = std::mem::take(&mut lease.demand).max(needed[column.unit]);
            let wanted = ((demand as f64 * growth) as u64).min(column.allowance.burst / LEASES_PER_BURST);
            lease.size = wanted.max(column.least_lease(workers));
            needed[column.unit] + lease.size
        })
    }

    /// The draws that give back all that the group holds.
    pub fn give_back(&mut self, group: GroupId, now: u64) -> Vec<Draw> {
        self.draws(group, now, |_, _| 0)
    }

    fn draws(
        &mut self,
        group: GroupId,
        now: u64,
        target: impl Fn(&Column, &mut LeaseBalance) -> u64,
    ) -> Vec<Draw> {
        let is_mirror_binding = self.timings.get(group).has_gone_alone;
        let draw = |column: &mut Column| {
            let mut lease = column.balances.get(group);
            let target = target(column, &mut lease);
            let amount = target as i64 - lease.balance as i64;
            *column.balances.get_mut(group) = LeaseBalance { balance: lease.balance.min(target), ..lease };
            let Column { unit, per_second, allowance: Allowance { burst, .. }, .. } = *column;
            let mirror = column.rate.level(lease.mirror, now).max(0.0);
            Draw { unit, burst, per_second, amount, mirror, is_mirror_binding }
        };
        self.columns.iter_mut().map(draw).collect()
    }

    pub fn receive(&mut self, group: GroupId, draw: &Draw, drawn: Drawn, workers: u64, now: u64) {
        let Some(column) = self.columns.iter_mut().find(|column| column.unit == draw.unit) else { return };
        let lease = column.balances.get_mut(group);
        lease.balance += drawn.amount;
        lease.mirror = column.rate.at_level(drawn.level, now);
        let timing = self.timings.get_mut(group);
        timing.has_gone_alone = false;
        if (drawn.amount as i64) < draw.amount {
            // What refills meanwhile waits in the store, so a pause well short of a refill loses nothing.
            let pause = (self.fill_nanos / 32).min(100 * MILLI) * workers.div_ceil(4);
            timing.dry_until = now + pause.min(self.fill_nanos / 4).clamp(1, SECOND);
        }
    }

    /// Whether the group holds more than a slow one would, and has not drawn for a lease's lifetime.
    pub fn is_stale(&self, group: GroupId, workers: u64, now: u64) -> bool {
        self.timings.get(group).drawn_at.is_some_and(|then| then + LEASE_LIFETIME <= now)
            && self
                .columns
                .iter()
                .any(|column| column.balances.get(group).balance > column.least_lease(workers))
    }

    /// From when the group is like one that was never seen, but for a small lease.
    pub fn idle_from(&self, group: GroupId) -> u64 {
        let full_at = |column: &Column| column.rate.ready_at(column.balances.get(group).mirror, u64::MAX);
        let expiry = self.timings.get(group).drawn_at.map(|then| then + LEASE_LIFETIME);
        self.columns.iter().map(full_at).chain(expiry).max().unwrap_or(0)
    }

    /// As far as this worker knows; in events or, under a limit on bytes alone, in bytes.
    pub fn remaining(&self, group: GroupId, now: u64) -> u64 {
        self.columns.first().map_or(0, |column| {
            let lease = column.balances.get(group);
            (lease.balance + column.rate.remaining(lease.mirror, now)).min(column.allowance.burst)
        })
    }

    /// Takes over the leases of an earlier limit, cut so that a lower one applies at once.
    pub fn inherit(&mut self, earlier: Self, now: u64) {
        self.timings = earlier.timings;
        for mut old in earlier.columns {
            let Some(new) = self.columns.iter_mut().find(|new| new.unit == old.unit) else { continue };
            if (old.allowance, old.per_second) != (new.allowance, new.per_second) {
                old.balances.update(|_, lease| {
                    lease.mirror = new.rate.inherit(&old.rate, lease.mirror, now);
                    if new.allowance.burst < old.allowance.burst {
                        lease.balance = lease.balance.min(new.allowance.burst / LEASES_PER_BURST);
                    }
                });
            }
            new.balances = old.balances;
        }
    }

    pub fn forget(&mut self, group: GroupId) {
        self.timings.take(group);
        self.columns.iter_mut().for_each(|column| _ = column.balances.take(group));
    }
}

impl Column {
    fn least_lease(&self, workers: u64) -> u64 {
        LEAST_LEASE[self.unit].min(self.allowance.burst / IDLE_PARTS_PER_BURST / workers)
    }
}
