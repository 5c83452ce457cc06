//! A quota's state: today's meters, and which of them need the store.

use hashbrown::HashMap;
use jiff::Timestamp;

use super::Now;
use super::classified::Match;
use super::fleet::OutageBudget;
use super::lease::{Claims, Grants, LeaseAnswer, LeaseRequest, new_holder};
use crate::config::{self, QuotaOverride, Scope};
use crate::event::Path;
use crate::limiter::{Claim, DailyLimit, Day, GroupId, Groups, Meter, PerGroup, Urgency, Verdict};

pub struct Quota {
    name: String,
    /// The quota's own limit, then each override's.
    tiers: Vec<DailyLimit>,
    day: Day,
    holder: u64,
    /// With the limit that the partition last came under.
    meters: PerGroup<(Meter, Option<DailyLimit>)>,
    /// The meters that the next request speaks for.
    wanting: HashMap<GroupId, Want>,
    is_urgent: bool,
    /// The meters of the request that is under way.
    asked: Vec<GroupId>,
    /// Present if a fleet shares the quota.
    fleet: Option<OutageBudget>,
}

struct Want {
    /// What an event that waits needs.
    needed: u64,
    is_urgent: bool,
}

impl Quota {
    pub fn new(settings: &config::Quota, scope: Scope, now: Now) -> Self {
        Self {
            name: settings.name.clone(),
            tiers: tiers(settings),
            day: Day::new(day_of(now.wall)),
            holder: new_holder(),
            meters: PerGroup::default(),
            wanting: HashMap::new(),
            is_urgent: false,
            asked: Vec::new(),
            fleet: (scope == Scope::Fleet).then(|| OutageBudget::new(now.monotonic)),
        }
    }

    pub fn set_limits(&mut self, settings: &config::Quota) {
        self.tiers = tiers(settings);
        self.fleet.iter_mut().for_each(OutageBudget::reset);
    }

    /// Starts afresh if midnight has passed, and returns whether it had.
    pub fn tick(&mut self, now: Now) -> bool {
        self.fleet.iter_mut().for_each(|fleet| fleet.link.tick(now.monotonic));
        let today = day_of(now.wall);
        // The disk keeps the day by the same rule, so it has to see what the clock does.
        self.is_urgent |= today != self.day.by_clock;
        // After a clock that was far ahead, a fleet's worker goes back to today, where the others count.
        let rejoins_fleet = self.fleet.is_some() && self.day.is_far_ahead_of(today);
        let is_new_day = self.day.follow(today) || rejoins_fleet;
        if is_new_day {
            (self.day, self.holder) = (Day::new(today), new_holder());
            (self.meters, self.wanting) = Default::default();
            self.fleet.iter_mut().for_each(OutageBudget::reset);
        }
        is_new_day
    }

    pub fn next_wake(&self) -> Option<u64> {
        self.fleet.as_ref().map(|fleet| fleet.link.next_wake())
    }

    fn workers(&self) -> Option<u64> {
        self.fleet.as_ref().map(|fleet| fleet.link.workers)
    }

    /// The partition's meter, and the limit of this tier.
    pub fn standing(&self, group: GroupId, tier: usize) -> (Meter, DailyLimit) {
        (self.meters.get(group).0, *self.tiers.get(tier).unwrap_or(&self.tiers[0]))
    }

    #[inline]
    pub fn judge(&mut self, group: GroupId, found: &Match) -> Verdict {
        if group == GroupId::SPILL {
            return Verdict::Excess;
        }
        let (limit, size, workers) = (self.tiers[found.tier as usize], found.size.into(), self.workers());
        let (meter, last_limit) = self.meters.get_mut(group);
        *last_limit = Some(limit);
        if let Some(verdict) = self.fleet.as_mut().and_then(|fleet| fleet.judge(group, meter, limit, size)) {
            return verdict;
        }
        let (verdict, urgency) = meter.spend(limit, size, workers);
        if urgency != Urgency::None {
            self.is_urgent |= urgency == Urgency::Now;
            let needed = if verdict == Verdict::Wait { limit.enforce.cost(size) } else { 0 };
            self.wanting.insert(group, Want { needed, is_urgent: urgency == Urgency::Now });
        }
        verdict
    }

