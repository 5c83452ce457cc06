//! Counts over time, in a bounded number of bins that merge as the span grows.
//!
//! Only bins with events exist, so a wild time takes one bin and leaves the others as fine as they were.

const MILLI: i64 = 1_000_000;
/// From a millisecond: 5 ms, 10 ms, … 1 s, 5 s, 10 s, 30 s, 1 m, 5 m, … 1 h, 3 h, 6 h, 12 h, 1 d. Then doubling.
const WIDENINGS: [i64; 18] = [5, 2, 5, 2, 5, 2, 5, 2, 3, 2, 5, 2, 3, 2, 3, 2, 2, 2];

pub struct Series {
    bins: Vec<Bin>,
    max_bins: usize,
    /// In nanoseconds.
    width: i64,
    widenings: usize,
    /// Where the last event went.
    recent: usize,
}

#[derive(Clone, Copy)]
pub struct Bin {
    /// In widths since 1970.
    index: i64,
    pub kept: u64,
    pub lost: u64,
}

impl Series {
    /// For a large chart.
    pub fn fine() -> Self {
        Self { bins: Vec::new(), max_bins: 1024, width: MILLI, widenings: 0, recent: 0 }
    }

    /// For a small one, of which there are many.
    pub fn coarse() -> Self {
        Self { max_bins: 256, ..Self::fine() }
    }

    #[inline]
    pub fn count(&mut self, time: i64, is_lost: bool) {
        let holds_it = |bin: &Bin| (0..self.width).contains(&time.wrapping_sub(self.start_of(bin)));
        if !self.bins.get(self.recent).is_some_and(holds_it) {
            self.recent = self.place_of(time);
        }
        let bin = &mut self.bins[self.recent];
        *(if is_lost { &mut bin.lost } else { &mut bin.kept }) += 1;
    }

    fn place_of(&mut self, time: i64) -> usize {
        loop {
            let index = time.div_euclid(self.width);
            let search = match self.bins.last() {
                Some(last) if last.index < index => Err(self.bins.len()),
                _ => self.bins.binary_search_by_key(&index, |bin| bin.index),
            };
            match search {
                Ok(place) => return place,
                Err(_) if self.bins.len() == self.max_bins => self.widen(),
                Err(place) => {
                    self.bins.insert(place, Bin { index, kept: 0, lost: 0 });
                    return place;
                }
            }
        }
    }

    fn widen(&mut self) {
        let factor = WIDENINGS.get(self.widenings).copied().unwrap_or(2);
        (self.width, self.widenings) = (self.width * factor, self.widenings + 1);
        self.bins.iter_mut().for_each(|bin| bin.index = bin.index.div_euclid(factor));
        self.bins.dedup_by(|next, bin| {
            if next.index == bin.index {
                (bin.kept, bin.lost) = (bin.kept + next.kept, bin.lost + next.lost);
            }
            next.index == bin.index
        });
    }

    pub fn is_empty(&self) -> bool {
        self.bins.is_empty()
    }

    /// In order of time.
    pub fn bins(&self) -> &[Bin] {
        &self.bins
    }

    pub fn width(&self) -> i64 {
        self.width
    }

    #[inline]
    pub fn start_of(&self, bin: &Bin) -> i64 {
        bin.index.saturating_mul(self.width)
    }

    pub fn events(&self) -> u64 {
        self.bins.iter().map(Bin::events).sum()
    }
}

impl Bin {
    pub fn events(&self) -> u64 {
        self.kept + self.lost
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn every_event_is_in_the_bin_of_its_time(times in prop::collection::vec(any::<i64>(), 0..600), shift in 1..40) {
            let times: Vec<_> = times.iter().map(|time| time >> shift).collect();
            let mut series = Series::coarse();
            times.iter().for_each(|&time| series.count(time, time % 2 == 0));
            prop_assert!(series.bins.len() <= series.max_bins && series.events() == times.len() as u64);
            for bin in series.bins() {
                let inside = times.iter().filter(|time| time.div_euclid(series.width) == bin.index);
                prop_assert_eq!(inside.filter(|&time| time % 2 == 0).count() as u64, bin.lost);
            }
        }
    }

    #[test]
    fn a_wild_time_leaves_the_bins_fine() {
        let mut series = Series::coarse();
        series.count(0, false);
        (0..1000).for_each(|tenth| series.count(1_768_478_400_000 * MILLI + tenth * 100 * MILLI, false));
        assert_eq!(series.width(), 500 * MILLI);
    }
}
