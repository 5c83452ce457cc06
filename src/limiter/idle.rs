//! Finds a group that may be forgotten, without a sweep of the table.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use super::GroupId;

/// A group's idle time may only move later while it is watched, so a time noted here is never late.
#[derive(Default)]
pub struct IdleGroups {
    by_time: BinaryHeap<Reverse<(u64, GroupId)>>,
    /// These join the heap only once one of them may be idle, which in a flood of new groups is never.
    unlisted: Vec<GroupId>,
    /// How many of `unlisted` have been looked at, and the earliest time among them.
    surveyed: Option<(usize, u64)>,
}

impl IdleGroups {
    #[inline]
    pub fn watch(&mut self, group: GroupId) {
        self.unlisted.push(group);
    }

    /// The group that has been idle longest, if any is by `now`. It is watched no longer.
    pub fn take(&mut self, now: u64, idle_from: impl Fn(GroupId) -> u64) -> Option<GroupId> {
        let (surveyed, earliest) = self.surveyed.take().unwrap_or((0, u64::MAX));
        let earliest =
            self.unlisted[surveyed..].iter().map(|&group| idle_from(group)).fold(earliest, u64::min);
        if earliest > now {
            self.surveyed = Some((self.unlisted.len(), earliest));
        } else {
            self.by_time.extend(self.unlisted.drain(..).map(|group| Reverse((idle_from(group), group))));
        }
        loop {
            let mut first = self.by_time.peek_mut().filter(|first| first.0.0 <= now)?;
            let Reverse((listed, group)) = *first;
            match idle_from(group) {
                actual if actual > listed => first.0.0 = actual,
                _ => return Some(PeekMut::pop(first).0.1),
            }
        }
    }
}
