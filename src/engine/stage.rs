//! One processor at work: it finds each event's group, has it judged, and acts on the excess.

use std::collections::VecDeque;
use std::sync::Arc;

use super::classified::{Match, Selection};
use super::decision_log::DecisionLog;
use super::inbox::Inbox;
use super::lease::{LeaseAnswer, LeaseRequest};
use super::missing_fields::MissingFieldCheck;
use super::rule::Rule;
use super::summary::Summary;
use super::{Counts, Disposition, GroupReport, Job, Label, Now, Output, ProcessorReport, QuotaStanding};
use crate::config::{Clock, OverflowAction, Processor, Scope};
use crate::event::{Batch, OwnedEvent};
use crate::limiter::{GroupId, GroupStats, Groups, Place, Ranking, Usage, Verdict};

/// How many matches past a paused one are searched for other leases to ask for.
const LOOKAHEAD: usize = 4096;

pub struct Stage {
    pub settings: Processor,
    rule: Rule,
    groups: Groups,
    pub inbox: Inbox,
    admitted: Usage,
    excess: Usage,
    /// Kept only if someone can ask for them.
    stats: Option<GroupStats>,
    pub decision_log: Option<DecisionLog>,
    summary: Option<Summary>,
    missing_fields: MissingFieldCheck,
    has_spilled: bool,
}

impl Stage {
    pub fn new(settings: &Processor, clock: Clock, ranks_groups: bool, now: Now) -> Self {
        Self {
            settings: settings.clone(),
            rule: Rule::new(settings, clock, now),
            groups: Groups::default(),
            inbox: Inbox::default(),
            admitted: Usage::default(),
            excess: Usage::default(),
            stats: ranks_groups.then(GroupStats::default),
            decision_log: None,
            summary: settings.summary.map(|interval| Summary::new(interval, now)),
            missing_fields: MissingFieldCheck::new(settings),
            has_spilled: false,
        }
    }

    /// What it admitted, and the excess.
    pub fn totals(&self) -> (Usage, Usage) {
        (self.admitted, self.excess)
    }

    /// Goes on from the totals of the stage that had this id before, so that they never fall.
    pub fn succeed(&mut self, totals: (Usage, Usage)) {
        (self.admitted, self.excess) = totals;
    }

    /// Moves to settings that the state [carries over](Rule::carries_over) to.
    pub fn change(&mut self, settings: &Processor, clock: Clock, now: Now, output: &mut VecDeque<Output>) {
        let actions = |settings: &Processor| [false, true].map(|is_spill| settings.action_for(is_spill));
        if settings.summary.is_none() || actions(settings) != actions(&self.settings) {
            self.summarise(now, output);
        }
        let earlier = std::mem::replace(
            &mut self.summary,
            settings.summary.map(|interval| Summary::new(interval, now)),
        );
        if let (Some(summary), Some(earlier)) = (&mut self.summary, earlier) {
            summary.inherit(earlier);
        }
        self.rule.change(&self.settings, settings, clock, now);
        self.groups.forget_idle_times();
        self.settings = settings.clone();
    }

    /// Has held events follow a [change](Self::change). Returns those that go on now.
    pub fn refile(
        &mut self,
        tiers_of: impl FnMut(&Arc<Batch>) -> Vec<Option<usize>>,
        now: Now,
    ) -> Vec<OwnedEvent> {
        match &mut self.rule {
            Rule::Throttle(throttle) => throttle.refile(tiers_of, now.monotonic),
            _ => Vec::new(),
        }
    }

    /// Does what the time calls for. Returns the delayed events that go on now.
    pub fn tick(&mut self, now: Now, output: &mut VecDeque<Output>) -> Vec<OwnedEvent> {
        if self.summary.as_mut().is_some_and(|summary| summary.is_due(now)) {
            self.summarise(now, output);
        }
        let is_new_day = match &mut self.rule {
            Rule::Throttle(throttle) => {
                self.inbox.unpark();
                return throttle.release(now.monotonic);
            }
            Rule::Fleet(throttle) => {
                throttle.tick(now.monotonic);
                false
            }
            Rule::Quota(quota) => quota.tick(now),
        };
        if is_new_day {
            self.inbox.unpark();
            self.summarise(now, output);
            self.groups = Groups::default();
            self.stats = self.stats.as_ref().map(|_| GroupStats::default());
        }
        Vec::new()
    }

