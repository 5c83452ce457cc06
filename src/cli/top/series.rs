//! Rates over the last hour, summed over workers whose clocks may differ.

use std::collections::BTreeMap;

use super::answers::Steps;

pub const HOUR: i64 = 3600;
/// Seconds in a step.
const STEP: i64 = 5;

/// Events a second, by the Unix time at which each step begins.
#[derive(Default)]
pub struct Series(BTreeMap<i64, f64>);

/// The times that a chart's columns stand for.
#[derive(Clone, Copy)]
pub struct Columns {
    start: i64,
    seconds_each: i64,
    count: i64,
}

impl Series {
    /// Replaces the steps that were known already.
    pub fn record(&mut self, Steps { start, step }: Steps, points: &[Option<f64>]) {
        let step = i64::from(step).max(1);
        for (index, events) in points.iter().enumerate().rev().take((HOUR / step) as usize) {
            let Some(events) = events else { continue };
            let from = i64::from(start) + index as i64 * step;
            self.0
                .extend((from..from + step).step_by(STEP as usize).map(|time| (time, events / step as f64)));
        }
        if let Some(end) = self.end(0.0) {
            self.0 = self.0.split_off(&(end - HOUR));
        }
    }

    /// Each series comes with the seconds by which its clock is behind.
    pub fn sum<'a>(all: impl Iterator<Item = (&'a Self, f64)>) -> Self {
        let mut sum = BTreeMap::new();
        for (series, lag) in all {
            series.0.iter().for_each(|(time, rate)| *sum.entry(time + shift(lag)).or_default() += rate);
        }
        Self(sum)
    }

    pub fn end(&self, lag: f64) -> Option<i64> {
        self.0.last_key_value().map(|(time, _)| time + STEP + shift(lag))
    }

    pub fn until(mut self, end: Option<i64>) -> Self {
        self.0.retain(|time, _| end.is_none_or(|end| *time < end));
        self
    }

    /// Columns that are just wide enough to hold the series, so that a young one is not a sliver.
    pub fn columns(&self, count: u16) -> Option<Columns> {
        let (first, end, count) = (*self.0.keys().next()?, self.end(0.0)?, i64::from(count.max(1)));
        let seconds_each = ((end - first).min(HOUR) + count * STEP - 1) / (count * STEP) * STEP;
        // On round times, so that the shape stays the same as it moves left.
        let last = (end - 1).div_euclid(seconds_each) * seconds_each;
        Some(Columns { start: last - (count - 1) * seconds_each, seconds_each, count })
    }

    /// The mean rate in each column, where there is one.
    pub fn means(&self, Columns { start, seconds_each, count }: Columns) -> Vec<Option<f64>> {
        let mean = |column: i64| {
            let from = start + column * seconds_each;
            let rates = self.0.range(from..from + seconds_each).map(|(_, rate)| rate);
            let steps = rates.clone().count();
            (steps > 0).then(|| rates.sum::<f64>() / steps as f64)
        };
        (0..count).map(mean).collect()
    }
}

impl Columns {
    pub fn seconds(self) -> f64 {
        (self.seconds_each * self.count) as f64
    }
}

/// Whole steps, so that the time that an answer takes moves nothing.
fn shift(lag: f64) -> i64 {
    (lag / STEP as f64) as i64 * STEP
}

#[cfg(test)]
mod tests {
    use super::{Series, Steps};

    fn series(start: u32, points: &[Option<f64>]) -> Series {
        let mut series = Series::default();
        series.record(Steps { start, step: 5 }, points);
        series
    }

    #[test]
    fn steps_that_are_read_again_count_once_and_clocks_are_aligned() {
        let mut one = series(1000, &[Some(50.0), Some(50.0)]);
        one.record(Steps { start: 1005, step: 5 }, &[Some(50.0), Some(100.0)]);
        let behind = series(400, &[None, Some(5.0), Some(5.0), Some(5.0)]);
        let sum = Series::sum([(&one, 0.2), (&behind, 600.3)].into_iter()).until(one.end(0.2));
        assert_eq!(sum.means(sum.columns(4).unwrap()), [None, Some(10.0), Some(11.0), Some(21.0)]);
    }

    #[test]
    fn a_chart_holds_the_last_hour_and_no_more() {
        let long = series(3600, &[[Some(500.0); 720], [Some(5.0); 720]].concat());
        let columns = long.columns(60).unwrap();
        assert_eq!((columns.seconds(), long.means(columns)), (3600.0, vec![Some(1.0); 60]));
    }
}
