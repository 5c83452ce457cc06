//! One worker's side of buckets that a fleet shares: what it has leased, and when to ask for more.
//!
//! Each lease has a mirror: a local copy of the store's bucket, set by each answer and refilled at the rate.
//! The real bucket is never fuller, so an event that the mirror has no room for needs no round trip. In an
//! outage the mirror stands in for the store.

use super::gcra::{Allowance, Bucket, Rate};
use super::{GroupId, Limit, PerGroup, Unit, Urgency, Usage, Verdict};

const MILLI: u64 = 1_000_000;
const SECOND: u64 = 1000 * MILLI;
/// A lease that is not used up in this long is cut down to what the group has been using.
pub const LEASE_LIFETIME: u64 = 2 * SECOND;
/// A lease is at most 1/8 of the burst, and lasts at most 1/8 of the time that the burst takes to refill.
const LEASES_PER_BURST: u64 = 8;
/// A lease is at most this many times the recent demand, so that two close events do not look like a flood.
const MAX_GROWTH: u64 = 4;
/// What even a slow group leases, unless all workers together would then hold over 1/50 of the burst.
const MIN_LEASE: Usage = Usage { events: 8, bytes: 8 << 10 };
const MIN_LEASES_PER_BURST: u64 = 50;

/// A request to take capacity from one bucket in the store, or to return some.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BucketRequest {
    pub unit: Unit,
    pub burst: u64,
    pub per_second: f64,
    /// Less than 0 gives capacity back.
    pub amount: i64,
    /// The level by the worker's mirror, which a store that has lost the bucket starts from.
    pub mirror: f64,
    /// When the mirror had that level, on the worker's clock.
    pub mirrored_at: u64,
    /// The mirror was spent from in an outage, so the store's bucket must be no fuller.
    pub is_mirror_binding: bool,
    /// The store has not yet answered for this bucket, so the mirror is only a guess.
    pub is_first: bool,
    /// Among how many a bucket is divided if the store keeps losing it.
    pub workers: u64,
    pub stamp: BucketStamp,
}

/// What the store last said of a bucket, from which it can tell that it has lost it. Times are on its own clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BucketStamp {
    pub kept_until: f64,
    pub lost_at: f64,
}

/// The store's answer to a [`BucketRequest`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BucketGrant {
    pub amount: u64,
    /// What is left in the store's bucket.
    pub level: f64,
    pub stamp: BucketStamp,
}

/// Every group's leases under one limit.
pub struct Leases {
    units: Vec<UnitLeases>,
    renewals: PerGroup<RenewalState>,
    /// The shortest time in which one of the buckets refills.
    fill_nanos: u64,
}

/// Every group's lease in one unit, events or bytes.
struct UnitLeases {
    unit: Unit,
    allowance: Allowance,
    per_second: f64,
    rate: Rate,
    balances: PerGroup<LeaseBalance>,
    stamps: PerGroup<BucketStamp>,
    /// The mirrors from before the burst was lowered, so that raising it again does not refill them.
    before_lowering: Option<Box<(Rate, PerGroup<LeaseBalance>)>>,
}

#[derive(Clone, Copy, Default)]
struct LeaseBalance {
    balance: u64,
    /// The balance that the last draw aimed for, beyond what waiting events needed.
    size: u64,
    /// What was spent since the last draw.
    demand: u64,
    mirror: Bucket,
}

#[derive(Clone, Copy, Default)]
struct RenewalState {
    drawn_at: Option<u64>,
    /// The store granted less than was asked, so it is not asked again until this time.
    backoff_until: u64,
    has_spent_offline: bool,
    is_answered: bool,
}

impl Leases {
    pub fn new(limit: &Limit, is_sparse: bool) -> Self {
        let window = limit.window.as_secs_f64();
        let for_unit = |(unit, allowance): (Unit, Allowance)| UnitLeases {
            unit,
            allowance,
            per_second: allowance.threshold as f64 / window,
            rate: Rate::new(allowance, limit.window),
            balances: PerGroup::new(is_sparse),
            stamps: PerGroup::new(is_sparse),
            before_lowering: None,
        };
        let units: Vec<_> = limit.allowances().map(for_unit).collect();
        let fill = |each: &UnitLeases| (each.allowance.burst as f64 / each.per_second * 1e9) as u64;
        let fill_nanos = units.iter().map(fill).min().unwrap_or(0);
        Self { units, renewals: PerGroup::new(is_sparse), fill_nanos }
    }

    #[inline]
    pub fn spend(&mut self, group: GroupId, size: u64, now: u64) -> (Verdict, Urgency) {
        let cost = Usage::of_event(size);
        if self.covers(group, cost) {
            let mut urgency = Urgency::None;
            for each in &mut self.units {
                let lease = each.balances.get_mut(group);
                lease.balance -= cost[each.unit];
                lease.demand += cost[each.unit];
                urgency = urgency.max(Urgency::of(lease.balance, lease.size));
            }
            let is_futile = urgency != Urgency::None && !self.may_request(group, 1, now);
            (Verdict::Admit, if is_futile { Urgency::None } else { urgency })
        } else if self.may_request(group, size, now) {
            (Verdict::Wait, Urgency::Now)
        } else {
            (Verdict::Excess, Urgency::None)
        }
    }

