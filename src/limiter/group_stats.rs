//! Each group's counts, and the groups that have been busiest lately.
//!
//! Recent events weigh more, in place of old ones decaying. Scores then only grow, so the top groups can be
//! maintained as events are counted, and reading them never walks the table.

use super::{GroupId, PerGroup, Usage};
use crate::fixed_limits::TOP_GROUPS;

/// A period is 2^30 ns, about a second, and an event's weight doubles every 56 periods: a minute.
const PERIOD_BITS: u32 = 30;
const PERIODS_PER_DOUBLING: f64 = 56.0;
/// All scores are scaled down before the weight gets near what an `f64` holds.
const MAX_DOUBLINGS: f64 = 900.0;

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
    /// Indexed by [`Ranking`].
    scores: [f64; 3],
}

#[derive(Default)]
pub struct GroupStats {
    stats: PerGroup<GroupCounts>,
    tops: [TopGroups; 3],
    /// The period in which an event weighs 1, and the period that `weight` was computed for.
    origin: u64,
    period: Option<u64>,
    weight: f64,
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
        if self.period != Some(now >> PERIOD_BITS) {
            self.update_weight(now >> PERIOD_BITS);
        }
        let counts = self.stats.get_mut(group);
        *(if is_excess { &mut counts.excess } else { &mut counts.admitted }) += Usage::of_event(size);
        counts.tier = tier;
        let gains = [if is_excess { self.weight } else { 0.0 }, self.weight, self.weight * size as f64];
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

    pub fn forget(&mut self, group: GroupId) {
        self.stats.take(group);
    }

    /// The first groups by `ranking`, with ties going to the one with more events.
    pub fn top(&self, ranking: Ranking, count: usize) -> Vec<GroupId> {
        let mut groups =
            [ranking, Ranking::Events].map(|ranking| &self.tops[ranking as usize].members[..]).concat();
        groups.sort_unstable();
        groups.dedup();
        // Scores are never negative, so their bits sort as they do.
        let score = |group, ranking: Ranking| self.get(group).scores[ranking as usize].to_bits();
        groups.sort_by_cached_key(|&group| {
            std::cmp::Reverse((score(group, ranking), score(group, Ranking::Events)))
        });
        groups.truncate(count);
        groups
    }

    #[cold]
    fn update_weight(&mut self, period: u64) {
        let doublings = |origin: u64| (period as f64 - origin as f64) / PERIODS_PER_DOUBLING;
        if doublings(self.origin) > MAX_DOUBLINGS {
            let scale = (-doublings(self.origin)).exp2();
            self.stats.update(|_, counts| counts.scores = counts.scores.map(|score| score * scale));
            self.tops.iter_mut().for_each(|top| top.floor *= scale);
            self.origin = period;
        }
        (self.period, self.weight) = (Some(period), doublings(self.origin).exp2().max(f64::MIN_POSITIVE));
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
