//! How a group's events are spread over time and over windows.

use super::TimeSeries;
use crate::simulate::input::UNTIMED;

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

/// What a report shows of one group or processor: its events over time, and their 99th percentile.
pub struct ChartData {
    pub series: TimeSeries,
    /// The events per closed window, sorted: each entry's highest count, and its number of windows.
    histogram: Vec<(u64, u64)>,
}

impl ChartData {
    pub fn new(series: TimeSeries) -> Self {
        Self { series, histogram: Vec::new() }
    }

    #[inline]
    pub fn count(&mut self, time: i64, is_lost: bool, closed_window: Option<u64>) {
        if time != UNTIMED {
            self.series.count(time, is_lost);
        }
        if let Some(count) = closed_window {
            add(&mut self.histogram, count);
        }
    }

    /// The 99th percentile of the windows that had events, at most 1% too high.
    pub fn p99(&self, windows: WindowCounter) -> u64 {
        let mut histogram = self.histogram.clone();
        add(&mut histogram, windows.open);
        let mut spare = histogram.iter().map(|(_, windows)| windows).sum::<u64>() / 100;
        let is_reached =
            |&&(_, windows): &&(u64, u64)| spare.checked_sub(windows).map(|left| spare = left).is_none();
        histogram.iter().rev().find(is_reached).map_or(0, |&(highest, _)| highest)
    }
}

fn add(histogram: &mut Vec<(u64, u64)>, count: u64) {
    let leading_bits = |count: u64| {
        let dropped = (u64::BITS - count.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
        count >> dropped << dropped
    };
    match histogram.binary_search_by_key(&leading_bits(count), |&(highest, _)| leading_bits(highest)) {
        Ok(position) => histogram[position] = (histogram[position].0.max(count), histogram[position].1 + 1),
        Err(position) => histogram.insert(position, (count, 1)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(20))]

        #[test]
        fn the_peak_is_exact_and_the_percentile_within_1_percent(mut counts in prop::collection::vec(1..700u64, 1..350)) {
            let (mut windows, mut chart) = (WindowCounter::default(), ChartData::new(TimeSeries::coarse()));
            for (start, &count) in (0..).step_by(2000).zip(&counts) {
                (start..start + count as i64).for_each(|time| chart.count(time, false, windows.count(time, 1000)));
            }
            counts.sort_unstable();
            let exact = counts[(counts.len() * 99).div_ceil(100) - 1];
            prop_assert_eq!(Some(&windows.peak), counts.last());
            prop_assert!((exact..=exact + exact / 100).contains(&chart.p99(windows)));
        }
    }
}
