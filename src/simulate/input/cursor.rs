//! A place in one source, and the time by which the event there is merged and charted.
//!
//! That is the event's own time, unless it has none or a wild one. Buckets never see this time:
//! the engine reads the events' own, as it does for `run`.

use std::collections::VecDeque;

use super::feed::Feed;
use crate::engine::Outline;

/// The time of events that have none, and no neighbour to take one from.
pub const UNTIMED: i64 = i64::MIN;
/// An event this far ahead of both its neighbours would hold up its file, or end a quota's day early.
const WILD_LEAD_NANOS: i64 = 3600 * 1_000_000_000;
const BLOCKS_SEARCHED_FOR_A_TIME: usize = 16;

pub struct Cursor {
    feed: Feed,
    /// The present block, and any that were read to look ahead.
    blocks: VecDeque<Outline>,
    pub place: usize,
    pub time: i64,
    horizon: i64,
}

impl Cursor {
    /// Times past `horizon` count as missing.
    pub fn new(mut feed: Feed, horizon: i64) -> Self {
        let blocks = feed.next().into_iter().collect();
        let mut cursor = Self { feed, blocks, place: 0, time: UNTIMED, horizon };
        if cursor.block().is_some() {
            cursor.time = cursor.next_good_time(0).unwrap_or(UNTIMED);
            // With one neighbour, it takes a third event to tell which of the two is wild.
            if let (Some(second), Some(third)) = (cursor.next_good_time(1), cursor.next_good_time(2))
                && is_wild(cursor.time, second.max(third))
            {
                cursor.time = second;
            }
        }
        cursor
    }

    /// `None` at the end of the source.
    pub fn block(&self) -> Option<&Outline> {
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
            && !(is_wild(own, self.time)
                && self.next_good_time(self.place + 1).is_some_and(|next| is_wild(own, next)))
        {
            self.time = own;
        }
        true
    }

    fn next_good_time(&mut self, mut place: usize) -> Option<i64> {
        for index in 0..BLOCKS_SEARCHED_FOR_A_TIME {
            if index == self.blocks.len() {
                self.blocks.push_back(self.feed.next()?);
            }
            let times = self.blocks[index].times();
            if let Some(&time) = times.iter().skip(place).flatten().find(|&&time| time <= self.horizon) {
                return Some(time);
            }
            place = place.saturating_sub(times.len());
        }
        None
    }
}

#[inline]
fn is_wild(time: i64, neighbour: i64) -> bool {
    time.saturating_sub(neighbour) > WILD_LEAD_NANOS
}
