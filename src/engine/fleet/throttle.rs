//! A throttle whose buckets are in the store. It gathers its groups' draws into round trips.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};

use super::store_link::{Standing, StoreLink};
use crate::config::{self, Processor, Scope};
use crate::engine::classified::Match;
use crate::engine::lease::new_holder;
use crate::engine::{Claims, Grants, LeaseAnswer, LeaseRequest};
use crate::limiter::{Draw, GroupId, Groups, LEASE_LIFETIME, Leases, Place, Urgency, Usage, Verdict};

/// A group under one of the throttle's limits.
type Member = (usize, GroupId);

pub struct FleetThrottle {
    id: String,
    holder: u64,
    link: StoreLink,
    /// The throttle's own limit, then each override's, under the name that the fleet knows it by.
    tiers: Vec<(String, Leases)>,
    /// Those that the next request speaks for.
    wanting: HashSet<Member>,
    is_urgent: bool,
    /// What the events from the one that waits onwards will cost.
    upcoming: HashMap<Member, Usage>,
    /// The draws of the request that is under way. `None` if a reload took the limit away.
    asked: Vec<Option<(Member, Draw)>>,
    /// When each lease will have gone stale, unless it is renewed.
    expiries: VecDeque<(u64, Member)>,
}

impl FleetThrottle {
    pub fn new(processor: &Processor, settings: &config::Throttle, now: u64) -> Self {
        let overrides =
            settings.overrides.iter().map(|rule| (rule.identity(), Leases::new(&rule.limit, true)));
        Self {
            id: processor.id.clone(),
            holder: new_holder(),
            link: StoreLink::new(now),
            tiers: [(String::new(), Leases::new(&settings.limit, false))]
                .into_iter()
                .chain(overrides)
                .collect(),
            wanting: HashSet::new(),
            is_urgent: false,
            upcoming: HashMap::new(),
            asked: Vec::new(),
            expiries: VecDeque::new(),
        }
    }

    /// Takes over the state of the same throttle under its earlier settings.
    pub fn inherit(&mut self, earlier: Self, new_tier: &[Option<usize>], now: u64) {
        (self.holder, self.link) = (earlier.holder, earlier.link);
        for ((_, leases), tier) in earlier.tiers.into_iter().zip(new_tier) {
            if let Some(tier) = *tier {
                self.tiers[tier].1.inherit(leases, now);
            }
        }
        let moved = |(tier, group): Member| Some((new_tier[tier]?, group));
        let move_draw = |(member, draw)| Some((moved(member)?, draw));
        self.asked = earlier.asked.into_iter().map(|asked| asked.and_then(move_draw)).collect();
        let move_expiry = |(time, member)| Some((time, moved(member)?));
        self.expiries = earlier.expiries.into_iter().filter_map(move_expiry).collect();
    }

    pub fn tick(&mut self, now: u64) {
        self.link.tick(now);
    }

    pub fn next_wake(&self) -> u64 {
        self.link.next_wake()
    }

    pub fn remaining(&self, group: GroupId, tier: usize, now: u64) -> u64 {
        self.tiers.get(tier).map_or(0, |(_, leases)| leases.remaining(group, now))
    }

    pub fn make_room(&mut self, groups: &mut Groups, max_groups: usize, now: u64) -> Place {
        let idle_from = |group| {
            let is_awaited = (0..self.tiers.len()).any(|tier| self.upcoming.contains_key(&(tier, group)));
            let idle_from = self.tiers.iter().map(|(_, leases)| leases.idle_from(group)).max().unwrap_or(0);
            // A group that was added for an event further on has no state yet.
            if is_awaited { idle_from.max(now + 1) } else { idle_from }
        };
        let place = groups.find_place(max_groups, true, now, idle_from);
        if let Place::Replacing(group) = place {
            self.tiers.iter_mut().for_each(|(_, leases)| leases.forget(group));
        }
        place
    }

