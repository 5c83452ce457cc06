//! The scheduler on a made-up clock, and the controller around it.

use std::net::SocketAddr;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use proptest::prelude::*;

use super::rejections::Rejections;
use super::scheduler::{RunId, Scheduler, Threshold};
use super::{FlowController, descriptors};
use crate::config::FlowControl;
use crate::fixed_limits::{RECENT_REJECTIONS, SILENCE};
use crate::testing::seeded;

const START: Duration = Duration::ZERO;
const TICK: Duration = Duration::from_nanos(1);

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn peer() -> SocketAddr {
    ([127, 0, 0, 1], 4000).into()
}

fn settings(launch_threshold: usize, runs_threshold: usize, backlog: usize) -> FlowControl {
    FlowControl { launch_threshold, runs_threshold, backlog, launch_timeout: seconds(30) }
}

impl Scheduler {
    fn with(settings: FlowControl) -> Self {
        let mut scheduler = Self::default();
        scheduler.settings = settings;
        scheduler
    }

    fn arrive(&mut self, now: Duration) -> Result<RunId, Threshold> {
        self.enter(now, usize::MAX).inspect(|_| self.advance(now))
    }

    /// A run that starts, sends something and falls silent.
    fn idle(&mut self, now: Duration) -> RunId {
        let id = self.arrive(now).unwrap();
        self.launched(id);
        self.start_silence(id, now);
        self.changed.clear();
        id
    }

    fn changes_at(&mut self, now: Duration) -> Vec<RunId> {
        self.advance(now);
        std::mem::take(&mut self.changed)
    }
}

#[test]
fn a_threshold_of_n_admits_exactly_n_and_the_backlog_holds_exactly_its_size() {
    for (n, backlog) in [(0, 0), (1, 0), (7, 0), (0, 2), (7, 3)] {
        for (settings, threshold) in
            [(settings(n, 99, backlog), Threshold::Launch), (settings(99, n, backlog), Threshold::Runs)]
        {
            let mut scheduler = Scheduler::with(settings);
            assert!((0..n + backlog).all(|_| scheduler.arrive(START).is_ok()));
            assert_eq!((scheduler.arrive(START), scheduler.counts()), (Err(threshold), [n, 0, backlog]));
        }
    }
}

#[test]
fn a_run_stops_launching_at_its_first_data_or_at_the_timeout() {
    let mut scheduler = Scheduler::with(settings(1, 9, 9));
    let [first, second, third] = [(); 3].map(|()| scheduler.arrive(START).unwrap());
    assert_eq!(scheduler.changes_at(START), [first]);
    scheduler.launched(first);
    assert_eq!(scheduler.changes_at(seconds(5)), [second]);
    // The time in the queue does not count.
    assert_eq!(scheduler.next_wake(seconds(5)), Some(seconds(35)));
    assert!(scheduler.changes_at(seconds(35) - TICK).is_empty());
    assert_eq!((scheduler.changes_at(seconds(35)), scheduler.counts()), (vec![third], [1, 2, 0]));
}

#[test]
fn a_silent_run_is_closed_only_for_a_queued_one_and_the_longest_silent_goes_first() {
    let mut scheduler = Scheduler::with(settings(9, 3, 9));
    let [first, second, _third] = [0, 1, 2].map(|time| scheduler.idle(seconds(time)));
    scheduler.end_silence(first);
    scheduler.start_silence(first, seconds(3));
    assert_eq!((scheduler.next_wake(seconds(999)), scheduler.changes_at(seconds(999))), (None, vec![]));

    let queued = scheduler.arrive(seconds(999)).unwrap();
    assert_eq!(scheduler.changes_at(seconds(999)), [second]);
    assert!(scheduler.must_close(second) && scheduler.is_queued(queued));
    scheduler.leave(second);
    assert_eq!(scheduler.changes_at(seconds(999)), [queued]);
}

#[test]
fn a_run_that_speaks_before_it_closes_is_spared() {
    let mut scheduler = Scheduler::with(settings(9, 1, 9));
    let talker = scheduler.idle(START);
    scheduler.arrive(START).unwrap();
    assert_eq!(scheduler.next_wake(START), Some(SILENCE));
    assert!(scheduler.changes_at(SILENCE - TICK).is_empty());
    assert_eq!(scheduler.changes_at(SILENCE), [talker]);
    scheduler.end_silence(talker);
    // Until it is silent again it may be waiting for a sink, which is not its fault.
    assert!(scheduler.changes_at(SILENCE * 9).is_empty() && !scheduler.must_close(talker));
}

#[test]
fn a_silent_run_is_closed_for_the_launch_threshold_too() {
    let mut scheduler = Scheduler::with(FlowControl { launch_timeout: SILENCE * 9, ..settings(1, 9, 9) });
    let [silent, queued] = [(); 2].map(|()| scheduler.arrive(START).unwrap());
    scheduler.start_silence(silent, START);
    scheduler.changed.clear();
    assert_eq!(scheduler.changes_at(SILENCE), [silent, queued]);
    assert!(scheduler.must_close(silent));
}

