//! Merges the sources by time, stably, into batches that never span a midnight, when quotas reset.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use jiff::Timestamp;

use super::head::{MergeHead, UNTIMED};
use crate::engine::BatchKeys;

const DAY_NANOS: i64 = 86_400 * 1_000_000_000;
const BATCH_EVENTS: usize = 1024;

#[derive(Default)]
pub struct MergedBatch {
    pub batch_keys: BatchKeys,
    /// The time by which each event was merged.
    pub times: Vec<i64>,
    /// The start of the latest day that the replay has reached.
    pub day: Timestamp,
}

pub fn merge(mut heads: Vec<MergeHead>, mut emit: impl FnMut(MergedBatch)) {
    heads.retain(|head| head.block().is_some());
    // A source with no timestamps takes the earliest time of the others.
    let start = heads.iter().map(|head| head.time).filter(|&time| time != UNTIMED).min();
    for head in heads.iter_mut().filter(|head| head.time == UNTIMED) {
        head.time = start.unwrap_or(UNTIMED);
    }
    let mut heap: BinaryHeap<_> = heads.iter().zip(0..).map(|(head, n)| Reverse((head.time, n))).collect();
    let mut emit = |merged: MergedBatch| {
        if !merged.times.is_empty() {
            emit(merged);
        }
    };
    let (mut merged, mut midnight) = (MergedBatch::default(), DAY_NANOS);
    while let Some(Reverse((time, source))) = heap.pop() {
        if time >= midnight || merged.times.len() >= BATCH_EVENTS {
            midnight = midnight.max(time - time.max(0) % DAY_NANOS + DAY_NANOS);
            emit(take(&mut merged));
            merged.day = Timestamp::from_nanosecond((midnight - DAY_NANOS).into()).unwrap_or_default();
        }
        let end = heap.peek().map_or((midnight, 0), |&Reverse(next)| next.min((midnight, 0)));
        let head: &mut MergeHead = &mut heads[source];
        let first = head.index;
        let is_inside_block = loop {
            merged.times.push(head.time);
            let is_inside_block = head.advance();
            if !is_inside_block || (head.time, source) >= end {
                break is_inside_block;
            }
        };
        head.block().inspect(|block| merged.batch_keys.append(block, first..head.index));
        if !is_inside_block {
            head.next_block();
        }
        heap.extend(head.block().map(|_| Reverse((head.time, source))));
    }
    emit(merged);
}
