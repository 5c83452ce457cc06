//! Each group's counts, and the groups that have been busiest lately.
//!
//! Scores only grow, so the top groups can be maintained as events are counted, and reading them never walks
//! the table.

use std::cmp::Reverse;

use super::rates::{EventCounts, RecentTotals};
use super::recency::Recency;
use super::{GroupId, PerGroup, Usage};
use crate::fixed_limits::TOP_GROUPS;

/// What the busiest groups are sorted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    Excess,
    Events,
    Bytes,
}

#[derive(Clone, Copy, Default)]
pub struct GroupCounts {
    pub admitted: Usage,
    pub excess: Usage,
    /// Which of the processor's limits, its own or an override, applied to the group's last event.
    pub tier: u32,
    /// The second of its last event.
    second: u32,
    /// Indexed by [`Ranking`].
    scores: [f64; 3],
}

impl GroupCounts {
    fn events(&self) -> EventCounts {
        [self.admitted.events as u32, self.excess.events as u32]
    }
}

#[derive(Default)]
pub struct GroupStats {
    stats: PerGroup<GroupCounts>,
    tops: [TopGroups; 3],
    recency: Recency,
    /// The second in which events now arrive. While it stays 0, no rates are kept.
    pub second: u32,
    recent: RecentTotals,
}

/// The candidates for one ranking: every group that scores above `floor`, maybe others, and some twice.
#[derive(Default)]
struct TopGroups {
    members: Vec<GroupId>,
    floor: f64,
}

impl GroupStats {
    #[inline]
    pub fn count(&mut self, group: GroupId, tier: u32, size: u64, is_excess: bool, now: u64) {
        let weight = self.recency.weight(now, |scale| {
            self.stats.update(|_, counts| counts.scores = counts.scores.map(|score| score * scale));
            self.tops.iter_mut().for_each(|top| top.floor *= scale);
        });
        let counts = self.stats.get_mut(group);
        if counts.second != self.second {
            self.recent.note(group, counts.events(), counts.second, self.second);
            counts.second = self.second;
        }
        *(if is_excess { &mut counts.excess } else { &mut counts.admitted }) += Usage::of_event(size);
        counts.tier = tier;
        let gains = [if is_excess { weight } else { 0.0 }, weight, weight * size as f64];
        let mut needs_trim = false;
        for ((score, gain), top) in counts.scores.iter_mut().zip(gains).zip(&mut self.tops) {
            if *score <= top.floor && *score + gain > top.floor {
                top.members.push(group);
                needs_trim |= top.members.len() > 4 * TOP_GROUPS;
            }
            *score += gain;
        }
        if needs_trim {
            self.trim();
        }
    }

    pub fn get(&self, group: GroupId) -> GroupCounts {
        self.stats.get(group)
    }

    /// The group's events in the `RATE_SECONDS` before the second `end`, which is not before its last event.
    pub fn events_before(&self, group: GroupId, end: u32) -> EventCounts {
        let counts = self.get(group);
        self.recent.before(group, counts.events(), counts.second, end)
    }

    /// The first [`TOP_GROUPS`] of each ranking and up to three times as many others, some of them twice.
    pub fn candidates(&self) -> impl Iterator<Item = GroupId> {
        self.tops.iter().flat_map(|top| &top.members).copied()
    }

    /// Forgets every group.
    pub fn clear(&mut self) {
        *self = Self { second: self.second, ..Self::default() };
    }

    pub fn forget(&mut self, group: GroupId) {
        self.stats.take(group);
    }

    /// The first groups by `ranking`, with ties going to the one with more events.
    pub fn top(&self, ranking: Ranking, count: usize) -> Vec<GroupId> {
        let mut groups =
            [ranking, Ranking::Events].map(|ranking| &self.tops[ranking as usize].members[..]).concat();
        groups.sort_unstable();
        groups.dedup();
        self.best(groups.into_iter(), ranking, count)
    }

    /// The same, among these groups.
    pub fn best(
        &self,
        groups: impl Iterator<Item = GroupId>,
        ranking: Ranking,
        count: usize,
    ) -> Vec<GroupId> {
        // Scores are never negative, so their bits sort as they do.
        let score = |group, ranking: Ranking| Reverse(self.get(group).scores[ranking as usize].to_bits());
        let mut ranked: Vec<_> =
            groups.map(|group| (score(group, ranking), score(group, Ranking::Events), group)).collect();
        if count < ranked.len() {
            ranked.select_nth_unstable(count);
            ranked.truncate(count);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., group)| group).collect()
    }

    /// Follows the overrides to their new places. The groups of one that is gone get the processor's own limit.
    pub fn renumber_tiers(&mut self, new_tiers: &[Option<usize>]) {
        let new = |tier: u32| new_tiers.get(tier as usize).copied().flatten().unwrap_or(0) as u32;
        self.stats.update(|_, counts| counts.tier = new(counts.tier));
    }

    #[cold]
    fn trim(&mut self) {
        for (ranking, top) in self.tops.iter_mut().enumerate() {
            top.members.sort_unstable();
            top.members.dedup();
            if top.members.len() > TOP_GROUPS {
                let score = |group: &GroupId| self.stats.get(*group).scores[ranking];
                let (_, first_out, _) =
                    top.members.select_nth_unstable_by(TOP_GROUPS, |a, b| score(b).total_cmp(&score(a)));
                top.floor = top.floor.max(score(first_out));
                top.members.truncate(TOP_GROUPS);
            }
        }
    }
}