    /// Decides during an outage. The mirror is charged as if every worker had sent this event, which leaves
    /// each worker an equal share.
    pub fn spend_offline(&mut self, group: GroupId, size: u64, workers: u64, now: u64) -> Verdict {
        let cost = Usage::of_event(size);
        let lacking =
            |each: &UnitLeases| cost[each.unit].saturating_sub(each.balances.get(group).balance) * workers;
        let has_room = |each: &UnitLeases| {
            cost[each.unit] <= each.allowance.burst
                && each.rate.ready_at(each.balances.get(group).mirror, lacking(each)) <= now
        };
        if !self.units.iter().all(|each| lacking(each) == 0 || has_room(each)) {
            return Verdict::Excess;
        }
        for each in &mut self.units {
            let lacking = lacking(each);
            let lease = each.balances.get_mut(group);
            lease.mirror = each.rate.charged(lease.mirror, lacking, now);
            lease.balance = lease.balance.saturating_sub(cost[each.unit]);
        }
        self.renewals.get_mut(group).has_spent_offline = true;
        Verdict::Admit
    }

    #[inline]
    pub fn covers(&self, group: GroupId, cost: Usage) -> bool {
        self.units.iter().all(|each| each.balances.get(group).balance >= cost[each.unit])
    }

    pub fn holds_any(&self, group: GroupId) -> bool {
        self.units.iter().any(|each| each.balances.get(group).balance > 0)
    }

    /// Whether the store may have what an event of this size lacks.
    #[inline]
    pub fn may_request(&self, group: GroupId, size: u64, now: u64) -> bool {
        let has_room = |each: &UnitLeases| {
            let (lease, cost) = (each.balances.get(group), each.unit.cost(size));
            let lacking = cost.saturating_sub(lease.balance).max(1);
            cost <= each.allowance.burst && each.rate.has_room(lease.mirror, lacking, now)
        };
        now >= self.renewals.get(group).backoff_until && self.units.iter().all(has_room)
    }

    /// The draws that bring the group's balances to `needed`, and a lease beyond it that follows demand.
    pub fn renew(&mut self, group: GroupId, needed: Usage, workers: u64, now: u64) -> Vec<BucketRequest> {
        let horizon = (self.fill_nanos / LEASES_PER_BURST).min(SECOND) as f64;
        let elapsed = self.renewals.get_mut(group).drawn_at.replace(now).map(|then| now - then);
        let growth = elapsed.map_or(0.0, |elapsed| (horizon / elapsed.max(1) as f64).min(MAX_GROWTH as f64));
        self.draws(group, workers, now, |each, lease| {
            let demand = std::mem::take(&mut lease.demand).max(needed[each.unit]);
            let wanted = ((demand as f64 * growth) as u64).min(each.allowance.burst / LEASES_PER_BURST);
            lease.size = wanted.max(each.min_lease(workers));
            needed[each.unit] + lease.size
        })
    }

    /// The draws that give back all that the group holds.
    pub fn give_back(&mut self, group: GroupId, now: u64) -> Vec<BucketRequest> {
        self.draws(group, 1, now, |_, _| 0)
    }

    /// Whether the store would give out more than a lease too much, if it lost one of the group's buckets or
    /// has not heard what an outage took from them.
    pub fn is_worth_reporting(&self, group: GroupId, now: u64) -> bool {
        let has_spent_offline = self.renewals.get(group).has_spent_offline;
        self.units.iter().any(|each| {
            let (burst, mirror) = (each.allowance.burst, each.balances.get(group).mirror);
            (has_spent_offline || each.stamps.get(group).kept_until > 0.0)
                && each.rate.remaining(mirror, now) < burst - burst / LEASES_PER_BURST
        })
    }

    /// Draws that take nothing, but from which the store can restore the group's buckets.
    pub fn report(&mut self, group: GroupId, now: u64) -> Vec<BucketRequest> {
        self.draws(group, 1, now, |_, lease| lease.balance)
    }

    fn draws(
        &mut self,
        group: GroupId,
        workers: u64,
        now: u64,
        target: impl Fn(&UnitLeases, &mut LeaseBalance) -> u64,
    ) -> Vec<BucketRequest> {
        let RenewalState { has_spent_offline: is_mirror_binding, is_answered, .. } = self.renewals.get(group);
        let draw = |each: &mut UnitLeases| {
            let mut lease = each.balances.get(group);
            let target = target(each, &mut lease);
            let amount = target as i64 - lease.balance as i64;
            *each.balances.get_mut(group) = LeaseBalance { balance: lease.balance.min(target), ..lease };
            let UnitLeases { unit, per_second, allowance: Allowance { burst, .. }, .. } = *each;
            let mirror = each.rate.level(lease.mirror, now).max(0.0);
            BucketRequest {
                unit,
                burst,
                per_second,
                amount,
                mirror,
                mirrored_at: now,
                is_mirror_binding,
                is_first: !is_answered,
                workers,
                stamp: each.stamps.get(group),
            }
        };
        self.units.iter_mut().map(draw).collect()
    }

