//! Weights for scores that favour recent events. A new event weighs more, in place of old ones decaying, so
//! a score changes only when its own group has an event.

/// A period is 2^30 ns, about a second, and an event's weight doubles every 56 periods: a minute.
const PERIOD_BITS: u32 = 30;
const PERIODS_PER_DOUBLING: f64 = 56.0;
/// All scores are scaled down before the weight gets near what an `f64` holds.
const MAX_DOUBLINGS: f64 = 900.0;

#[derive(Default)]
pub struct Recency {
    /// The period in which an event weighs 1, and the period that `weight` was computed for.
    origin: u64,
    period: Option<u64>,
    weight: f64,
}

impl Recency {
    /// The weight of an event at `now`. Now and then, `rescale` must first multiply every score by a factor.
    #[inline]
    pub fn weight(&mut self, now: u64, rescale: impl FnOnce(f64)) -> f64 {
        if self.period != Some(now >> PERIOD_BITS) {
            self.update(now >> PERIOD_BITS, rescale);
        }
        self.weight
    }

    #[cold]
    fn update(&mut self, period: u64, rescale: impl FnOnce(f64)) {
        let doublings = |origin: u64| (period as f64 - origin as f64) / PERIODS_PER_DOUBLING;
        if doublings(self.origin) > MAX_DOUBLINGS {
            rescale((-doublings(self.origin)).exp2());
            self.origin = period;
        }
        (self.period, self.weight) = (Some(period), doublings(self.origin).exp2().max(f64::MIN_POSITIVE));
    }
}
