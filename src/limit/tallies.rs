//! Each group's counts, and the groups that have been busiest lately.
//!
//! Rather than old events fading, new ones weigh more. Scores then only grow, so the top groups can
//! be kept as events settle, and reading them never walks the table.

use super::{GroupId, PerGroup, Usage};
use crate::limits::TOP_GROUPS;

/// Time is counted in steps of about a second, and an event's weight doubles every 56 steps: a minute.
const STEP_BITS: u32 = 30;
const STEPS_PER_DOUBLING: f64 = 56.0;
/// All scores are scaled down before the weight gets near what an `f64` holds.
const MAX_DOUBLINGS: f64 = 900.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    Excess,
    Events,
    Bytes,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub admitted: Usage,
    pub excess: Usage,
    /// The limit that its last event came under.
    pub tier: u32,
    /// By [`Ranking`].
    scores: [f64; 3],
}

#[derive(Default)]
pub struct Tallies {
    tallies: PerGroup<Tally>,
    boards: [Board; 3],
    /// The step at which an event weighs 1, and the one that `weight` is for.
    origin: u64,
    step: Option<u64>,
    weight: f64,
}

/// Holds every group whose score is above the floor. It may hold others, and some twice.
#[derive(Default)]
struct Board {
    members: Vec<GroupId>,
    floor: f64,
}

impl Tallies {
    #[inline]
    pub fn count(&mut self, group: GroupId, tier: u32, size: u64, is_excess: bool, now: u64) {
        if self.step != Some(now >> STEP_BITS) {
            self.weigh(now >> STEP_BITS);
        }
        let tally = self.tallies.get_mut(group);
        *(if is_excess { &mut tally.excess } else { &mut tally.admitted }) += Usage::of_event(size);
        tally.tier = tier;
        let gains = [if is_excess { self.weight } else { 0.0 }, self.weight, self.weight * size as f64];
        let mut is_crowded = false;
        for ((score, gain), board) in tally.scores.iter_mut().zip(gains).zip(&mut self.boards) {
            if *score <= board.floor && *score + gain > board.floor {
                board.members.push(group);
                is_crowded |= board.members.len() > 4 * TOP_GROUPS;
            }
            *score += gain;
        }
        if is_crowded {
            self.trim();
        }
    }

    pub fn get(&self, group: GroupId) -> Tally {
        self.tallies.get(group)
    }

    pub fn forget(&mut self, group: GroupId) {
        self.tallies.take(group);
    }

    /// The first groups by `ranking`, with ties going to the one with more events.
    pub fn top(&self, ranking: Ranking, count: usize) -> Vec<GroupId> {
        let mut groups =
            [ranking, Ranking::Events].map(|ranking| &self.boards[ranking as usize].members[..]).concat();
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
    fn weigh(&mut self, step: u64) {
        let doublings = |origin: u64| (step as f64 - origin as f64) / STEPS_PER_DOUBLING;
        if doublings(self.origin) > MAX_DOUBLINGS {
            let scale = (-doublings(self.origin)).exp2();
            self.tallies.update(|_, tally| tally.scores = tally.scores.map(|score| score * scale));
            self.boards.iter_mut().for_each(|board| board.floor *= scale);
            self.origin = step;
        }
        (self.step, self.weight) = (Some(step), doublings(self.origin).exp2().max(f64::MIN_POSITIVE));
    }

    #[cold]
    fn trim(&mut self) {
        for (ranking, board) in self.boards.iter_mut().enumerate() {
            board.members.sort_unstable();
            board.members.dedup();
            if board.members.len() > TOP_GROUPS {
                let score = |group: &GroupId| self.tallies.get(*group).scores[ranking];
                let (_, first_out, _) =
                    board.members.select_nth_unstable_by(TOP_GROUPS, |a, b| score(b).total_cmp(&score(a)));
                board.floor = board.floor.max(score(first_out));
                board.members.truncate(TOP_GROUPS);
            }
        }
    }
}
