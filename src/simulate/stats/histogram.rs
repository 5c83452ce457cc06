//! How many events fall in each window: the peak, and a histogram for percentiles.

use serde::Serialize;
use smallvec::SmallVec;

/// Counts that agree in this many leading bits share a histogram entry, so those up to 255 are exact.
const SIGNIFICANT_BITS: u32 = 8;

/// Counts events in windows that are aligned with the clock. A late event counts in the open window.
#[derive(Clone, Copy, Default)]
pub struct WindowCounter {
    end: i64,
    open: u64,
    pub peak: u64,
}

impl WindowCounter {
    /// Returns the count of the window that this event closed, if it closed one.
    #[inline]
    pub fn count(&mut self, time: i64, window: i64) -> Option<u64> {
        let mut closed = None;
        if time >= self.end || self.open == 0 {
            self.end = time.saturating_add(window - time.rem_euclid(window));
            closed = Some(std::mem::take(&mut self.open)).filter(|&count| count > 0);
        }
        self.open += 1;
        self.peak = self.peak.max(self.open);
        closed
    }
}

/// The events per closed window, sorted. Every group has one, so its entries are small.
#[derive(Clone, Default)]
pub struct Histogram(SmallVec<[Entry; 2]>);

#[derive(Clone, Copy)]
struct Entry {
    /// The highest of its counts. It is exact up to 16 million, and keeps its leading bits beyond.
    highest: f32,
    windows: u32,
}

/// Of the windows that had events. Each is at most 1% too high.
#[derive(Clone, Copy, Serialize)]
pub struct Percentiles {
    #[serde(rename = "p50_per_window")]
    pub p50: u64,
    #[serde(rename = "p90_per_window")]
    pub p90: u64,
    #[serde(rename = "p95_per_window")]
    pub p95: u64,
    #[serde(rename = "p99_per_window")]
    pub p99: u64,
}

impl Histogram {
    pub fn add(&mut self, count: u64) {
        let leading_bits = |count: f32| count.to_bits() >> (f32::MANTISSA_DIGITS - SIGNIFICANT_BITS);
        let count = count as f32;
        match self.0.binary_search_by_key(&leading_bits(count), |entry| leading_bits(entry.highest)) {
            Ok(position) => {
                let Entry { highest, windows } = self.0[position];
                self.0[position] = Entry { highest: highest.max(count), windows: windows.saturating_add(1) };
            }
            Err(position) => self.0.insert(position, Entry { highest: count, windows: 1 }),
        }
    }

    /// `counter` has the window that is still open.
    pub fn percentiles(&self, counter: WindowCounter) -> Percentiles {
        let mut all = self.clone();
        all.add(counter.open);
        let windows: u64 = all.0.iter().map(|entry| u64::from(entry.windows)).sum();
        let [p50, p90, p95, p99] = [50, 90, 95, 99].map(|percent| {
            let mut above = windows * (100 - percent) / 100;
            let is_reached =
                |it: &&Entry| above.checked_sub(it.windows.into()).map(|left| above = left).is_none();
            all.0.iter().rev().find(is_reached).map_or(0, |entry| counter.peak.min(entry.highest as u64))
        });
        Percentiles { p50, p90, p95, p99 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(20))]

        #[test]
        fn the_peak_is_exact_and_the_percentiles_within_1_percent(mut counts in prop::collection::vec(1..700u64, 1..350)) {
            let (mut windows, mut histogram) = (WindowCounter::default(), Histogram::default());
            for (start, &count) in (0..).step_by(2000).zip(&counts) {
                let closed = (start..start + count as i64).filter_map(|time| windows.count(time, 1000));
                closed.for_each(|count| histogram.add(count));
            }
            counts.sort_unstable();
            prop_assert_eq!(Some(&windows.peak), counts.last());
            let Percentiles { p50, p90, p95, p99 } = histogram.percentiles(windows);
            for (percent, found) in [(50, p50), (90, p90), (95, p95), (99, p99)] {
                let exact = counts[(counts.len() * percent).div_ceil(100) - 1];
                prop_assert!((exact..=exact + exact / 100).contains(&found));
            }
        }
    }

    #[test]
    fn its_size_does_not_follow_the_number_of_windows() {
        let mut histogram = Histogram::default();
        (1..=100_000).for_each(|count| histogram.add(count));
        assert!(histogram.0.len() < 255 + 9 * 128);
    }
}
