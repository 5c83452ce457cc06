//! Finds a group that may be forgotten, without a sweep of the table.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use super::GroupId;

/// A heap of groups by the time they become idle. That time only moves later, so entries are corrected
/// lazily, when they reach the top.
#[derive(Default)]
pub struct IdleGroups {
    by_time: BinaryHeap<Reverse<(u64, GroupId)>>,
    /// New groups. They join the heap only once one may be idle, so a flood of new groups costs no sorting.
    pending: Vec<GroupId>,
    /// How many of `pending` have been scanned, and the earliest idle time among them.
    scanned: Option<(usize, u64)>,
}

impl IdleGroups {
    #[inline]
    pub fn track(&mut self, group: GroupId) {
        self.pending.push(group);
    }

    /// Removes and returns the group that has been idle longest, if any is idle at `now`.
    pub fn take(&mut self, now: u64, idle_from: impl Fn(GroupId) -> u64) -> Option<GroupId> {
        let (scanned, earliest) = self.scanned.take().unwrap_or((0, u64::MAX));
        let earliest = self.pending[scanned..].iter().map(|&group| idle_from(group)).fold(earliest, u64::min);
        if earliest > now {
            self.scanned = Some((self.pending.len(), earliest));
        } else {
            self.by_time.extend(self.pending.drain(..).map(|group| Reverse((idle_from(group), group))));
        }
        loop {
            let mut first = self.by_time.peek_mut().filter(|first| first.0.0 <= now)?;
            let Reverse((recorded, group)) = *first;
            match idle_from(group) {
                actual if actual > recorded => first.0.0 = actual,
                _ => return Some(PeekMut::pop(first).0.1),
            }
        }
    }
}
