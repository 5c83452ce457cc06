//! The time axis of charts: the range that they show, and its division into columns.

use std::time::Duration;

use jiff::Timestamp;

use crate::simulate::stats::{TimeBin, TimeSeries};

const MILLI: i64 = 1_000_000;
const SECOND: i64 = 1000 * MILLI;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// From `first` to `last`, in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeRange {
    pub first: i64,
    pub last: i64,
    /// The number of events outside the range.
    pub outliers: u64,
}

impl TimeRange {
    /// Leaves out up to 1% of the events at each end, if a gap far longer than the rest sets them apart.
    pub fn of(series: &TimeSeries, (earliest, latest): (i64, i64)) -> Self {
        let (bins, events) = (series.bins(), series.events());
        let spare = (events / 100).max(u64::from(events > 2));
        let add_within_spare = |sum: &mut u64, bin: &TimeBin| {
            *sum += bin.events();
            (*sum <= spare).then_some(*sum)
        };
        let mut low = bins.iter().scan(0, add_within_spare).count();
        let mut high = bins.len() - 1 - bins.iter().rev().scan(0, add_within_spare).count();
        let between =
            |a: usize, b: usize| series.start_of(&bins[b]).saturating_sub(series.start_of(&bins[a]));
        loop {
            let reach = between(low, high).saturating_add(series.width()).saturating_mul(10).max(HOUR);
            if low > 0 && between(low - 1, low) <= reach {
                low -= 1;
            } else if high + 1 < bins.len() && between(high, high + 1) <= reach {
                high += 1;
            } else {
                break;
            }
        }
        Self {
            first: series.start_of(&bins[low]).max(earliest),
            last: (series.start_of(&bins[high]) + (series.width() - 1)).min(latest),
            outliers: events - bins[low..=high].iter().map(TimeBin::events).sum::<u64>(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Axis {
    /// The first column, in widths since 1970.
    first: i64,
    width: i64,
    pub columns: usize,
}

impl Axis {
    /// The finest round columns that cover the span and split no bin of `bin_width`.
    pub fn new(range: TimeRange, bin_width: i64, max_columns: usize) -> Self {
        // Many logs have whole-second timestamps, for which finer columns would show false gaps.
        let length = range.last.saturating_sub(range.first);
        let finest = if length == 0 || length >= 5 * SECOND { SECOND } else { MILLI };
        let axis = |width: i64| {
            let first = range.first.div_euclid(width);
            Self { first, width, columns: (range.last.div_euclid(width) - first + 1) as usize }
        };
        let widths = round_widths().filter(|width| *width >= finest && width % bin_width == 0);
        widths.map(axis).find(|axis| axis.columns <= max_columns).unwrap_or(axis(bin_width))
    }

    /// With empty columns at the end, if it has fewer than this.
    pub fn padded(self, columns: usize) -> Self {
        Self { columns: self.columns.max(columns), ..self }
    }

    pub fn width(&self) -> Duration {
        Duration::from_nanos(self.width as u64)
    }

    pub fn start_of(&self, column: usize) -> i64 {
        (self.first + column as i64).saturating_mul(self.width)
    }

    /// Sums the series into one bin for each column.
    pub fn resample(&self, series: &TimeSeries) -> Vec<TimeBin> {
        let mut columns: Vec<_> = (self.first..).take(self.columns).map(TimeBin::empty).collect();
        for bin in series.bins() {
            let index = usize::try_from(series.start_of(bin).div_euclid(self.width) - self.first);
            if let Some(column) = index.ok().and_then(|index| columns.get_mut(index)) {
                column.absorb(bin);
            }
        }
        columns
    }

    /// At most `most` columns that start at round times, with labels in UTC.
    pub fn ticks(&self, most: usize) -> Vec<(usize, String)> {
        let is_wide_enough =
            |step: &i64| step % self.width == 0 && self.columns <= most * (step / self.width) as usize;
        let step = round_widths().find(is_wide_enough).unwrap_or(self.width);
        let label = |time: i64| {
            let pattern = match step {
                ..SECOND => "%H:%M:%S%.3f",
                SECOND..MINUTE => "%H:%M:%S",
                _ if step >= 32 * DAY => "%Y-%m-%d",
                _ if time % DAY == 0 => "%b %-d",
                _ => "%H:%M",
            };
            format_time(time, pattern)
        };
        let columns = (0..self.columns).filter(|&column| self.start_of(column) % step == 0);
        columns.map(|column| (column, label(self.start_of(column)))).collect()
    }
}

/// The events in the highest column, and at least 1, so that it can be divided by.
pub fn highest(columns: &[TimeBin]) -> u64 {
    columns.iter().map(TimeBin::events).max().unwrap_or(0).max(1)
}

/// Formats a time in UTC, by a strftime pattern.
pub fn format_time(time: i64, pattern: &str) -> String {
    Timestamp::from_nanosecond(time.into()).unwrap_or_default().strftime(pattern).to_string()
}

fn round_widths() -> impl Iterator<Item = i64> {
    let sixtieths = |unit: i64| [1, 2, 5, 10, 15, 20, 30].map(|count| count * unit);
    let millis = [1, 2, 5, 10, 20, 50, 100, 200, 500].map(|count| count * MILLI);
    let hours = [1, 2, 3, 4, 6, 12].map(|count| count * HOUR);
    let days = (0..16).map(|doublings| DAY << doublings);
    millis.into_iter().chain(sixtieths(SECOND)).chain(sixtieths(MINUTE)).chain(hours).chain(days)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn chart(times: &[i64]) -> (TimeRange, Axis, Vec<TimeBin>) {
        let mut series = TimeSeries::fine();
        times.iter().for_each(|&time| series.count(time, false));
        let range = TimeRange::of(&series, (*times.iter().min().unwrap(), *times.iter().max().unwrap()));
        let axis = Axis::new(range, series.width(), 60);
        (range, axis, axis.resample(&series))
    }

    #[test]
    fn an_outlier_at_either_end_is_left_out() {
        let noon = 1_768_478_400 * SECOND;
        let times: Vec<_> = (0..60).map(|n| noon + n * MINUTE).chain([0, noon + 90 * DAY]).collect();
        let (range, axis, columns) = chart(&times);
        assert_eq!((range.first, range.outliers, axis.width), (noon, 2, MINUTE));
        assert!(columns.len() == 60 && columns.iter().all(|column| column.kept == 1));
        assert_eq!(axis.ticks(4)[1], (15, "12:15".into()));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn any_times_fit_the_columns(times in prop::collection::vec(i64::MIN + 1..1 << 61, 1..40), shift in 0..64) {
            let times: Vec<_> = times.iter().map(|time| time >> shift).collect();
            let (range, axis, columns) = chart(&times);
            prop_assert!(columns.len() <= 60 && axis.ticks(6).len() <= 6);
            prop_assert!(columns.iter().map(|column| column.kept).sum::<u64>() + range.outliers >= times.len() as u64);
        }
    }
}
