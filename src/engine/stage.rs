//! One processor at work: it finds each event's group, has it judged, and acts on the excess.

use std::collections::VecDeque;

use serde::Serialize;

use super::lease::{LeaseAnswer, LeaseRequest};
use super::quota::Quota;
use super::sifted::{Match, Selection};
use super::summary::Summary;
use super::throttle::Throttle;
use super::typo_watch::TypoWatch;
use super::{Fate, Job, Now, Output};
use crate::config::{Clock, OverflowAction, Processor, ProcessorKind};
use crate::event::{Batch, OwnedEvent};
use crate::limit::{GroupId, Groups, Place, Usage, Verdict};

/// How many matches past a paused one are searched for other leases to ask for.
const LOOKAHEAD: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ProcessorReport {
    pub id: String,
    pub matched: u64,
    pub admitted: u64,
    pub excess: u64,
    pub admitted_bytes: u64,
    pub excess_bytes: u64,
}

enum Rule {
    Throttle(Throttle),
    Quota(Quota),
}

pub struct Stage {
    settings: Processor,
    rule: Rule,
    groups: Groups,
    inbox: VecDeque<Job>,
    admitted: Usage,
    excess: Usage,
    summary: Option<Summary>,
    typo_watch: TypoWatch,
    has_spilled: bool,
}

impl Stage {
    pub fn new(settings: &Processor, clock: Clock, now: Now) -> Self {
        Self {
            settings: settings.clone(),
            rule: match &settings.kind {
                ProcessorKind::Throttle(throttle) => {
                    Rule::Throttle(Throttle::new(throttle, settings.overflow_action, clock))
                }
                ProcessorKind::Quota(quota) => Rule::Quota(Quota::new(quota, now.wall)),
            },
            groups: Groups::default(),
            inbox: VecDeque::new(),
            admitted: Usage::default(),
            excess: Usage::default(),
            summary: settings.summary.map(|interval| Summary::new(interval, now)),
            typo_watch: TypoWatch::new(settings),
            has_spilled: false,
        }
    }

    pub fn enqueue(&mut self, job: Job) {
        self.inbox.push_back(job);
    }

    /// Does what the time calls for. Returns the delayed events that go on now.
    pub fn tick(&mut self, now: Now, output: &mut VecDeque<Output>) -> Vec<OwnedEvent> {
        if self.summary.as_mut().is_some_and(|summary| summary.is_due(now)) {
            self.summarise(now, output);
        }
        match (&mut self.rule, &self.settings.kind) {
            (Rule::Throttle(throttle), _) => return throttle.release(now.monotonic),
            (Rule::Quota(quota), ProcessorKind::Quota(settings)) if quota.is_past_midnight(now.wall) => {
                *quota = Quota::new(settings, now.wall);
                self.summarise(now, output);
                self.groups = Groups::default();
            }
            _ => {}
        }
        Vec::new()
    }

    /// Settles the next job as far as it can, and returns that part. `index` is this stage's place.
    pub fn settle_next(&mut self, index: usize, now: Now, output: &mut VecDeque<Output>) -> Option<Job> {
        let mut job = self.inbox.pop_front()?;
        let sifted = job.sifted.clone();
        let selection = &sifted.selections[index];
        let paused_at = self.settle(&mut job, selection, now.monotonic, output);
        let Some(event) = paused_at else {
            if job.first + job.fates.len() == sifted.batch.len() && self.typo_watch.watch(selection) {
                output.extend(self.typo_watch.warnings(&self.settings).map(Output::Warning));
            }
            return Some(job);
        };
        let settled = job.take_before(event);
        self.inbox.push_front(job);
        Some(settled).filter(|settled| !settled.fates.is_empty())
    }

    /// Returns the event that has to wait, if one does.
    fn settle(
        &mut self,
        job: &mut Job,
        selection: &Selection,
        now: u64,
        output: &mut VecDeque<Output>,
    ) -> Option<usize> {
        let matches = selection.matches_from(job.first);
        for (place, found) in matches.iter().enumerate() {
            let event = found.event as usize;
            let fate = job.fates.get_mut(event - job.first)?;
            if *fate != Fate::Onward {
                continue;
            }
            let time = job.times.get(event).copied().unwrap_or(now);
            let group = self.locate(selection.key(found), found.hash, time, output);
            let verdict = match &mut self.rule {
                Rule::Throttle(throttle) => throttle.judge(group, found, time),
                Rule::Quota(quota) => quota.judge(group, found),
            };
            match verdict {
                Verdict::Admit => self.admitted += Usage::of_event(found.size.into()),
                Verdict::Excess => *fate = self.overflow(group, found, &job.sifted.batch, now),
                Verdict::Wait => {
                    self.look_ahead(job, selection, &matches[place + 1..], output);
                    return Some(event);
                }
            }
        }
        None
    }