    /// Settles the next job as far as it can, and returns that part. `index` is this stage's place.
    pub fn process_next(&mut self, index: usize, now: Now, output: &mut VecDeque<Output>) -> Option<Job> {
        loop {
            let mut job = self.inbox.pop()?;
            let classified = job.classified.clone();
            let selection = &classified.selections[index];
            if job.first == 0 {
                self.groups.prefetch(selection.matches.iter().map(|found| found.hash));
            }
            let Some(event) = self.judge_all(&mut job, selection, now.monotonic, output) else {
                if job.first + job.dispositions.len() == classified.batch.len()
                    && self.missing_fields.watch(selection)
                {
                    output.extend(self.missing_fields.warnings(&self.settings).map(Output::Warning));
                }
                return Some(job);
            };
            let processed = job.take_before(event);
            // Room in a hold goes in strict order, or small events would keep a large one out for ever.
            self.inbox.park(job, self.rule.takes_leases());
            if !processed.dispositions.is_empty() {
                return Some(processed);
            }
        }
    }

    /// Returns the event that has to wait, if one does.
    fn judge_all(
        &mut self,
        job: &mut Job,
        selection: &Selection,
        now: u64,
        output: &mut VecDeque<Output>,
    ) -> Option<usize> {
        let matches = selection.matches_from(job.first);
        for (place, found) in matches.iter().enumerate() {
            let event = found.event as usize;
            let disposition = job.dispositions.get_mut(event - job.first)?;
            if *disposition != Disposition::Pass {
                continue;
            }
            let time = job.times.get(event).copied().unwrap_or(now);
            let group = self.locate(selection.key(found), found.hash, time, output);
            let verdict = self.rule.judge(group, found, time);
            match verdict {
                Verdict::Admit => self.admitted += Usage::of_event(found.size.into()),
                Verdict::Excess => *disposition = self.overflow(group, found, &job.classified.batch, now),
                Verdict::Wait => {
                    self.look_ahead(job, selection, &matches[place + 1..], now, output);
                    return Some(event);
                }
            }
            if let Some(stats) = &mut self.stats {
                stats.count(group, found.tier, found.size.into(), verdict == Verdict::Excess, time);
            }
            if let Some(decision_log) = &mut self.decision_log {
                let (is_excess, is_spilled) = (verdict == Verdict::Excess, group == GroupId::SPILL);
                decision_log.note(found, selection.key(found), time, is_excess, is_spilled);
            }
        }
        None
    }

    fn look_ahead(
        &mut self,
        job: &Job,
        selection: &Selection,
        matches: &[Match],
        now: u64,
        output: &mut VecDeque<Output>,
    ) {
        if !self.rule.takes_leases() {
            return;
        }
        let is_live = |found: &&Match| {
            job.dispositions.get(found.event as usize - job.first) == Some(&Disposition::Pass)
        };
        for found in matches.iter().take(LOOKAHEAD).filter(is_live) {
            let group = self.locate(selection.key(found), found.hash, now, output);
            self.rule.anticipate(group, found, now);
        }
    }

    #[inline]
    fn locate(&mut self, key: &[u8], hash: u32, time: u64, output: &mut VecDeque<Output>) -> GroupId {
        self.groups.find(key, hash).unwrap_or_else(|| self.add_group(key, hash, time, output))
    }

    fn add_group(&mut self, key: &[u8], hash: u32, time: u64, output: &mut VecDeque<Output>) -> GroupId {
        let Processor { id, max_groups, .. } = &self.settings;
        let place = self.rule.make_room(&mut self.groups, *max_groups, time);
        match place {
            Place::Replacing(group) => {
                self.summary.iter_mut().for_each(|summary| summary.forget(group));
                self.stats.iter_mut().for_each(|stats| stats.forget(group));
            }
            Place::Spill if !std::mem::replace(&mut self.has_spilled, true) => {
                let effect = match self.rule {
                    Rule::Throttle(_) | Rule::Fleet(_) => "share one bucket",
                    Rule::Quota(_) => "get its too_many_buckets_action",
                };
                output.push_back(Output::Warning(format!(
                    "{id} has reached max_groups ({max_groups}), so new groups {effect}. Raise max_groups, or group by fewer values"
                )));
            }
            _ => {}
        }
        self.groups.insert(key, hash, place)
    }

