//! A quota's state: today's meters, and which of them need the store.

use hashbrown::HashMap;
use jiff::Timestamp;

use super::lease::{QuotaClaims, QuotaShares, new_holder};
use super::sifted::Match;
use crate::config::{self, QuotaOverride};
use crate::event::Path;
use crate::limit::{Claim, DailyLimit, GroupId, Groups, Meter, PerGroup, Urgency, Verdict};

pub struct Quota {
    name: String,
    /// The quota's own limit, then each override's.
    tiers: Vec<DailyLimit>,
    day: u64,
    holder: u64,
    /// With the limit that the partition last came under.
    meters: PerGroup<(Meter, Option<DailyLimit>)>,
    /// The meters that the next request speaks for.
    wanting: HashMap<GroupId, Want>,
    is_urgent: bool,
    /// The meters of the request that is under way.
    asked: Vec<GroupId>,
}

struct Want {
    /// What an event that waits needs.
    needed: u64,
    is_urgent: bool,
}

impl Quota {
    pub fn new(settings: &config::Quota, wall: Timestamp) -> Self {
        Self {
            name: settings.name.clone(),
            tiers: tiers(settings),
            day: day_of(wall),
            holder: new_holder(),
            meters: PerGroup::default(),
            wanting: HashMap::new(),
            is_urgent: false,
            asked: Vec::new(),
        }
    }

    pub fn set_limits(&mut self, settings: &config::Quota) {
        self.tiers = tiers(settings);
    }

    /// Starts afresh if midnight has passed, and returns whether it had.
    pub fn turn_day(&mut self, wall: Timestamp) -> bool {
        let is_new_day = day_of(wall) > self.day;
        if is_new_day {
            (self.day, self.holder) = (day_of(wall), new_holder());
            (self.meters, self.wanting) = Default::default();
        }
        is_new_day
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
        let limit = self.tiers[found.tier as usize];
        let (meter, last_limit) = self.meters.get_mut(group);
        *last_limit = Some(limit);
        let (verdict, urgency) = meter.spend(limit, found.size.into());
        if urgency != Urgency::None {
            self.is_urgent |= urgency == Urgency::Now;
            let needed = if verdict == Verdict::Wait { limit.enforce.cost(found.size.into()) } else { 0 };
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

    pub fn renewals(&mut self, groups: &Groups) -> Option<QuotaClaims> {
        if !std::mem::take(&mut self.is_urgent) {
            return None;
        }
        let wanting = std::mem::take(&mut self.wanting);
        self.claims(groups, wanting.keys().copied(), |group, meter, limit| {
            meter.renewal(limit, wanting[&group].needed)
        })
    }

    pub fn closing_claims(&mut self, groups: &Groups) -> Option<QuotaClaims> {
        self.claims(groups, groups.ids(), |_, meter, limit| meter.closing(limit))
    }

    pub fn grant(&mut self, answer: &QuotaShares) {
        if answer.holder == self.holder {
            self.day = self.day.max(answer.day);
            for (group, &share) in self.asked.drain(..).zip(&answer.shares) {
                // A meter that this answer leaves short asks again with its next event.
                if !self.meters.get_mut(group).0.receive(share) {
                    self.wanting.remove(&group);
                }
            }
            self.is_urgent = self.wanting.values().any(|want| want.is_urgent);
        }
    }

    fn claims(
        &mut self,
        groups: &Groups,
        members: impl Iterator<Item = GroupId>,
        claim: impl Fn(GroupId, Meter, DailyLimit) -> Claim,
    ) -> Option<QuotaClaims> {
        let claim_of = |group| {
            let (meter, limit) = self.meters.get(group);
            Some((group, (groups.key(group).to_vec(), claim(group, meter, limit?))))
        };
        let claims: Vec<_>;
        (self.asked, claims) = members.filter_map(claim_of).unzip();
        (!claims.is_empty()).then(|| QuotaClaims {
            name: self.name.clone(),
            holder: self.holder,
            day: self.day,
            claims,
        })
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