    #[inline]
    pub fn judge(&mut self, group: GroupId, found: &Match, now: u64) -> Verdict {
        let (tier, size) = (found.tier as usize, u64::from(found.size));
        let leases = &mut self.tiers[tier].1;
        if self.link.standing == Standing::Alone {
            return leases.spend_alone(group, size, self.link.workers, now);
        }
        let (verdict, urgency) = leases.spend(group, size, now);
        if urgency != Urgency::None {
            self.is_urgent |= urgency == Urgency::Now;
            self.wanting.insert((tier, group));
        }
        if verdict == Verdict::Wait {
            *self.upcoming.entry((tier, group)).or_default() += Usage::of_event(size);
        }
        verdict
    }

    /// Notes an event behind the one that waits, so that one round trip serves both.
    pub fn anticipate(&mut self, group: GroupId, found: &Match, now: u64) {
        let (member, size) = ((found.tier as usize, group), u64::from(found.size));
        let (leases, cost) = (&self.tiers[member.0].1, self.upcoming.entry(member).or_default());
        *cost += Usage::of_event(size);
        if !leases.covers(group, *cost) && leases.may_draw(group, size, now) {
            self.wanting.insert(member);
        }
    }

    pub fn renewals(&mut self, groups: &Groups, now: u64) -> Option<LeaseRequest> {
        let is_urgent = std::mem::take(&mut self.is_urgent) && self.link.standing != Standing::Alone;
        if !self.link.take_heartbeat() && !is_urgent {
            return None;
        }
        self.asked.clear();
        if self.link.is_answered() {
            let workers = self.link.workers;
            while let Some(&(_, (tier, group))) = self.expiries.front().filter(|(time, _)| *time <= now) {
                self.expiries.pop_front();
                if self.tiers[tier].1.is_stale(group, workers, now) {
                    self.wanting.insert((tier, group));
                }
            }
            for member @ (tier, group) in self.wanting.drain() {
                let needed = self.upcoming.get(&member).copied().unwrap_or_default();
                let draws = self.tiers[tier].1.renew(group, needed, workers, now);
                self.asked.extend(draws.into_iter().map(|draw| Some((member, draw))));
                self.expiries.push_back((now + LEASE_LIFETIME, member));
            }
        }
        self.upcoming.clear();
        Some(self.request(groups, false))
    }

    /// Gives back what was leased and not spent, and leaves the fleet.
    pub fn closing_request(&mut self, groups: &Groups, now: u64) -> LeaseRequest {
        self.asked.clear();
        for (tier, (_, leases)) in self.tiers.iter_mut().enumerate() {
            for group in groups.ids().chain([GroupId::SPILL]) {
                if leases.holds_any(group) {
                    let draws = leases.give_back(group, now);
                    self.asked.extend(draws.into_iter().map(|draw| Some(((tier, group), draw))));
                }
            }
        }
        self.request(groups, true)
    }

    fn request(&self, groups: &Groups, is_last: bool) -> LeaseRequest {
        let named = |&((tier, group), draw): &(Member, Draw)| {
            let tier = self.tiers[tier].0.as_bytes();
            ([&(tier.len() as u32).to_le_bytes(), tier, groups.key(group)].concat(), draw)
        };
        let claims = Claims::Rate(self.asked.iter().flatten().map(named).collect());
        LeaseRequest { scope: Scope::Fleet, name: self.id.clone(), holder: self.holder, is_last, claims }
    }

    pub fn grant(&mut self, answer: &LeaseAnswer, now: u64) {
        // After any answer the waiting events are judged again, and counted again.
        self.upcoming.clear();
        if answer.holder != self.holder {
            return;
        }
        self.link.hear(answer, now);
        let Grants::Rate(grants) = &answer.grants else { return };
        for (asked, &drawn) in self.asked.drain(..).zip(grants) {
            if let Some((member @ (tier, group), draw)) = asked {
                self.tiers[tier].1.receive(group, &draw, drawn, self.link.workers, now);
                // One that this answer leaves short asks again with its next event.
                self.wanting.remove(&member);
            }
        }
        self.is_urgent &= !self.wanting.is_empty();
    }
}
