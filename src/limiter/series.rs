//! Counts for each step of the last hour, for charts.

use std::collections::VecDeque;

use super::rates::RATE_SECONDS;

pub const STEP_SECONDS: u32 = RATE_SECONDS;
pub const SERIES_STEPS: u32 = 3600 / STEP_SECONDS;

/// Steps are numbered from 1970, so that those of all workers line up.
#[derive(Clone, Default)]
pub struct Series<T> {
    /// The step after the last point.
    end: u32,
    points: VecDeque<T>,
}

impl<T: Copy + Default> Series<T> {
    /// Makes `step` the last one. Skipped steps had no events, and later ones are from before the clock was
    /// set back.
    pub fn last_mut(&mut self, step: u32) -> &mut T {
        let kept = self.points.len().saturating_sub(self.end.saturating_sub(step + 1) as usize);
        self.points.truncate(kept);
        let added = if kept == 0 { 1 } else { (step + 1).saturating_sub(self.end).min(SERIES_STEPS) };
        // One more than is shown, since the last step may be unfinished.
        let length = (kept + added as usize).min(SERIES_STEPS as usize + 1);
        self.points.drain(..kept + added as usize - length);
        if length > self.points.capacity() {
            self.points.reserve_exact(SERIES_STEPS as usize + 1 - self.points.len());
        }
        self.points.resize(length, T::default());
        self.end = step + 1;
        &mut self.points[length - 1]
    }

    /// `None` for a step before the first that was recorded.
    pub fn get(&self, step: u32) -> Option<T> {
        let Some(age) = self.end.checked_sub(step + 1) else {
            return (!self.points.is_empty()).then(T::default);
        };
        self.points.iter().nth_back(age as usize).copied()
    }

    pub fn points(&self) -> impl Iterator<Item = &T> {
        self.points.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_clock_that_jumps_and_stays_bounded() {
        let mut series = Series::<u32>::default();
        let read = |series: &Series<u32>| [99, 100, 101, 102, 103].map(|step| series.get(step));
        assert_eq!(read(&series), [None; 5]);
        *series.last_mut(100) += 1;
        *series.last_mut(102) += 2;
        *series.last_mut(102) += 2;
        assert_eq!(read(&series), [None, Some(1), Some(0), Some(4), Some(0)]);
        *series.last_mut(101) += 7;
        assert_eq!(read(&series), [None, Some(1), Some(7), Some(0), Some(0)]);
        *series.last_mut(100 + SERIES_STEPS + 1) += 1;
        assert_eq!(read(&series), [None, None, Some(7), Some(0), Some(0)]);
        *series.last_mut(500_000_000) += 1;
        assert_eq!(series.points.capacity(), SERIES_STEPS as usize + 1);
        *series.last_mut(100) += 3;
        assert_eq!(read(&series), [None, Some(3), Some(0), Some(0), Some(0)]);
    }
}
