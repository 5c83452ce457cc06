//! Checks the GCRA buckets against a token bucket in exact arithmetic.

use std::time::Duration;

use proptest::prelude::*;

use super::*;

const SECOND: u64 = 1_000_000_000;
const GROUP: GroupId = GroupId::CATCH_ALL;

/// A token bucket, counted in `1/window` of a token so that nothing is rounded.
struct Model {
    allowance: Allowance,
    window: u128,
    level: u128,
    at: u64,
}

impl Model {
    fn new(allowance: Allowance, window: Duration) -> Self {
        let window = window.as_nanos();
        Self { allowance, window, level: u128::from(allowance.burst) * window, at: 0 }
    }

    fn holds(&mut self, cost: u64, now: u64) -> bool {
        let refill = u128::from(now - self.at) * u128::from(self.allowance.threshold);
        self.level = (self.level + refill).min(u128::from(self.allowance.burst) * self.window);
        self.at = now;
        self.level >= u128::from(cost) * self.window
    }
}

fn admit(buckets: &mut Buckets, size: u64, now: u64) -> bool {
    let has_room = buckets.has_room(GROUP, size, now);
    if has_room {
        buckets.charge(GROUP, size, now);
    }
    has_room
}

fn events(threshold: u64, seconds: u64) -> Buckets {
    let events = Some(Allowance { threshold, burst: threshold });
    Buckets::new(&Limit { window: Duration::from_secs(seconds), events, bytes: None }, false)
}

#[test]
fn a_burst_passes_at_once_and_then_the_rate() {
    let mut buckets = events(1000, 3600);
    let verdicts: Vec<bool> = (0..5000).map(|_| admit(&mut buckets, 1, 0)).collect();
    assert_eq!(verdicts, [[true; 1000].as_slice(), &[false; 4000]].concat());
    let mut passed_in = |minute: u64| {
        (1..=600).filter(|tenth| admit(&mut buckets, 1, (minute * 600 + tenth) * SECOND / 10)).count()
    };
    assert_eq!([0, 1, 2, 3, 4, 5].map(&mut passed_in), [16, 17, 17, 16, 17, 17]);
}

#[test]
fn a_threshold_of_zero_admits_nothing() {
    let mut buckets = events(0, 1);
    assert!(!admit(&mut buckets, 1, 0) && !admit(&mut buckets, 1, u64::MAX));
}

#[test]
fn the_largest_settings_do_not_overflow() {
    let mut buckets = events(crate::fixed_limits::THRESHOLD, crate::fixed_limits::WINDOW_SECONDS);
    assert!(admit(&mut buckets, 1, u64::MAX) && admit(&mut buckets, 1, u64::MAX));
}

fn allowance(thresholds: &'static [u64]) -> impl Strategy<Value = Option<Allowance>> {
    let allowance = (prop::sample::select(thresholds), 1..40u64)
        .prop_map(|(threshold, tenths)| Allowance { threshold, burst: (threshold * tenths / 10).max(1) });
    prop::option::weighted(0.7, allowance)
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn buckets_agree_with_the_model(
        events in allowance(&[1, 3, 7, 1000]),
        bytes in allowance(&[997, 300_000_000, 1 << 30, 50_000_000_000]),
        millis in prop::sample::select(&[1u64, 1000, 60_000, 86_400_000]),
        start in prop::sample::select(&[0, 1u64 << 63]),
        steps in prop::collection::vec((0..12u32, 0..1000u64, 1..1000u64), 1..400),
    ) {
        let window = Duration::from_millis(millis);
        let limit = Limit { window, events, bytes };
        let mut buckets = Buckets::new(&limit, false);
        let mut models: Vec<_> = limit.allowances().map(|(unit, it)| (unit, Model::new(it, window))).collect();
        let mut now = start;
        for (kind, share, size) in steps {
            let size = 1 + size * bytes.map_or(1, |bytes| bytes.burst) / 900;
            let ready_at = buckets.ready_at(GROUP, size);
            now = match kind {
                0..4 => now,
                4..8 => now + millis * 1000 * share / 7,
                8 => now + share * 3600 * SECOND,
                // The nanosecond at which room comes, and the one before it.
                9 => now.max(ready_at),
                _ => now.max(ready_at.saturating_sub(1)),
            };
            let expected = models.iter_mut().all(|(unit, model)| model.holds(unit.cost(size), now));
            prop_assert_eq!(admit(&mut buckets, size, now), expected);
            if bytes.is_none_or(|bytes| size <= bytes.burst) {
                prop_assert_eq!(expected, now >= ready_at);
            }
            for (unit, model) in models.iter_mut().filter(|_| expected) {
                model.level -= u128::from(unit.cost(size)) * model.window;
            }
        }
    }
}

#[test]
fn a_bucket_that_the_store_has_lost_refills_during_the_round_trip() {
    let events = Some(Allowance { threshold: 100, burst: 100 });
    for (lost_at, expected) in [(0.0, 0), (1.0, 50)] {
        let mut leases = Leases::new(&Limit { window: Duration::from_secs(1), events, bytes: None }, false);
        let request = leases.report(GROUP, SECOND)[0];
        let grant = BucketGrant { amount: 0, level: 0.0, stamp: BucketStamp { kept_until: 2.0, lost_at } };
        leases.receive(GROUP, &request, grant, 1, SECOND * 3 / 2);
        assert_eq!(leases.remaining(GROUP, SECOND * 3 / 2), expected);
    }
}