    fn look_ahead(
        &mut self,
        job: &Job,
        selection: &Selection,
        matches: &[Match],
        output: &mut VecDeque<Output>,
    ) {
        if matches!(self.rule, Rule::Throttle(_)) {
            return;
        }
        let is_live = |found: &&Match| job.fates.get(found.event as usize - job.first) == Some(&Fate::Onward);
        for found in matches.iter().take(LOOKAHEAD).filter(is_live) {
            let group = self.locate(selection.key(found), found.hash, 0, output);
            if let Rule::Quota(quota) = &mut self.rule {
                quota.anticipate(group, found);
            }
        }
    }

    #[inline]
    fn locate(&mut self, key: &[u8], hash: u32, time: u64, output: &mut VecDeque<Output>) -> GroupId {
        self.groups.find(key, hash).unwrap_or_else(|| self.add_group(key, hash, time, output))
    }

    fn add_group(&mut self, key: &[u8], hash: u32, time: u64, output: &mut VecDeque<Output>) -> GroupId {
        let Processor { id, max_groups, .. } = &self.settings;
        let place = match &mut self.rule {
            Rule::Throttle(throttle) => throttle.make_room(&mut self.groups, *max_groups, time),
            Rule::Quota(_) if self.groups.len() < *max_groups => Place::Fresh,
            Rule::Quota(_) => Place::Spill,
        };
        match place {
            Place::Replacing(group) => self.summary.iter_mut().for_each(|summary| summary.forget(group)),
            Place::Spill if !std::mem::replace(&mut self.has_spilled, true) => {
                let effect = match self.rule {
                    Rule::Throttle(_) => "share one bucket",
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
    fn overflow(&mut self, group: GroupId, found: &Match, batch: &Batch, now: u64) -> Fate {
        let usage = Usage::of_event(found.size.into());
        self.excess += usage;
        if let Some(summary) = &mut self.summary {
            summary.count(group, usage);
        }
        match self.settings.action_for(group == GroupId::SPILL) {
            OverflowAction::Drop => Fate::Dropped,
            OverflowAction::NoAction => Fate::Onward,
            OverflowAction::OverflowRouting => Fate::Overflowed,
            OverflowAction::Delay => match &mut self.rule {
                Rule::Throttle(throttle) => throttle.delay(group, found, batch, now),
                Rule::Quota(_) => Fate::Onward,
            },
        }
    }

    fn summarise(&mut self, now: Now, output: &mut VecDeque<Output>) {
        let events =
            self.summary.as_mut().and_then(|summary| summary.take(&self.settings, &self.groups, now));
        output.extend(events.map(Output::Summaries));
    }

    pub fn next_wake(&self) -> Option<u64> {
        self.next_release().into_iter().chain(self.summary.as_ref().and_then(Summary::next_wake)).min()
    }

    fn next_release(&self) -> Option<u64> {
        match &self.rule {
            Rule::Throttle(throttle) => throttle.next_release(),
            Rule::Quota(_) => None,
        }
    }

    #[cfg(test)]
    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn is_paused(&self) -> bool {
        !self.inbox.is_empty()
    }

    pub fn is_holding(&self) -> bool {
        self.next_release().is_some()
    }

    pub fn stop_delaying(&mut self) {
        if let Rule::Throttle(throttle) = &mut self.rule {
            throttle.stop_delaying();
        }
    }

    pub fn lease_request(&mut self) -> Option<LeaseRequest> {
        match &mut self.rule {
            Rule::Quota(quota) => quota.renewals(&self.groups).map(LeaseRequest::Quota),
            Rule::Throttle(_) => None,
        }
    }

    pub fn grant(&mut self, answer: &LeaseAnswer) {
        if let (Rule::Quota(quota), LeaseAnswer::Quota(shares)) = (&mut self.rule, answer) {
            quota.grant(shares);
        }
    }

    pub fn finish(&mut self, now: Now, output: &mut VecDeque<Output>) -> Option<LeaseRequest> {
        self.summarise(now, output);
        output.extend(self.typo_watch.warnings(&self.settings).map(Output::Warning));
        match &mut self.rule {
            Rule::Quota(quota) => quota.closing_claims(&self.groups).map(LeaseRequest::Quota),
            Rule::Throttle(_) => None,
        }
    }

    pub fn report(&self) -> ProcessorReport {
        ProcessorReport {
            id: self.settings.id.clone(),
            matched: self.admitted.events + self.excess.events,
            admitted: self.admitted.events,
            excess: self.excess.events,
            admitted_bytes: self.admitted.bytes,
            excess_bytes: self.excess.bytes,
        }
    }
}
