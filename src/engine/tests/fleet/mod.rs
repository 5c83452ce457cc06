//! Limits that several engines share through a model of the store.

mod prefer;
mod simulation;
mod sizing;

use proptest::prelude::*;
use proptest::sample::select;
use simulation::{Fleet, fleet_throttle};

use super::rig::{HOUR, MILLI, SECOND, pipeline};

/// Every 10 ms, gives each worker its number of events. Returns how many passed in all.
fn flood(fleet: &mut Fleet, batches: &[usize], seconds: u64) -> u64 {
    let step = |_| {
        fleet.wait(10 * MILLI);
        batches.iter().enumerate().map(|(worker, &count)| fleet.flood(worker, count)).sum::<u64>()
    };
    (0..seconds * 100).map(step).sum()
}

#[track_caller]
fn assert_near(passed: u64, expected: u64) {
    assert!(passed.abs_diff(expected) * 20 <= expected, "{passed} passed, where {expected} should");
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    #[test]
    fn a_flooded_fleet_uses_its_limit_and_no_more(
        threshold in 60..1500u64,
        window in 1..4u64,
        unit in select(&["threshold: @", "threshold_bytes: @0", "threshold: @, threshold_bytes: @00"]),
        others in prop::collection::vec(select(&[0, 0, 1, 30]), 0..5),
    ) {
        let batches = [&[20][..], &others].concat();
        let keys = format!("{}, window: {window}", unit.replace('@', &threshold.to_string()));
        let passed = flood(&mut Fleet::new(batches.len(), &keys), &batches, 4 * window);
        let most = threshold * 5;
        prop_assert!(passed <= most && (passed * 100 >= most * 97 || passed * 100 > 97 * 20 * 400 * window), "{passed} of {most}");
    }
}

#[test]
fn workers_under_the_limit_lose_nothing_and_seldom_ask() {
    let mut fleet = Fleet::new(3, "threshold: 100000, window: 10s");
    assert_eq!(flood(&mut fleet, &[40, 20, 1], 10), 61_000);
    assert!(fleet.store.round_trips < 100, "{}", fleet.store.round_trips);
}

#[test]
fn a_burst_is_exact_and_one_round_trip_serves_a_batch_of_many_groups() {
    let mut fleet = Fleet::new(2, "threshold: 10, window: 1h");
    let before = fleet.store.round_trips;
    assert_eq!(fleet.feed(0, (0..4000).map(|event| event % 200)), 2000);
    assert_eq!(fleet.feed(1, 0..201), 1);
    assert_eq!(fleet.store.round_trips - before, 2);
}

#[test]
fn a_group_that_is_out_does_not_ask_before_it_can_have_any() {
    let mut fleet = Fleet::new(1, "threshold: 60, window: 1h");
    assert_eq!(flood(&mut fleet, &[5], 59), 60);
    let draws = fleet.store.draws;
    assert_eq!((flood(&mut fleet, &[5], 1), fleet.store.draws), (0, draws));
    assert_eq!((flood(&mut fleet, &[5], 1), fleet.store.draws), (1, draws + 1));
}

#[test]
fn a_worker_that_falls_silent_or_stops_gives_its_lease_back() {
    let mut fleet = Fleet::new(3, "threshold: 10000, window: 300d");
    let taken = flood(&mut fleet, &[0, 20, 20], 1);
    fleet.stop(2);
    (0..6).for_each(|_| fleet.wait(SECOND));
    assert_eq!(fleet.flood(0, 10_000), 10_000 - taken - 8);
}

#[test]
fn through_an_outage_each_worker_has_an_equal_share_and_no_second_burst() {
    for loses_data in [false, true] {
        let mut fleet = Fleet::new(3, "threshold: 6000, window: 10s");
        flood(&mut fleet, &[50; 3], 2);
        fleet.store.is_down = true;
        assert_near(flood(&mut fleet, &[50; 3], 5), 3000);
        if loses_data {
            fleet.store.buckets.clear();
        }
        fleet.store.is_down = false;
        assert_near(flood(&mut fleet, &[50; 3], 5), 3000);
        assert_near(flood(&mut fleet, &[50, 0, 0], 5), 3000);
        fleet.store.is_down = true;
        assert_near(flood(&mut fleet, &[50, 0, 0], 15), 3000);
    }
}

#[test]
fn a_share_of_less_than_one_event_still_lets_some_through() {
    let mut fleet = Fleet::new(4, "threshold: 2, window: 1h");
    fleet.store.is_down = true;
    let mut after = |nanos| {
        fleet.wait(nanos);
        fleet.flood(0, 9)
    };
    assert_eq!([0, HOUR, HOUR].map(&mut after), [1, 0, 1]);
}

#[test]
fn a_reload_refills_nothing_and_a_lower_limit_applies_at_once() {
    let mut fleet = Fleet::new(1, "threshold: 100000, window: 300d");
    flood(&mut fleet, &[100], 1);
    let mut reload_and_flood = |keys| {
        fleet.engines[0].reconfigure(&pipeline(&fleet_throttle(keys)).processors, fleet.now);
        fleet.flood(0, 1000)
    };
    assert_eq!(reload_and_flood("threshold: 80, window: 300d"), 80 + 80 / 8);
    assert_eq!(reload_and_flood("threshold: 500, window: 300d"), 0);
    assert_eq!(
        reload_and_flood("threshold: 500, window: 300d, overrides: [{include: 'g:0', threshold: 7}]"),
        7
    );
}

#[test]
fn a_full_table_forgets_no_group_that_an_event_waits_for() {
    let mut fleet = Fleet::new(1, "threshold: 2, window: 1s, max_groups: 3");
    assert_eq!(fleet.feed(0, (0..50).map(|event| event % 10)), 3 * 2 + 2);
    fleet.wait(HOUR);
    assert_eq!(fleet.feed(0, (0..50).map(|event| 10 + event % 10)), 3 * 2 + 2);
}

#[test]
fn unlimited_events_need_no_store() {
    for prefer in ["", "prefer: ['g:1'],"] {
        let keys =
            format!("threshold: 5, window: 1h, {prefer} overrides: [{{include: 'g:0', unlimited: true}}]");
        let mut fleet = Fleet::new(2, &keys);
        assert_eq!((fleet.flood(0, 500), fleet.store.draws), (500, 0));
        fleet.store.is_down = true;
        assert_eq!(flood(&mut fleet, &[3, 3], 5), 3000);
    }
}
