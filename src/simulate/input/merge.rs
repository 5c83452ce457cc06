//! A stable merge by time, cut into stretches that never span a midnight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use jiff::Timestamp;

use super::cursor::{MergeHead, UNTIMED};
use crate::engine::BatchKeys;

const DAY_NANOS: i64 = 86_400 * 1_000_000_000;
const STRETCH_EVENTS: usize = 1024;

#[derive(Default)]
pub struct Stretch {
    pub batch_keys: BatchKeys,
    /// The time by which each event was merged.
    pub times: Vec<i64>,
    /// The start of the latest day that the replay has reached.
    pub day: Timestamp,
}

pub fn merge(mut cursors: Vec<MergeHead>, mut give: impl FnMut(Stretch)) {
    cursors.retain(|cursor| cursor.block().is_some());
    // A source with no time at all counts as at the first time of the others.
    let start = cursors.iter().map(|cursor| cursor.time).filter(|&time| time != UNTIMED).min();
    for cursor in cursors.iter_mut().filter(|cursor| cursor.time == UNTIMED) {
        cursor.time = start.unwrap_or(UNTIMED);
    }
    let mut turns: BinaryHeap<_> =
        cursors.iter().zip(0..).map(|(cursor, n)| Reverse((cursor.time, n))).collect();
    let mut give = |stretch: Stretch| {
        if !stretch.times.is_empty() {
            give(stretch);
        }
    };
    let (mut stretch, mut midnight) = (Stretch::default(), DAY_NANOS);
    while let Some(Reverse((time, source))) = turns.pop() {
        if time >= midnight || stretch.times.len() >= STRETCH_EVENTS {
            midnight = midnight.max(time - time.max(0) % DAY_NANOS + DAY_NANOS);
            give(take(&mut stretch));
            stretch.day = Timestamp::from_nanosecond((midnight - DAY_NANOS).into()).unwrap_or_default();
        }
        let end = turns.peek().map_or((midnight, 0), |&Reverse(rival)| rival.min((midnight, 0)));
        let cursor: &mut MergeHead = &mut cursors[source];
        let first = cursor.place;
        let is_inside_block = loop {
            stretch.times.push(cursor.time);
            let is_inside_block = cursor.step();
            if !is_inside_block || (cursor.time, source) >= end {
                break is_inside_block;
            }
        };
        cursor.block().inspect(|block| stretch.batch_keys.append(block, first..cursor.place));
        if !is_inside_block {
            cursor.next_block();
        }
        turns.extend(cursor.block().map(|_| Reverse((cursor.time, source))));
    }
    give(stretch);
}
