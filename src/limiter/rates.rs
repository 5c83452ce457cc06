//! Each group's events in the last few seconds. A group's totals are noted at its first event of a second, so
//! other events cost nothing here, and neither does a group that has gone quiet.

use super::{GroupId, PerGroup};

/// The whole seconds that a rate is taken over.
pub const RATE_SECONDS: u32 = 5;
const SLOTS: u32 = RATE_SECONDS + 1;

/// A group's admitted and excess events. They wrap, since only differences count.
pub type EventCounts = [u32; 2];

/// The totals at the start of each of the seconds that end with that of a group's last event.
#[derive(Default)]
pub struct RecentTotals(PerGroup<[EventCounts; SLOTS as usize]>);

impl RecentTotals {
    /// Called before a group's first event in the second `now`. Its previous event was in the second `last`.
    #[inline(never)]
    pub fn note(&mut self, group: GroupId, totals: EventCounts, last: u32, now: u32) {
        let slots = self.0.get_mut(group);
        // A clock that was set back wraps to a long gap.
        match now.wrapping_sub(last) {
            SLOTS.. => slots.fill(totals),
            gap => (0..gap).for_each(|age| slots[(now.wrapping_sub(age) % SLOTS) as usize] = totals),
        }
    }

    /// The events in the [`RATE_SECONDS`] before the second `end`.
    pub fn before(&self, group: GroupId, totals: EventCounts, last: u32, end: u32) -> EventCounts {
        if end < last {
            return [0; 2];
        }
        let at = |second| if second > last { totals } else { self.0.get(group)[(second % SLOTS) as usize] };
        let (from, to) = (at(end.saturating_sub(RATE_SECONDS)), at(end));
        [0, 1].map(|kind| to[kind].wrapping_sub(from[kind]))
    }
}
