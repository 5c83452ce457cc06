//! A place in one source, and the time by which the event there is merged and charted.
//!
//! That is the event's own time, unless it has none or a wild one. Buckets never see this time:
//! the engine reads the events' own, as it does for `run`.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::feed::Feed;
use crate::engine::BatchKeys;

/// The time of events that have none, and no neighbour to take one from.
pub const UNTIMED: i64 = i64::MIN;
/// An event this far ahead of those around it would hold up its file, or end a quota's day early.
const WILD_LEAD_NANOS: i64 = 3600 * 1_000_000_000;
/// Several, since the next event may be wild too.
const WITNESSES: usize = 5;
const BLOCKS_SEARCHED_FOR_A_TIME: usize = 16;

pub struct MergeHead {
    feed: Feed,
    /// The present block, and any that were read to look ahead.
    blocks: VecDeque<BatchKeys>,
    pub place: usize,
    pub time: i64,
    horizon: i64,
}

impl MergeHead {
    /// Times past `horizon` count as missing.
    pub fn new(mut feed: Feed, horizon: i64) -> Self {
        let blocks = feed.next().into_iter().collect();
        let mut cursor = Self { feed, blocks, place: 0, time: UNTIMED, horizon };
        if cursor.block().is_some() {
            let opening = cursor.good_times_from(0);
            let is_tame = |&time: &i64| !is_ahead_of_most(time, &opening);
            cursor.time = opening.iter().copied().find(is_tame).unwrap_or(UNTIMED);
        }
        cursor
    }

    /// `None` at the end of the source.
    pub fn block(&self) -> Option<&BatchKeys> {
        self.blocks.front()
    }

    /// Moves to the next event of this block, and returns whether there is one.
    #[inline]
    pub fn step(&mut self) -> bool {
        self.place += 1;
        self.arrive()
    }

    pub fn next_block(&mut self) {
        self.blocks.pop_front();
        if self.blocks.is_empty() {
            self.blocks.extend(self.feed.next());
        }
        self.place = 0;
        self.arrive();
    }

    #[inline]
    fn arrive(&mut self) -> bool {
        let Some(&own) = self.block().and_then(|block| block.times().get(self.place)) else { return false };
        if let Some(own) = own.filter(|&own| own <= self.horizon)
            && !(is_ahead(own, self.time) && is_ahead_of_most(own, &self.good_times_from(self.place + 1)))
        {
            self.time = own;
        }
        true
    }

    fn good_times_from(&mut self, mut place: usize) -> SmallVec<[i64; WITNESSES]> {
        let mut found = SmallVec::new();
        for index in 0..BLOCKS_SEARCHED_FOR_A_TIME {
            if index == self.blocks.len() {
                self.blocks.extend(self.feed.next());
            }
            let Some(times) = self.blocks.get(index).map(BatchKeys::times) else { break };
            let good = times.iter().skip(place).flatten().copied().filter(|&time| time <= self.horizon);
            found.extend(good.take(WITNESSES - found.len()));
            if found.len() == WITNESSES {
                break;
            }
            place = place.saturating_sub(times.len());
        }
        found
    }
}

#[inline]
fn is_ahead(time: i64, other: i64) -> bool {
    time.saturating_sub(other) > WILD_LEAD_NANOS
}

fn is_ahead_of_most(time: i64, others: &[i64]) -> bool {
    others.iter().filter(|&&other| is_ahead(time, other)).count() > others.len() / 2
}
