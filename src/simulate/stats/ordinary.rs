//! Tells a group's ordinary traffic from its storms, in bounded memory.
//!
//! The input's span is cut into a few periods, and each keeps the group's busiest window. A level that comes
//! back in many periods is ordinary, however briefly: a daily rush or an hourly job. A storm fills only a few.

use smallvec::SmallVec;

use crate::config::Unit;
use crate::limiter::GroupId;

/// Periods double in length to stay within this number.
const PERIODS: usize = 32;
/// A window is a storm if it holds more than this many times the group's usual peak.
pub const STORM_FACTOR: u64 = 3;
/// In fewer periods than this, a storm cannot be told from ordinary traffic.
const LEAST_PERIODS: usize = 4;

/// Events and bytes.
type Amounts = [u64; 2];

#[derive(Default)]
pub struct PeriodPeaks {
    /// Of all groups together. It sets the length of a period for them all.
    whole: Periods,
    groups: Vec<Periods>,
}

/// A group's busiest windows, in one unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// The busiest window that was no storm.
    pub ordinary: u64,
    pub peak: u64,
    /// There was too little of it to look for storms, so all of it counts as ordinary.
    pub is_brief: bool,
}

#[derive(Clone, Default)]
struct Periods {
    /// The open window's number, and what it holds so far.
    open: (i64, Amounts),
    /// A period is 2 to this power windows long.
    shift: u32,
    /// The number and busiest window of each period that had events, in order.
    peaks: SmallVec<[(i64, Amounts); 1]>,
}

impl PeriodPeaks {
    /// `window` numbers the event's window.
    pub fn count(&mut self, group: GroupId, window: i64, size: u64) {
        if self.groups.len() <= group.index() {
            self.groups.resize_with(group.index() + 1, Periods::default);
        }
        self.groups[group.index()].count(window, size);
        self.whole.count(window, size);
    }

    /// `None` if none of the group's events were counted.
    pub fn traffic(&self, group: GroupId, unit: Unit) -> Option<Traffic> {
        let mut periods = self.groups.get(group.index())?.clone();
        periods.widen_to(self.whole.shift);
        let mut peaks: Vec<_> =
            periods.peaks.iter().map(|it| it.1[usize::from(unit == Unit::Bytes)]).collect();
        peaks.sort_unstable_by(|a, b| b.cmp(a));
        // The usual peak is the highest once a quarter of the periods are set aside. A short storm may
        // straddle two, and the first and last periods may be partial, so they cannot be all that is left.
        let set_aside = (peaks.len() / 4).max(2).min(peaks.len().saturating_sub(2) / 2);
        let most = peaks.get(set_aside)?.saturating_mul(STORM_FACTOR);
        let ordinary = *peaks.iter().find(|&&peak| peak <= most)?;
        Some(Traffic { ordinary, peak: peaks[0], is_brief: peaks.len() < LEAST_PERIODS })
    }
}

impl Periods {
    /// A late event counts in the open window.
    fn count(&mut self, window: i64, size: u64) {
        if window > self.open.0 || self.peaks.is_empty() {
            self.open = (window, [0, 0]);
            if self.peaks.last().is_none_or(|last| last.0 < window >> self.shift) {
                self.peaks.push((window >> self.shift, [0, 0]));
            }
            while self.peaks.len() > PERIODS {
                self.widen_to(self.shift + 1);
            }
        }
        let [events, bytes] = self.open.1;
        self.open.1 = [events + 1, bytes + size];
        if let Some((_, peak)) = self.peaks.last_mut() {
            *peak = higher(*peak, self.open.1);
        }
    }

    fn widen_to(&mut self, shift: u32) {
        let doublings = shift.saturating_sub(self.shift);
        self.shift += doublings;
        self.peaks.iter_mut().for_each(|(period, _)| *period >>= doublings);
        self.peaks.dedup_by(|next, kept| {
            if next.0 == kept.0 {
                kept.1 = higher(kept.1, next.1);
            }
            next.0 == kept.0
        });
    }
}

fn higher(a: Amounts, b: Amounts) -> Amounts {
    [a[0].max(b[0]), a[1].max(b[1])]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limiter::{GroupSlot, GroupTable};

    /// The ordinary peak of a group with `events(minute)` in each minute, beside one that is never silent.
    fn ordinary(minutes: i64, events: impl Fn(i64) -> u64) -> u64 {
        let (mut table, mut peaks) = (GroupTable::default(), PeriodPeaks::default());
        let [group, steady] = [0, 1].map(|key| table.insert(&[key], key.into(), GroupSlot::New));
        for minute in 0..minutes {
            peaks.count(steady, minute, 1);
            (0..events(minute)).for_each(|_| peaks.count(group, minute, 10));
        }
        assert!(peaks.groups.iter().all(|periods| periods.peaks.len() <= PERIODS));
        let [events, bytes] = [Unit::Events, Unit::Bytes].map(|unit| peaks.traffic(group, unit).unwrap());
        assert_eq!(bytes.ordinary, events.ordinary * 10);
        events.ordinary
    }

    #[test]
    fn a_storm_is_not_ordinary() {
        let storm =
            |minutes: std::ops::Range<i64>, usual| move |it| if minutes.contains(&it) { 200 } else { usual };
        assert_eq!(ordinary(1440, storm(600..840, 5)), 5, "four hours of a day");
        assert_eq!(ordinary(6, storm(2..4, 5)), 5, "a short input");
        assert_eq!(ordinary(1440, |it| storm(600..660, u64::from(it % 120 == 0))(it)), 1, "a sparse group");
        assert_eq!(ordinary(1440, |it| storm(600..660, 5)(it - it % 2 * 999)), 5, "a storm in fits");
    }

    #[test]
    fn what_comes_back_is_ordinary() {
        assert_eq!(ordinary(1440, |it| if it % 60 == 0 { 200 } else { 2 }), 200, "an hourly job");
        assert_eq!(ordinary(1440, |it| if (540..1020).contains(&it) { 50 } else { 1 }), 50, "office hours");
        assert_eq!(ordinary(1440, |it| if it == 700 { 14 } else { 5 }), 14, "a busy minute");
        assert_eq!(ordinary(3, |it| [2, 50, 2][it as usize]), 50, "partial first and last windows");
    }
}
