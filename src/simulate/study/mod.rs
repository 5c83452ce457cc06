//! What a replay learns about one processor and its groups, in memory that the input's length does not set.

mod profile;
mod series;
mod threshold_search;

use std::cmp::Reverse;
use std::time::Duration;

use hashbrown::HashMap;
use indicatif::HumanCount;
pub use profile::Profile;
use profile::Windows;
pub use series::{Bin, Series};
pub use threshold_search::Suggestion;
use threshold_search::ThresholdSearch;

use crate::config::Processor;
use crate::engine::{Counts, Decision, Label};
use crate::fixed_limits::{CHARTED_GROUPS, SIMULATED_GROUPS};
use crate::limiter::{GroupId, Groups, PerGroup, Place};

pub struct Study {
    pub settings: Processor,
    /// What peaks are counted in: the throttle's window, or a quota's day.
    pub window: Duration,
    pub whole: Record,
    pub profile: Profile,
    /// Apart from the engine's, which forgets groups and starts a quota's afresh each day.
    groups: Groups,
    records: PerGroup<Record>,
    /// Every group that ranks above `floor` has one.
    profiles: HashMap<GroupId, Profile>,
    floor: Rank,
    /// For a throttle that has no limit yet.
    search: Option<ThresholdSearch>,
    has_overflowed: bool,
    /// Events more than a window older than their group's newest.
    late: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Record {
    pub counts: Counts,
    pub windows: Windows,
    /// On the engine's timeline.
    latest: u64,
}

/// Excess, then admitted events. It never falls.
type Rank = (u64, u64);

impl Record {
    fn rank(&self) -> Rank {
        (self.counts.excess, self.counts.admitted)
    }

    pub fn events(&self) -> u64 {
        self.counts.admitted + self.counts.excess
    }

    #[inline]
    fn count(&mut self, decision: Decision) {
        let Counts { admitted, excess, admitted_bytes, excess_bytes } = &mut self.counts;
        let (events, bytes) =
            if decision.is_excess { (excess, excess_bytes) } else { (admitted, admitted_bytes) };
        *events += 1;
        *bytes += decision.size;
    }
}

impl Study {
    pub fn new(settings: &Processor) -> Self {
        let (window, is_unlimited) = match settings.throttle() {
            Some(it) => (it.limit.window, it.limit.events.or(it.limit.bytes).is_none() && it.total.is_none()),
            None => (Duration::from_secs(86_400), false),
        };
        Self {
            settings: settings.clone(),
            window,
            whole: Record::default(),
            profile: Profile::new(Series::fine()),
            groups: Groups::default(),
            records: PerGroup::default(),
            profiles: HashMap::new(),
            floor: (0, 0),
            search: is_unlimited.then(|| ThresholdSearch::new(window)),
            has_overflowed: false,
            late: 0,
        }
    }

    /// `time` is where the event goes in the charts, in nanoseconds since 1970.
    #[inline]
    pub fn count(&mut self, decision: Decision, key: &[u8], time: i64) {
        let window = self.window.as_nanos() as i64;
        self.whole.count(decision);
        self.profile.count(time, decision.is_excess, self.whole.windows.count(time, window));

        let group = if decision.is_spilled { GroupId::SPILL } else { self.locate(key, decision.key_hash) };
        let record = self.records.get_mut(group);
        record.count(decision);
        record.latest = record.latest.max(decision.time);
        self.late += u64::from(record.latest - decision.time > window as u64);
        if let Some(search) = &mut self.search {
            search.count(group, record.latest);
        }
        let closed_window = record.windows.count(time, window);
        if record.rank() > self.floor {
            let profile = self.profiles.entry(group).or_insert_with(|| Profile::new(Series::coarse()));
            profile.count(time, decision.is_excess, closed_window);
            if self.profiles.len() > CHARTED_GROUPS {
                self.halve_profiles();
            }
        }
    }

    #[inline]
    fn locate(&mut self, key: &[u8], hash: u32) -> GroupId {
        self.groups.find(key, hash).unwrap_or_else(|| {
            self.has_overflowed |= self.groups.len() >= self.settings.max_groups.max(SIMULATED_GROUPS);
            self.groups.insert(key, hash, if self.has_overflowed { Place::Spill } else { Place::Fresh })
        })
    }

    #[cold]
    fn halve_profiles(&mut self) {
        let mut charted: Vec<_> = self.profiles.keys().copied().collect();
        charted.sort_unstable_by_key(|&group| self.order(group));
        let leaving = &charted[CHARTED_GROUPS / 2..];
        self.floor = self.floor.max(self.record(leaving[0]).rank());
        leaving.iter().for_each(|group| _ = self.profiles.remove(group));
    }

    fn order(&self, group: GroupId) -> (Reverse<Rank>, GroupId) {
        (Reverse(self.record(group).rank()), group)
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn groups_with_excess(&self) -> usize {
        self.groups.ids().filter(|&group| self.record(group).counts.excess > 0).count()
    }

    /// The groups with most excess, then with most events, then in the order in which they came.
    pub fn top(&self, count: usize) -> Vec<GroupId> {
        let spill = (self.record(GroupId::SPILL).events() > 0).then_some(GroupId::SPILL);
        let mut groups: Vec<_> = self.groups.ids().chain(spill).collect();
        if count < groups.len() {
            groups.select_nth_unstable_by_key(count, |&group| self.order(group));
            groups.truncate(count);
        }
        groups.sort_unstable_by_key(|&group| self.order(group));
        groups
    }

    pub fn record(&self, group: GroupId) -> Record {
        self.records.get(group)
    }

    pub fn label(&self, group: GroupId) -> Label {
        Label::new(&self.settings, &self.groups, group)
    }

    /// It lacks the events from before the group became one of the busiest.
    pub fn profile_of(&self, group: GroupId) -> Option<&Profile> {
        self.profiles.get(&group)
    }

    pub fn is_suggesting(&self) -> bool {
        self.search.is_some()
    }

    pub fn suggestions(&self) -> Vec<Suggestion> {
        self.search.as_ref().map_or_else(Vec::new, ThresholdSearch::suggestions)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let Processor { id, .. } = &self.settings;
        let overflow = self.has_overflowed.then(|| {
            let groups = HumanCount(self.groups.len() as u64);
            format!("{id} met more than {groups} groups, and the report counts the later ones as one")
        });
        let disorder = (self.late > 0 && self.settings.throttle().is_some()).then(|| {
            format!(
                "{id} judged {} of its events as at their group's newest time, which was more than a window \
                 later. Look for a wild timestamp, or give files one by one so that they are merged",
                HumanCount(self.late)
            )
        });
        overflow.into_iter().chain(disorder)
    }
}
