//! Records the last hour of the top groups, and of those that the API is asked for.
//!
//! It needs no timer: a step is closed by the first batch or request after it, when no later event has been
//! counted yet.

use std::cmp::Reverse;

use hashbrown::HashMap;
use jiff::Timestamp;

use super::samples::{Sample, Samples};
use crate::engine::classified::{Match, Selection};
use crate::event::Batch;
use crate::fixed_limits::RECORDED_GROUPS;
use crate::limiter::{EventCounts, GroupId, GroupStats, GroupTable, Ranking, STEP_SECONDS, Series};

/// This many of the first groups by excess are always recorded, and as many by events.
const LEADERS: usize = 50;
/// Each step begins with this much room, so that a new flood is sampled from its first batch.
const ROOM_FOR_NEW_GROUPS: usize = 56;
/// How long a group keeps its place after it was asked for.
const ASKED_SECONDS: u32 = 600;
/// The excess events whose groups are looked up in a second. Past that, a few of each batch are.
const LOOKUPS_A_SECOND: usize = 10_000;
const LOOKUPS_A_BATCH: usize = 4;
const SAMPLES_A_SECOND: u8 = 16;
/// A prime, so that steps of this length visit each of a batch's events once, in a scattered order.
const STRIDE: u64 = 2_654_435_761;

/// No group has this key, since a value must follow such a length.
const CATCH_ALL_KEY: &[u8] = &[1];

pub struct Recorder {
    /// By key, so that a history outlasts a quota's period and the group's place in the table.
    records: HashMap<Box<[u8]>, Record>,
    keeps_samples: bool,
    /// The excess events of the batch in hand, and whether each is past `max_groups`.
    excess: Vec<(u32, bool)>,
    /// Since 1970.
    second: u32,
    lookups: usize,
}

#[derive(Default)]
struct Record {
    series: Series<EventCounts>,
    samples: Samples,
    /// How many samples were taken in this second.
    sampled: u8,
    asked_at: u32,
    is_leader: bool,
}

pub struct GroupHistory {
    pub series: Series<EventCounts>,
    /// `None` unless samples are kept.
    pub samples: Option<Vec<Sample>>,
}

impl Recorder {
    pub fn new(keeps_samples: bool) -> Self {
        Self { records: HashMap::new(), keeps_samples, excess: Vec::new(), second: 0, lookups: 0 }
    }

    /// Must be called before the events of `now` are counted.
    pub fn tick(&mut self, groups: &GroupTable, stats: &mut GroupStats, now: Timestamp) {
        let second = now.as_second() as u32;
        let last = std::mem::replace(&mut self.second, second);
        stats.second = second;
        if second == last {
            return;
        }
        self.lookups = 0;
        self.records.values_mut().for_each(|record| record.sampled = 0);
        if second / STEP_SECONDS != last / STEP_SECONDS {
            self.close_step(last / STEP_SECONDS, groups, stats, now);
        }
    }

    fn close_step(&mut self, step: u32, groups: &GroupTable, stats: &GroupStats, now: Timestamp) {
        self.records.values_mut().for_each(|record| record.is_leader = false);
        for group in [Ranking::Excess, Ranking::Events].into_iter().flat_map(|by| stats.top(by, LEADERS)) {
            let key = groups.own_key(group).unwrap_or(CATCH_ALL_KEY);
            self.records.entry(key.into()).or_default().is_leader = true;
        }
        for (key, record) in &mut self.records {
            let group = groups.find_own(Some(&**key).filter(|&key| key != CATCH_ALL_KEY));
            let counts = group.map(|group| stats.events_before(group, (step + 1) * STEP_SECONDS));
            *record.series.last_mut(step) = counts.unwrap_or_default();
            record.samples.expire(now);
        }
        self.shrink_to(RECORDED_GROUPS - ROOM_FOR_NEW_GROUPS);
    }

    /// Keeps the leaders, then the groups that were asked for, then those with most excess in the hour.
    fn shrink_to(&mut self, count: usize) {
        if self.records.len() <= count {
            return;
        }
        let mut records: Vec<_> = self.records.drain().collect();
        records.sort_by_cached_key(|(_, record)| {
            let asked_at = Some(record.asked_at).filter(|&at| self.second.wrapping_sub(at) < ASKED_SECONDS);
            let sum = |kind: usize| record.series.points().map(|point| u64::from(point[kind])).sum::<u64>();
            Reverse((record.is_leader, asked_at, sum(1), sum(0)))
        });
        self.records.extend(records.into_iter().take(count));
    }

    #[inline]
    pub fn note_excess(&mut self, group: GroupId, found: &Match) {
        if self.keeps_samples {
            self.excess.push((found.event, group == GroupId::CATCH_ALL));
        }
    }

    /// Samples the excess that was noted since the last call.
    pub fn take_samples(&mut self, batch: &Batch, selection: &Selection, now: Timestamp) {
        let count = self.excess.len();
        let lookups = LOOKUPS_A_SECOND.saturating_sub(self.lookups).max(LOOKUPS_A_BATCH).min(count);
        for turn in self.lookups..self.lookups + lookups {
            let (event, is_catch_all) = self.excess[(turn as u64 * STRIDE % count as u64) as usize];
            let own_key = || selection.key(&selection.matches_from(event as usize)[0]);
            let key = if is_catch_all { CATCH_ALL_KEY } else { own_key() };
            if self.records.len() < RECORDED_GROUPS && !self.records.contains_key(key) {
                self.records.insert(key.into(), Record::default());
            }
            if let Some(record) = self.records.get_mut(key).filter(|it| it.sampled < SAMPLES_A_SECOND) {
                record.sampled += 1;
                record.samples.add(Sample::new(batch, event, now));
            }
        }
        self.lookups += lookups;
        self.excess.clear();
    }

    pub fn has(&self, key: Option<&[u8]>) -> bool {
        key != Some(CATCH_ALL_KEY) && self.records.contains_key(key.unwrap_or(CATCH_ALL_KEY))
    }

    /// What is known of a group, which is recorded from now on. `None` is the key of those past `max_groups`.
    pub fn history(&mut self, key: Option<&[u8]>) -> GroupHistory {
        if !self.has(key) && self.records.len() >= RECORDED_GROUPS {
            self.shrink_to(RECORDED_GROUPS - ROOM_FOR_NEW_GROUPS);
        }
        let record = self.records.entry(key.unwrap_or(CATCH_ALL_KEY).into()).or_default();
        record.asked_at = self.second;
        let samples = self.keeps_samples.then(|| record.samples.to_vec());
        GroupHistory { series: record.series.clone(), samples }
    }
}