    #[inline]
    fn overflow(&mut self, group: GroupId, found: &Match, batch: &Batch, now: u64) -> Disposition {
        let usage = Usage::of_event(found.size.into());
        self.excess += usage;
        if let Some(summary) = &mut self.summary {
            summary.count(group, usage);
        }
        match self.settings.action_for(group == GroupId::SPILL) {
            OverflowAction::Drop => Disposition::Dropped,
            OverflowAction::NoAction => Disposition::Pass,
            OverflowAction::OverflowRouting => Disposition::Overflowed,
            OverflowAction::Delay => match &mut self.rule {
                Rule::Throttle(throttle) => throttle.delay(group, found, batch, now),
                _ => Disposition::Pass,
            },
        }
    }

    fn summarise(&mut self, now: Now, output: &mut VecDeque<Output>) {
        let events =
            self.summary.as_mut().and_then(|summary| summary.take(&self.settings, &self.groups, now));
        output.extend(events.map(Output::Summaries));
    }

    pub fn next_wake(&self) -> Option<u64> {
        self.rule.next_wake().into_iter().chain(self.summary.as_ref().and_then(Summary::next_wake)).min()
    }

    pub fn is_holding(&self) -> bool {
        matches!(&self.rule, Rule::Throttle(throttle) if throttle.next_release().is_some())
    }

    pub fn stop_delaying(&mut self) {
        if let Rule::Throttle(throttle) = &mut self.rule {
            throttle.stop_delaying();
        }
    }

    pub fn lease_request(&mut self, scope: Scope, now: Now) -> Option<LeaseRequest> {
        (self.settings.enabled && self.settings.scope == scope)
            .then(|| self.rule.lease_request(&self.groups, now.monotonic))?
    }

    pub fn grant(&mut self, answer: &LeaseAnswer, now: Now) {
        self.rule.grant(answer, now.monotonic);
        self.inbox.unpark();
    }

    pub fn finish(&mut self, now: Now, output: &mut VecDeque<Output>) -> Option<LeaseRequest> {
        self.summarise(now, output);
        output.extend(self.missing_fields.warnings(&self.settings).map(Output::Warning));
        self.rule.closing_request(&self.groups, now.monotonic)
    }

    pub fn report(&self) -> ProcessorReport {
        ProcessorReport {
            id: self.settings.id.clone(),
            matched: self.admitted.events + self.excess.events,
            counts: Counts::new(self.admitted, self.excess),
            group_count: self.groups.len(),
            overflow_action: self.settings.overflow_action,
        }
    }

    pub fn top_groups(&self, ranking: Ranking, count: usize, now: u64) -> Vec<GroupReport> {
        let Some(stats) = &self.stats else { return Vec::new() };
        let report = |group| {
            let group_counts = stats.get(group);
            let (remaining, quota) = match &self.rule {
                Rule::Throttle(throttle) => {
                    (throttle.remaining(group, group_counts.tier as usize, now), None)
                }
                Rule::Fleet(throttle) => (throttle.remaining(group, group_counts.tier as usize, now), None),
                Rule::Quota(_) if group == GroupId::SPILL => (0, None),
                Rule::Quota(quota) => {
                    let (meter, limit) = quota.standing(group, group_counts.tier as usize);
                    (
                        meter.remaining(limit),
                        Some(QuotaStanding { used: meter.used()[limit.enforce], limit: limit.limit }),
                    )
                }
            };
            let label = Label::new(&self.settings, &self.groups, group);
            let key = if group == GroupId::SPILL { &[] } else { self.groups.key(group) };
            GroupReport {
                unique_name: label.unique_name(key),
                group: label,
                counts: Counts::new(group_counts.admitted, group_counts.excess),
                remaining,
                quota,
            }
        };
        stats.top(ranking, count).into_iter().map(report).collect()
    }
}