#[test]
fn a_threshold_of_zero_closes_nobody_since_that_would_make_no_room() {
    let mut scheduler = Scheduler::with(settings(9, 1, 9));
    scheduler.idle(START);
    scheduler.settings.runs_threshold = 0;
    scheduler.arrive(START).unwrap();
    assert!(scheduler.changes_at(SILENCE).is_empty());
}

#[test]
fn a_drain_starts_the_whole_queue_in_order_past_idle_runs() {
    let mut scheduler = Scheduler::with(settings(9, 1, 9));
    scheduler.idle(START);
    let [second, third] = [(); 2].map(|()| scheduler.arrive(START).unwrap());
    scheduler.is_draining = true;
    assert_eq!(scheduler.changes_at(START), [second]);
    scheduler.start_silence(second, START);
    assert_eq!(scheduler.changes_at(START), [third]);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn whatever_happens_runs_start_in_order_within_the_thresholds_and_none_waits_needlessly(
        (launches, runs, backlog) in (0..4usize, 0..6usize, 0..6usize),
        steps in prop::collection::vec((0..7, any::<usize>()), 0..200),
    ) {
        let (mut scheduler, mut now) = (Scheduler::with(settings(launches, runs, backlog)), START);
        let mut present: Vec<RunId> = Vec::new();
        for (step, pick) in steps {
            match (step, present.get(pick % present.len().max(1)).copied()) {
                (0 | 1, _) | (_, None) => present.extend(scheduler.arrive(now)),
                (2, Some(id)) => scheduler.launched(id),
                (3, Some(id)) => scheduler.start_silence(id, now),
                (4, Some(id)) => scheduler.end_silence(id),
                (5, Some(id)) => {
                    scheduler.leave(id);
                    present.retain(|other| *other != id);
                }
                _ => now += seconds(pick as u64 % 40),
            }
            scheduler.advance(now);
            let [launching, running, queued] = scheduler.counts();
            prop_assert_eq!(launching + running + queued, present.len());
            prop_assert!(launching <= launches && launching + running <= runs && queued <= backlog);
            prop_assert!(queued == 0 || launching == launches || launching + running == runs);
            prop_assert!(present.is_sorted_by_key(|id| scheduler.is_queued(*id)));
            prop_assert!(scheduler.next_wake(now).is_none_or(|wake| wake > now));
        }
    }
}

#[test]
fn the_backlog_is_cut_before_the_thresholds() {
    let fitted = [9000, 1100, 800, 1].map(|room| descriptors::fit(settings(900, 1000, 5000), room));
    let expected = [(900, 1000, 5000), (900, 1000, 100), (700, 700, 100), (1, 1, 0)];
    assert_eq!(fitted, expected.map(|(launches, runs, backlog)| settings(launches, runs, backlog)));
}

#[test]
fn runs_that_a_lowered_threshold_spares_still_count_against_the_descriptors() {
    let flow_control = FlowController::new(FlowControl::default());
    flow_control.0.state.lock().descriptors = Some(10);
    flow_control.adjust(settings(99, 8, 99));
    let _spared = [(); 8].map(|()| flow_control.enter(peer()).unwrap());
    flow_control.adjust(settings(99, 1, 99));
    let _queued = [(); 2].map(|()| flow_control.enter(peer()).unwrap());
    assert!(flow_control.enter(peer()).is_err_and(|rejection| rejection.reason.contains("ulimit -n")));
}

#[test]
fn a_run_counts_until_its_last_clone_is_dropped() {
    let flow_control = FlowController::new(settings(9, 1, 1));
    let [first, second] = [(); 2].map(|()| flow_control.enter(peer()).unwrap());
    let has_started = || pin!(second.started()).poll(&mut Context::from_waker(Waker::noop())).is_ready();
    let clone = first.clone();
    drop(first);
    assert!(!has_started());
    drop(clone);
    assert!(has_started());
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_rejections_gives_few_warnings_and_a_short_record() {
    let mut record = Rejections::default();
    assert_eq!((0..1000).filter_map(|_| record.record(peer(), "full".into()).1).count(), 1);
    for (pause, reason, warns, closing_warns) in [
        (1, "other", true, true),
        (9, "full", false, false),
        (1, "full", true, true),
        (0, "other", false, false),
    ] {
        tokio::time::advance(seconds(pause)).await;
        assert_eq!(record.record(peer(), reason.into()).1.is_some(), warns);
        assert_eq!(record.record_closing(peer()).is_some(), closing_warns);
    }
    assert_eq!((record.count(), record.recent().len()), (1004, RECENT_REJECTIONS));
    tokio::time::advance(seconds(10)).await;
    assert!(record.record_closing(peer()).unwrap().contains("Closed so far: 5"));
}