    pub fn receive(
        &mut self,
        group: GroupId,
        draw: &BucketRequest,
        drawn: BucketGrant,
        workers: u64,
        now: u64,
    ) {
        let Some(each) = self.units.iter_mut().find(|each| each.unit == draw.unit) else { return };
        let lease = each.balances.get_mut(group);
        lease.balance += drawn.amount;
        // The level of a lost bucket came from the mirror, so it lacks the refill since the request.
        let is_lost = drawn.stamp.lost_at != draw.stamp.lost_at;
        lease.mirror = each.rate.at_level(drawn.level, if is_lost { draw.mirrored_at } else { now });
        *each.stamps.get_mut(group) = drawn.stamp;
        let renewal = self.renewals.get_mut(group);
        (renewal.has_spent_offline, renewal.is_answered) = (false, true);
        if (drawn.amount as i64) < draw.amount {
            // Capacity that refills meanwhile stays in the store, so a short pause loses nothing.
            let pause = (self.fill_nanos / 32).min(100 * MILLI) * workers.div_ceil(4);
            renewal.backoff_until = now + pause.min(self.fill_nanos / 4).clamp(1, SECOND);
        }
    }

    /// Whether the group holds more than a slow one would, and has not drawn for a lease's lifetime.
    pub fn is_stale(&self, group: GroupId, workers: u64, now: u64) -> bool {
        self.renewals.get(group).drawn_at.is_some_and(|then| then + LEASE_LIFETIME <= now)
            && self.units.iter().any(|each| each.balances.get(group).balance > each.min_lease(workers))
    }

    /// The time from which forgetting the group loses no more than a small lease.
    pub fn idle_from(&self, group: GroupId) -> u64 {
        let full_at = |each: &UnitLeases| each.rate.ready_at(each.balances.get(group).mirror, u64::MAX);
        let expiry = self.renewals.get(group).drawn_at.map(|then| then + LEASE_LIFETIME);
        self.units.iter().map(full_at).chain(expiry).max().unwrap_or(0)
    }

    /// The room left as far as this worker knows, in events or, if only bytes are limited, in bytes.
    pub fn remaining(&self, group: GroupId, now: u64) -> u64 {
        self.units.first().map_or(0, |each| {
            let lease = each.balances.get(group);
            (lease.balance + each.rate.remaining(lease.mirror, now)).min(each.allowance.burst)
        })
    }

    /// Each bucket's allowance, and the room in it as far as this worker knows.
    pub fn levels(&self, group: GroupId, now: u64) -> impl Iterator<Item = (Allowance, f64)> {
        self.units.iter().map(move |each| {
            let lease = each.balances.get(group);
            let level = lease.balance as f64 + each.rate.level(lease.mirror, now);
            (each.allowance, level.min(each.allowance.burst as f64))
        })
    }

    /// Takes over the leases of an earlier limit, cut so that a lower one applies at once.
    pub fn inherit(&mut self, earlier: Self, now: u64) {
        self.renewals = earlier.renewals;
        for mut old in earlier.units {
            let Some(new) = self.units.iter_mut().find(|new| new.unit == old.unit) else { continue };
            let mut earlier = old.before_lowering.take();
            if (old.allowance, old.per_second) != (new.allowance, new.per_second) {
                if new.allowance.burst < old.allowance.burst && earlier.is_none() {
                    earlier = Some(Box::new((old.rate.with(old.allowance), old.balances.clone())));
                }
                old.balances.update(|group, lease| {
                    lease.mirror = new.rate.inherit(&old.rate, lease.mirror, now);
                    if let Some((rate, balances)) = earlier.as_deref() {
                        lease.mirror =
                            lease.mirror.max(new.rate.inherit(rate, balances.get(group).mirror, now));
                    }
                    if new.allowance.burst < old.allowance.burst {
                        lease.balance = lease.balance.min(new.allowance.burst / LEASES_PER_BURST);
                    }
                });
            }
            new.before_lowering = earlier.filter(|it| it.0.allowance().burst > new.allowance.burst);
            (new.balances, new.stamps) = (old.balances, old.stamps);
        }
    }

    pub fn forget(&mut self, group: GroupId) {
        self.renewals.take(group);
        for each in &mut self.units {
            each.balances.take(group);
            each.stamps.take(group);
            each.before_lowering.iter_mut().for_each(|earlier| _ = earlier.1.take(group));
        }
    }
}

impl UnitLeases {
    fn min_lease(&self, workers: u64) -> u64 {
        MIN_LEASE[self.unit].min(self.allowance.burst / MIN_LEASES_PER_BURST / workers)
    }
}
