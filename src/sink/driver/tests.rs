//! The driver's concurrency, backoff and isolation logic, against models of receivers.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;

use super::backoff::pause;
use super::concurrency::ConcurrencyLimit;
use super::isolation::{Isolation, Trial};
use crate::config::Concurrency;
use crate::fixed_limits::SINK_CONCURRENCY;

#[test]
fn pauses_double_with_jitter_and_honour_retry_after() {
    for (failures, retry_after, range) in
        [(1, None, 25..=50), (3, None, 100..=200), (99, None, 1000..=2000), (1, Some(10), 10_000..=11_000)]
    {
        let draw = |_| pause(failures, retry_after.map(Duration::from_secs)).as_millis();
        let pauses: HashSet<_> = (0..100).map(draw).collect();
        assert!(pauses.len() > 10 && pauses.iter().all(|pause| range.contains(pause)), "{pauses:?}");
    }
}

/// Sends 20,000 requests. `latency` is told a request's number and how many others the receiver has, and
/// gives milliseconds, or `None` for a 429. Returns the mean in flight over the last half, and the 429s.
fn run_auto(mut latency: impl FnMut(usize, usize) -> Option<u64>) -> (f64, usize) {
    const REQUESTS: usize = 20_000;
    let (mut limit, mut stamps) = (ConcurrencyLimit::new(Concurrency::Auto), Vec::new());
    let (mut in_flight, mut now, mut refused, mut total) = (BinaryHeap::new(), 0, 0, 0);
    while stamps.len() < REQUESTS {
        if in_flight.len() >= limit.get() {
            let Reverse((end, millis, request)) = in_flight.pop().unwrap();
            now = end;
            limit.count_answer(stamps[request], Duration::from_millis(millis), true);
            continue;
        }
        let (request, stamp) = (stamps.len(), limit.record_send(in_flight.len()));
        stamps.push(stamp);
        match latency(request, in_flight.len()) {
            Some(millis) => in_flight.push(Reverse((now + millis, millis, request))),
            None => {
                refused += 1;
                limit.count_overload(stamp);
            }
        }
        total += if request >= REQUESTS / 2 { in_flight.len() } else { 0 };
    }
    (total as f64 / (REQUESTS / 2) as f64, refused)
}

#[test]
fn auto_settles_at_a_receiver_s_capacity_with_few_429s() {
    for capacity in [1, 3, 8, 50] {
        let (in_flight, refused) = run_auto(|_, others| (others < capacity).then_some(100));
        assert!(in_flight > 0.9 * capacity as f64 && refused < 40, "{capacity}: {in_flight}, {refused}");
    }
}

#[test]
fn auto_follows_a_capacity_that_changes() {
    for (before, after) in [(40, 5), (5, 40)] {
        let capacity = |request| if request < 2000 { before } else { after };
        let (in_flight, refused) = run_auto(|request, others| (others < capacity(request)).then_some(100));
        assert!(in_flight > 0.9 * after as f64 && refused < 40, "{after}: {in_flight}, {refused}");
    }
}

#[test]
fn auto_keeps_the_queue_of_a_receiver_that_slows_down_short() {
    let (in_flight, _) = run_auto(|_, others| Some(100 * (others as u64 + 1).max(10) / 10));
    assert!((9.0..20.0).contains(&in_flight), "{in_flight}");
}

#[test]
fn auto_is_not_held_back_by_latency_that_is_not_its_doing() {
    let mut rng = Rng::with_seed(crate::testing::seed());
    let steady = run_auto(|_, _| Some(100));
    let noisy = run_auto(|_, _| Some(rng.u64(20..300)));
    let slower = run_auto(|request, _| Some(if request < 2000 { 20 } else { 200 }));
    for (in_flight, _) in [steady, noisy, slower] {
        assert!(in_flight > 0.75 * SINK_CONCURRENCY as f64, "{steady:?} {noisy:?} {slower:?}");
    }
}

/// Searches `events` that have failed together, for up to `trials`. Returns those that passed and were rejected.
fn search(events: usize, trials: usize, mut fails: impl FnMut(&[usize]) -> bool) -> (Vec<usize>, Vec<usize>) {
    let (mut isolation, mut backlog) = (Isolation::new(events, events), VecDeque::from_iter(0..events));
    let (mut passed, mut rejected) = (Vec::new(), Vec::new());
    for _ in 0..trials {
        if isolation.remaining() == 0 {
            break;
        }
        let trial = isolation.next(backlog.len(), !passed.is_empty());
        let places = match trial {
            Trial::First(count) => 0..count,
            Trial::Later(place) => place..place + 1,
            Trial::Repeat => 0..0,
        };
        let sent: Vec<_> = backlog.range(places.clone()).copied().collect();
        let outcome = match fails(&sent) {
            false => &mut passed,
            true if isolation.fail(trial, sent.len()) => &mut rejected,
            true => continue,
        };
        outcome.extend(backlog.drain(places));
        isolation.pass(trial, sent.len());
    }
    (passed, rejected)
}

#[test]
fn a_bad_event_is_found_wherever_it_is_in_few_trials() {
    fastrand::seed(1);
    for bad in 0..200 {
        let (mut passed, rejected) = search(200, 100, |sent| sent.contains(&bad));
        passed.push(bad);
        passed.sort_unstable();
        assert_eq!((passed, rejected), (Vec::from_iter(0..200), vec![bad]));
    }
}

#[test]
fn an_outage_rejects_nothing_and_neither_do_balanced_receivers_of_which_some_are_broken() {
    assert_eq!(search(200, 10_000, |_| true), (vec![], vec![]));
    fastrand::seed(1);
    for receivers in 2..6 {
        let mut turns = (0..receivers).cycle();
        let rejections =
            (0..200).filter(|_| !search(50, 1000, |_| turns.next() != Some(0)).1.is_empty()).count();
        assert_eq!(rejections, 0, "with {receivers}");
    }
}

#[test]
fn random_failures_blame_a_sound_event_in_fewer_than_one_in_10_000_searches() {
    let mut rng = Rng::with_seed(2);
    fastrand::seed(1);
    for chance in [0.3, 0.5, 0.7] {
        let blamed = (0..30_000).filter(|_| !search(8, 1000, |_| rng.f64() < chance).1.is_empty()).count();
        assert!(blamed < 3, "{blamed} at {chance}");
    }
}
