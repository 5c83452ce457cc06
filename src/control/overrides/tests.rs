use std::time::Duration;

use serde_json::{Value, json};

use super::{Record, Records};
use crate::fixed_limits::ENDED_OVERRIDES;

const STORE_START: i64 = 1_800_000_000_000;
const HOUR: i64 = 3_600_000;

fn at(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn worker(skew: i64) -> Records {
    let mut records = Records::default();
    records.start_clock(STORE_START + skew, at(0));
    records
}

/// `None` deletes.
fn change(worker: &mut Records, name: &str, threshold: Option<u64>, now: Duration) {
    worker
        .write(Record { name: name.into(), settings: threshold.map(Value::from), ..Record::default() }, now);
}

fn exchange(worker: &mut Records, fleet: &mut Records, now: Duration) {
    worker.correct_clock(STORE_START + now.as_millis() as i64, now);
    for _ in 0..4 {
        worker.merge(fleet);
        if std::mem::replace(fleet, worker.for_fleet(now)) == *fleet {
            return;
        }
    }
    panic!("the worker keeps writing");
}

fn live(records: &Records) -> Value {
    records.iter().filter_map(|record| Some((record.name.clone(), record.settings.clone()?))).collect()
}

#[test]
fn the_later_change_wins_and_a_ttl_keeps_its_length_whatever_the_clocks_say() {
    for skew in [-HOUR, HOUR] {
        let (mut first, mut second, mut fleet) = (worker(skew), worker(-skew), Records::default());
        change(&mut first, "a", Some(1), at(1));
        let expires_at = Some(first.time(at(60)));
        first.write(
            Record { name: "b".into(), settings: Some(json!(1)), expires_at, ..Record::default() },
            at(1),
        );
        change(&mut second, "a", Some(2), at(2));
        exchange(&mut second, &mut fleet, at(3));
        exchange(&mut first, &mut fleet, at(4));
        exchange(&mut second, &mut fleet, at(5));
        for worker in [&first, &second] {
            assert_eq!(live(worker), json!({"a": 2, "b": 1}));
            assert_eq!(worker.monotonic(worker.get("", "b").unwrap().expires_at.unwrap()), at(60));
        }
    }
}

#[test]
fn a_delete_holds_after_its_record_is_forgotten() {
    let (mut busy, mut fleet) = (worker(0), Records::default());
    change(&mut busy, "kept", Some(1), at(1));
    change(&mut busy, "deleted", Some(1), at(1));
    exchange(&mut busy, &mut fleet, at(1));
    let mut cut_off = busy.clone();
    change(&mut cut_off, "unsent", Some(1), at(2));
    change(&mut busy, "deleted", None, at(3));
    exchange(&mut busy, &mut fleet, at(3));
    (0..ENDED_OVERRIDES).for_each(|number| change(&mut busy, &number.to_string(), None, at(4)));
    exchange(&mut busy, &mut fleet, at(9));
    assert_eq!((fleet.get("", "deleted"), fleet.iter().count()), (None, ENDED_OVERRIDES + 1));

    exchange(&mut cut_off, &mut fleet, at(10));
    exchange(&mut busy, &mut fleet, at(11));
    for records in [&cut_off, &busy, &fleet] {
        assert_eq!(live(records), json!({"kept": 1, "unsent": 1}));
    }
}

#[test]
fn workers_agree_on_the_last_changes_after_any_cuts_and_losses() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut workers, mut fleet) = ([-HOUR, 0, HOUR].map(worker), Records::default());
        let mut expected = std::collections::BTreeMap::new();
        for second in 0..40 {
            let worker = &mut workers[random.usize(..3)];
            match random.u8(..10) {
                0 => fleet = Records::default(),
                1..5 => exchange(worker, &mut fleet, at(second)),
                _ => {
                    let (name, threshold) = (random.u8(..3).to_string(), random.bool().then_some(second));
                    change(worker, &name, threshold, at(second));
                    expected.insert(name, threshold);
                }
            }
        }
        (0..6).for_each(|turn| exchange(&mut workers[turn % 3], &mut fleet, at(40)));
        let expected: Value = expected.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        workers.iter().for_each(|worker| assert_eq!(live(worker), expected, "seed {seed}"));
    }
}
