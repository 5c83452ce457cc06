//! A processor's groups, and all that is counted about them: totals, rankings, summaries and decisions.

mod annotator;
mod decision_log;
mod drop_counter;
mod label;
mod pending_counts;
mod query;
mod recorder;
mod samples;
mod summaries;
mod summary;
mod tracking;

use annotator::Annotator;
pub use decision_log::{Decision, DecisionLog};
use drop_counter::DropCounter;
pub use label::Label;
pub use query::{GroupValue, Unnameable, query_for_key, query_for_values};
pub use recorder::GroupHistory;
use recorder::Recorder;
pub use summaries::{GroupFields, Summaries};
use summary::Summary;
pub use tracking::Tracking;

use super::classified::Match;
use super::{CurrentLimit, Now, Output};
use crate::config::ProcessorConfig;
use crate::fixed_limits::TOP_GROUPS;
use crate::limiter::{ExcludedGroups, GroupId, GroupStats, GroupTable, Usage};

pub struct GroupTracker {
    pub groups: GroupTable,
    pub admitted: Usage,
    pub excess: Usage,
    /// Kept only if the API can ask for the top groups.
    pub stats: Option<GroupStats>,
    /// The same.
    pub excluded: ExcludedGroups,
    /// Kept only with an API.
    pub recorder: Option<Box<Recorder>>,
    /// Kept only for `simulate`.
    pub decision_log: Option<DecisionLog>,
    /// Whether a group has ever found no room under `max_groups`.
    pub has_reached_max_groups: bool,
    /// Kept only with `count_field`.
    pub drop_counter: Option<DropCounter>,
    /// Kept only with `annotate` or `--mark`.
    pub annotator: Option<Annotator>,
    summary: Option<Summary>,
}

impl GroupTracker {
    pub fn new(config: &ProcessorConfig, tracking: Tracking, now: Now) -> Self {
        Self {
            groups: GroupTable::default(),
            admitted: Usage::default(),
            excess: Usage::default(),
            stats: tracking.ranks_groups().then(GroupStats::default),
            recorder: (tracking >= Tracking::History)
                .then(|| Recorder::new(tracking == Tracking::Samples).into()),
            excluded: ExcludedGroups::default(),
            decision_log: None,
            has_reached_max_groups: false,
            drop_counter: DropCounter::new(config),
            annotator: Annotator::new(config),
            summary: config.summary.map(|interval| Summary::new(interval, now)),
        }
    }

    #[inline(always)]
    pub fn count(&mut self, group: GroupId, found: &Match, key: &[u8], time: u64, is_excess: bool) {
        let usage = Usage::of_event(found.size.into());
        if is_excess {
            self.excess += usage;
            self.summary.iter_mut().for_each(|summary| summary.count(group, usage));
            self.summary.iter_mut().for_each(|summary| summary.note_tier(group, found.tier));
        } else {
            self.admitted += usage;
        }
        if let Some(stats) = &mut self.stats {
            stats.count(group, found.tier, usage.bytes, is_excess, time);
            if is_excess && let Some(recorder) = &mut self.recorder {
                recorder.note_excess(group, found);
            }
        }
        if let Some(decision_log) = &mut self.decision_log {
            decision_log.push(found, key, time, is_excess, group == GroupId::CATCH_ALL);
        }
    }

    /// Must be called before the events of `now` are counted.
    pub fn tick(&mut self, now: Now) {
        if let (Some(recorder), Some(stats)) = (&mut self.recorder, &mut self.stats) {
            recorder.tick(&self.groups, stats, now.wall);
        }
    }

    /// Every group or, if there are many, only the busiest lately, so that a report takes a bounded time. A
    /// group may come twice.
    pub fn notable_groups(&self) -> Box<dyn Iterator<Item = GroupId> + '_> {
        match &self.stats {
            Some(stats) if self.groups.len() > 10 * TOP_GROUPS => Box::new(stats.candidates()),
            _ => Box::new(self.groups.ids()),
        }
    }

    /// Clears a group's counts, because its id is about to be reused.
    pub fn forget(&mut self, group: GroupId) {
        self.summary.iter_mut().for_each(|summary| summary.forget(group));
        self.stats.iter_mut().for_each(|stats| stats.forget(group));
    }

    /// Forgets every group, and keeps the totals.
    pub fn clear(&mut self) {
        (self.groups, self.excluded) = Default::default();
        self.stats.iter_mut().for_each(GroupStats::clear);
    }

    /// Returns the [uncounted drops](Self::uncounted_drops) if it stops counting.
    pub fn reconfigure(&mut self, config: &ProcessorConfig, now: Now) -> Option<Output> {
        let earlier = self.summary.take();
        self.summary = config.summary.map(|interval| Summary::new(interval, now));
        self.summary.iter_mut().zip(earlier).for_each(|(summary, earlier)| summary.inherit(earlier));
        self.groups.forget_idle_times();
        self.annotator = Annotator::new(config);
        let earlier = std::mem::replace(&mut self.drop_counter, DropCounter::new(config))?;
        let Some(counter) = &mut self.drop_counter else { return earlier.remainder() };
        counter.inherit(earlier);
        None
    }

    /// For a processor that ends: says how many dropped events no count includes.
    pub fn uncounted_drops(&self) -> Option<Output> {
        self.drop_counter.as_ref()?.remainder()
    }

    /// Whether a summary's interval has ended since the last call.
    pub fn is_summary_due(&mut self, now: Now) -> bool {
        self.summary.as_mut().is_some_and(|summary| summary.is_due(now))
    }

    pub fn next_summary(&self) -> Option<u64> {
        self.summary.as_ref()?.next_wake()
    }

    /// The summary events for all excess since the last call.
    pub fn summarise(
        &mut self,
        config: &ProcessorConfig,
        now: Now,
        limit_of: impl Fn(GroupId, usize) -> Option<CurrentLimit>,
    ) -> Option<Output> {
        self.summary.as_mut()?.take(config, &self.groups, now, limit_of).map(Output::Summaries)
    }
}
