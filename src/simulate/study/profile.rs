//! How a group's events are spread over time and over windows.

use super::Series;
use crate::simulate::input::UNTIMED;

/// Counts that agree in this many leading bits share a step of the histogram, so those up to 255 are exact.
const SIGNIFICANT_BITS: u32 = 8;

/// Counts events in windows that are aligned with the clock. A late event counts in the open window.
#[derive(Clone, Copy, Default)]
pub struct Windows {
    end: i64,
    open: u64,
    pub peak: u64,
}

impl Windows {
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

pub struct Profile {
    pub series: Series,
    /// A histogram of the closed windows, in order: the highest count of each step, and how many windows it has.
    steps: Vec<(u64, u64)>,
}

impl Profile {
    pub fn new(series: Series) -> Self {
        Self { series, steps: Vec::new() }
    }

    #[inline]
    pub fn count(&mut self, time: i64, is_lost: bool, closed_window: Option<u64>) {
        if time != UNTIMED {
            self.series.count(time, is_lost);
        }
        if let Some(count) = closed_window {
            add(&mut self.steps, count);
        }
    }

    /// The 99th percentile of the windows that had events, at most 1% too high.
    pub fn p99(&self, windows: Windows) -> u64 {
        let mut steps = self.steps.clone();
        add(&mut steps, windows.open);
        let mut spare = steps.iter().map(|(_, windows)| windows).sum::<u64>() / 100;
        let is_reached =
            |&&(_, windows): &&(u64, u64)| spare.checked_sub(windows).map(|left| spare = left).is_none();
        steps.iter().rev().find(is_reached).map_or(0, |&(highest, _)| highest)
    }
}

fn add(steps: &mut Vec<(u64, u64)>, count: u64) {
    let step = |count: u64| {
        let dropped = (u64::BITS - count.leading_zeros()).saturating_sub(SIGNIFICANT_BITS);
        count >> dropped << dropped
    };
    match steps.binary_search_by_key(&step(count), |&(highest, _)| step(highest)) {
        Ok(place) => steps[place] = (steps[place].0.max(count), steps[place].1 + 1),
        Err(place) => steps.insert(place, (count, 1)),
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
            let (mut windows, mut profile) = (Windows::default(), Profile::new(Series::coarse()));
            for (start, &count) in (0..).step_by(2000).zip(&counts) {
                (start..start + count as i64).for_each(|time| profile.count(time, false, windows.count(time, 1000)));
            }
            counts.sort_unstable();
            let exact = counts[(counts.len() * 99).div_ceil(100) - 1];
            prop_assert_eq!(Some(&windows.peak), counts.last());
            prop_assert!((exact..=exact + exact / 100).contains(&profile.p99(windows)));
        }
    }
}