    /// Notes that an event further on will need a lease, so that the requests go out together.
    pub fn anticipate(&mut self, group: GroupId, found: &Match) {
        let limit = self.tiers[found.tier as usize];
        let (meter, last_limit) = self.meters.get_mut(group);
        if group != GroupId::SPILL && meter.peek(limit, found.size.into()) == Verdict::Wait {
            last_limit.get_or_insert(limit);
            self.wanting
                .entry(group)
                .or_insert(Want { needed: limit.enforce.cost(found.size.into()), is_urgent: false });
        }
    }

    pub fn renewals(&mut self, groups: &Groups) -> Option<LeaseRequest> {
        let reports = self.fleet.as_mut().and_then(|fleet| fleet.reports(groups));
        if !std::mem::take(&mut self.is_urgent) && reports.is_none() {
            return None;
        }
        if self.fleet.as_ref().is_some_and(|fleet| !fleet.link.is_answered()) {
            return Some(self.request(groups, [], |_, meter, limit| meter.report(limit)));
        }
        let (wanting, workers) = (std::mem::take(&mut self.wanting), self.workers());
        let reports = reports.into_iter().flatten().filter(|group| !wanting.contains_key(group));
        let claim = |group, meter: Meter, limit| match wanting.get(&group) {
            Some(want) => meter.renewal(limit, want.needed, workers),
            None => meter.report(limit),
        };
        Some(self.request(groups, wanting.keys().copied().chain(reports), claim))
    }

    /// Gives back what was leased and not spent.
    pub fn closing_request(&mut self, groups: &Groups) -> Option<LeaseRequest> {
        let request = self.request(groups, groups.ids(), |_, meter, limit| meter.closing(limit));
        (self.fleet.is_some() || !self.asked.is_empty()).then_some(LeaseRequest { is_last: true, ..request })
    }

    pub fn grant(&mut self, answer: &LeaseAnswer, now: u64) {
        if answer.holder != self.holder {
            return;
        }
        self.fleet.iter_mut().for_each(|fleet| fleet.hear(answer, now));
        let Grants::Quota { day, shares, .. } = &answer.grants else { return };
        self.day.number = self.day.number.max(*day);
        for (group, &share) in self.asked.drain(..).zip(shares) {
            let (meter, Some(limit)) = self.meters.get_mut(group) else { continue };
            self.fleet.iter_mut().for_each(|fleet| _ = fleet.fix(group, meter, *limit));
            // A meter that this answer leaves short asks again with its next event.
            if !meter.receive(share, *limit) {
                self.wanting.remove(&group);
            }
        }
        self.is_urgent = self.wanting.values().any(|want| want.is_urgent);
    }

    fn request(
        &mut self,
        groups: &Groups,
        members: impl IntoIterator<Item = GroupId>,
        claim: impl Fn(GroupId, Meter, DailyLimit) -> Claim,
    ) -> LeaseRequest {
        let claim_of = |group| {
            let (meter, limit) = self.meters.get(group);
            Some((group, (groups.key(group).to_vec(), claim(group, meter, limit?))))
        };
        let claims;
        (self.asked, claims) = members.into_iter().filter_map(claim_of).unzip();
        // Redis keeps each day under a key of its own. The disk keeps one day, and follows the clock itself.
        let (scope, day) = match self.fleet {
            Some(_) => (Scope::Fleet, self.day.number),
            None => (Scope::Worker, self.day.by_clock),
        };
        LeaseRequest {
            scope,
            name: self.name.clone(),
            holder: self.holder,
            is_last: false,
            claims: Claims::Quota { day, claims },
        }
    }
}

/// An override on partition fields alone is a limit for whole partitions, whose usage it takes
/// over. One on other fields picks out part of a partition, which then needs an account of its own.
pub fn account_suffix(rule: &QuotaOverride, partition_fields: &[Path]) -> Option<String> {
    let others = rule.fields.iter().filter(|(path, _)| !partition_fields.contains(path));
    let mut conditions: Vec<String> = others.map(|(path, value)| format!("{path}={value}")).collect();
    conditions.sort();
    (!conditions.is_empty()).then(|| conditions.join(" "))
}

fn tiers(settings: &config::Quota) -> Vec<DailyLimit> {
    [settings.limit].into_iter().chain(settings.overrides.iter().map(|rule| rule.limit)).collect()
}

fn day_of(wall: Timestamp) -> u64 {
    u64::try_from(wall.as_second()).unwrap_or(0) / (24 * 60 * 60)
}
