//! A quota: a meter for each partition, which spends what it has leased from the disk or from Redis.

mod leasing;
mod outage_budget;
mod period_clock;
mod reservations;
mod sharing;
mod usage_rate;
mod warnings;

use hashbrown::HashMap;
use jiff::Timestamp;
use outage_budget::OutageBudget;
use period_clock::PeriodClock;
use usage_rate::UsageRates;
use warnings::Warnings;

use super::limit::{self, GroupLimit};
use super::{Context, Leasing, Pause, Processor};
use crate::config::{Clock, ProcessorConfig, QuotaConfig, Scope};
use crate::engine::Summaries;
use crate::engine::classified::{Match, Selection};
use crate::engine::{Forecast, Job, Now, QuotaUsage, unique_id};
use crate::limiter::{GroupId, GroupTable, PerGroup, QuotaLimit, QuotaMeter, Urgency, Verdict};

pub struct Quota {
    name: String,
    /// The quota's own limit, then each override's. `None` is unlimited.
    tiers: Vec<Option<QuotaLimit>>,
    clock: PeriodClock,
    holder: u64,
    /// Each partition's meter, and the limit that last applied to it.
    meters: PerGroup<(QuotaMeter, Option<QuotaLimit>)>,
    /// The meters that the next request renews.
    to_request: HashMap<GroupId, Demand>,
    is_urgent: bool,
    /// The meters of the request that is under way.
    requested: Vec<GroupId>,
    /// Present if a fleet shares the quota.
    fleet: Option<OutageBudget>,
    rates: UsageRates,
    warnings: Warnings,
}

struct Demand {
    /// The cost of the event that is waiting for the lease.
    needed: u64,
    is_urgent: bool,
}

impl Quota {
    pub fn new(settings: &QuotaConfig, scope: Scope, now: Now) -> Self {
        let mut warnings = Warnings::default();
        warnings.set_percents(&settings.warn_at);
        Self {
            name: settings.name.clone(),
            tiers: tiers(settings),
            clock: PeriodClock::new(settings.calendar(), now),
            holder: unique_id(),
            meters: PerGroup::default(),
            to_request: HashMap::new(),
            is_urgent: false,
            requested: Vec::new(),
            fleet: (scope == Scope::Fleet).then(|| OutageBudget::new(now.monotonic)),
            rates: UsageRates::new(settings.period),
            warnings,
        }
    }

    /// `None` if the partition's budget lasts until the period ends.
    fn runs_out_at(&self, group: GroupId, now: Now) -> Option<Timestamp> {
        let (meter, limit) = self.meters.get(group);
        // A limit of 0 mutes a partition, which must not hide when the others run out.
        let limit = limit.filter(|limit| limit.limit > 0)?;
        let left = self.rates.time_left(
            group,
            meter.used(),
            limit.enforce,
            meter.remaining(limit),
            now.monotonic,
        )?;
        now.wall.checked_add(left).ok().filter(|&time| time < self.clock.end)
    }
}

impl Processor for Quota {
    fn process(&mut self, job: &mut Job, selection: &Selection, cx: &mut Context) -> Option<Pause> {
        limit::apply(self, job, selection, cx)
    }

    fn remaining(&self, group: GroupId, tier: usize, _: u64) -> (u64, Option<QuotaUsage>) {
        let limit = self.tiers.get(tier).unwrap_or(&self.tiers[0]).filter(|_| group != GroupId::CATCH_ALL);
        let ((meter, _), Some(limit)) = (self.meters.get(group), limit) else { return (0, None) };
        (meter.remaining(limit), Some(QuotaUsage { used: meter.used()[limit.enforce], limit: limit.limit }))
    }

    fn forecast(&self, groups: &mut dyn Iterator<Item = GroupId>, now: Now) -> Option<Forecast> {
        let first = groups.filter_map(|group| self.runs_out_at(group, now)).min();
        Some(Forecast { runs_out_at: first, period_ends_at: self.clock.end })
    }

