//! A throttle that a fleet shares. Its buckets are in the store, and it leases for many groups in one round trip.

mod by_rank;
mod leasing;

use std::collections::VecDeque;

use by_rank::ByRank;
use hashbrown::{HashMap, HashSet};

use super::limit::{self, GroupLimit};
use super::store_link::{LinkState, StoreLink};
use super::{Context, Leasing, Pause, Processor};
use crate::config::{Clock, ProcessorConfig, ThrottleConfig};
use crate::engine::classified::{Match, Selection};
use crate::engine::{Job, Now, QuotaUsage, unique_id};
use crate::limiter::{BucketRequest, Gate, GroupId, GroupSlot, GroupTable, Leases, Urgency, Usage, Verdict};

/// A tier, which is the index of a limit, and a group.
type Bucket = (usize, GroupId);

pub struct FleetThrottle {
    id: String,
    holder: u64,
    link: StoreLink,
    /// The throttle's own limit, then each override's, under the name that the fleet knows it by.
    tiers: Vec<(String, Leases)>,
    /// One for each tier under `prefer`, and otherwise none.
    gates: Vec<Gate>,
    /// The buckets that the next request renews.
    to_request: HashSet<Bucket>,
    is_urgent: bool,
    /// The cost of the waiting event and those after it, to size the next lease.
    upcoming: HashMap<Bucket, Usage>,
    /// The claims of the request in flight. `None` where a reload removed the limit.
    requested: Vec<Option<(Bucket, BucketRequest)>>,
    /// When each lease will have gone stale, unless it is renewed.
    expiries: VecDeque<(u64, Bucket)>,
}

impl FleetThrottle {
    pub fn new(processor: &ProcessorConfig, settings: &ThrottleConfig, now: u64) -> Self {
        let overrides =
            settings.overrides.iter().map(|each| (each.identity(), Leases::new(&each.limit, true)));
        Self {
            id: processor.id.clone(),
            holder: unique_id(),
            link: StoreLink::new(now),
            tiers: [(String::new(), Leases::new(&settings.limit, false))]
                .into_iter()
                .chain(overrides)
                .collect(),
            gates: Gate::for_tiers(settings.limits(), settings.priority.policy()),
            to_request: HashSet::new(),
            is_urgent: false,
            upcoming: HashMap::new(),
            requested: Vec::new(),
            expiries: VecDeque::new(),
        }
    }
}

impl Processor for FleetThrottle {
    fn process(&mut self, job: &mut Job, selection: &Selection, cx: &mut Context) -> Option<Pause> {
        match &selection.priorities[..] {
            [] => limit::apply(self, job, selection, cx),
            priorities => limit::apply(&mut ByRank { throttle: self, priorities }, job, selection, cx),
        }
    }

    fn remaining(&self, group: GroupId, tier: usize, now: u64) -> (u64, Option<QuotaUsage>) {
        (self.tiers.get(tier).map_or(0, |(_, leases)| leases.remaining(group, now)), None)
    }

    fn can_keep_state(&self, config: &ProcessorConfig) -> bool {
        config.throttle().is_some()
    }

    fn reconfigure(&mut self, old: &ProcessorConfig, new: &ProcessorConfig, _: Clock, now: Now) {
        let Some((from, to)) = old.throttle().zip(new.throttle()) else { return };
        let (new_tier, now) = (&from.tiers_in(to), now.monotonic);
        let earlier = std::mem::replace(self, Self::new(new, to, now));
        (self.holder, self.link) = (earlier.holder, earlier.link);
        Gate::inherit_tiers(&mut self.gates, earlier.gates, new_tier);
        for ((_, leases), tier) in earlier.tiers.into_iter().zip(new_tier) {
            if let Some(tier) = *tier {
                self.tiers[tier].1.inherit(leases, now);
            }
        }
        let moved = |(tier, group): Bucket| Some((new_tier[tier]?, group));
        let move_draw = |(bucket, draw)| Some((moved(bucket)?, draw));
        self.requested =
            earlier.requested.into_iter().map(|requested| requested.and_then(move_draw)).collect();
        let move_expiry = |(time, bucket)| Some((time, moved(bucket)?));
        self.expiries = earlier.expiries.into_iter().filter_map(move_expiry).collect();
    }

    fn tick(&mut self, now: Now) -> bool {
        self.link.tick(now.monotonic);
        false
    }

    fn next_wake(&self) -> Option<u64> {
        Some(self.link.next_wake())
    }

    fn as_leasing(&mut self) -> Option<&mut dyn Leasing> {
        Some(self)
    }
}

impl GroupLimit for FleetThrottle {
    const TAKES_LEASES: bool = true;

    #[inline]
    fn judge(&mut self, group: GroupId, found: &Match, now: u64) -> Verdict {
        let (tier, size) = (found.tier as usize, u64::from(found.size));
        let leases = &mut self.tiers[tier].1;
        if self.link.state == LinkState::Alone {
            return leases.spend_offline(group, size, self.link.workers, now);
        }
        let (verdict, urgency) = leases.spend(group, size, now);
        if urgency != Urgency::None {
            self.is_urgent |= urgency == Urgency::Now;
            self.to_request.insert((tier, group));
        }
        if verdict == Verdict::Wait {
            *self.upcoming.entry((tier, group)).or_default() += Usage::of_event(size);
        }
        verdict
    }

    fn make_room(&mut self, groups: &mut GroupTable, max_groups: usize, now: u64) -> GroupSlot {
        let idle_from = |group| {
            let is_awaited = (0..self.tiers.len()).any(|tier| self.upcoming.contains_key(&(tier, group)));
            let idle_from = self.tiers.iter().map(|(_, leases)| leases.idle_from(group)).max().unwrap_or(0);
            let idle_from = self.gates.iter().map(|gate| gate.idle_from(group)).fold(idle_from, u64::max);
            // A group that was added for an event further on has no state yet.
            if is_awaited { idle_from.max(now + 1) } else { idle_from }
        };
        let place = groups.find_slot(max_groups, true, now, idle_from);
        if let GroupSlot::Replacing(group) = place {
            self.tiers.iter_mut().for_each(|(_, leases)| leases.forget(group));
            self.gates.iter_mut().for_each(|gate| gate.forget(group));
        }
        place
    }

    fn anticipate(&mut self, group: GroupId, found: &Match, now: u64) {
        let (bucket, size) = ((found.tier as usize, group), u64::from(found.size));
        let (leases, cost) = (&self.tiers[bucket.0].1, self.upcoming.entry(bucket).or_default());
        *cost += Usage::of_event(size);
        if !leases.covers(group, *cost) && leases.may_request(group, size, now) {
            self.to_request.insert(bucket);
        }
    }
}