    fn can_keep_state(&self, config: &ProcessorConfig) -> bool {
        config
            .quota()
            .is_some_and(|quota| quota.name == self.name && quota.period == self.clock.calendar.period)
    }

    fn reconfigure(&mut self, _: &ProcessorConfig, new: &ProcessorConfig, _: Clock, _: Now) {
        let Some(settings) = new.quota() else { return };
        self.tiers = tiers(settings);
        self.clock.set_calendar(settings.calendar());
        self.warnings.set_percents(&settings.warn_at);
        self.fleet.iter_mut().for_each(OutageBudget::reset);
    }

    fn tick(&mut self, now: Now) -> bool {
        self.fleet.iter_mut().for_each(|fleet| fleet.link.tick(now.monotonic));
        let before = self.clock.current.by_clock;
        let is_new_period = self.clock.tick(now, self.fleet.is_some());
        // The disk store tracks the period in the same way, so it must see every change.
        self.is_urgent |= self.clock.current.by_clock != before;
        if is_new_period {
            (self.holder, self.rates) = (unique_id(), UsageRates::new(self.clock.calendar.period));
            (self.meters, self.to_request) = Default::default();
            self.warnings.start_period();
            self.fleet.iter_mut().for_each(OutageBudget::start_period);
        }
        self.rates.tick(now.monotonic, |group| self.meters.get(group).0.used());
        is_new_period
    }

    fn next_wake(&self) -> Option<u64> {
        self.fleet.iter().map(|fleet| fleet.link.next_wake()).chain([self.clock.next_wake()]).min()
    }

    fn take_events(&mut self, config: &ProcessorConfig, groups: &GroupTable, now: Now) -> Option<Summaries> {
        self.warnings.take_events(config, groups, now)
    }

    fn as_leasing(&mut self) -> Option<&mut dyn Leasing> {
        Some(self)
    }
}

impl GroupLimit for Quota {
    const TAKES_LEASES: bool = true;
    const PAST_MAX_GROUPS: &str = "get its too_many_buckets_action";

    #[inline]
    fn judge(&mut self, group: GroupId, found: &Match, _: u64) -> Verdict {
        let Some(limit) = self.tiers[found.tier as usize] else { return Verdict::Admit };
        if group == GroupId::CATCH_ALL {
            return Verdict::Excess;
        }
        let ((meter, last_limit), size) = (self.meters.get_mut(group), found.size.into());
        *last_limit = Some(limit);
        if let Some(verdict) = self.fleet.as_mut().and_then(|fleet| fleet.judge(group, meter, limit, size)) {
            self.warnings.observe(group, meter, limit);
            return verdict;
        }
        let (verdict, urgency) = meter.spend(limit, size);
        self.warnings.observe(group, meter, limit);
        if urgency != Urgency::None {
            self.is_urgent |= urgency == Urgency::Now;
            let needed = if verdict == Verdict::Wait { limit.enforce.cost(size) } else { 0 };
            self.to_request.insert(group, Demand { needed, is_urgent: urgency == Urgency::Now });
        }
        verdict
    }

    fn anticipate(&mut self, group: GroupId, found: &Match, _: u64) {
        let Some(limit) = self.tiers[found.tier as usize] else { return };
        let (meter, last_limit) = self.meters.get_mut(group);
        if group != GroupId::CATCH_ALL && meter.peek(limit, found.size.into()) == Verdict::Wait {
            last_limit.get_or_insert(limit);
            self.fleet.iter_mut().for_each(|fleet| _ = fleet.peek(group, meter, limit, found.size.into()));
            self.to_request
                .entry(group)
                .or_insert(Demand { needed: limit.enforce.cost(found.size.into()), is_urgent: false });
        }
    }
}

fn tiers(settings: &QuotaConfig) -> Vec<Option<QuotaLimit>> {
    [Some(settings.limit)].into_iter().chain(settings.overrides.iter().map(|each| each.limit)).collect()
}
