//! Buckets that run on the events' own time.

use proptest::prelude::*;

use super::rig::*;

const START_MILLIS: u64 = 1_700_000_000_000;

fn on_event_time(keys: &str) -> Rig {
    Rig::new(&format!("clock: event\n{}", throttle(keys)))
}

fn at(group: usize, millis: u64) -> String {
    format!(r#"{{"g":{group},"ts":{}}}"#, START_MILLIS + millis)
}

#[test]
fn events_before_the_first_good_time_count_as_at_that_time() {
    let mut rig = on_event_time("threshold: 2, window: 2s");
    assert_eq!(rig.flood("0", 3), 2);
    assert_eq!([0, 999, 1000].map(|millis| rig.feed([at(0, millis)])), [0, 0, 1]);
    assert_eq!(rig.warnings.len(), 1);
}

#[test]
fn a_time_in_the_future_neither_refills_nor_blocks() {
    let mut rig = on_event_time("threshold: 1, window: 1s");
    let lines = [at(0, 0), r#"{"g":0,"ts":"2099-01-01T00:00:00Z"}"#.into(), at(0, 1000)];
    assert_eq!(lines.map(|line| rig.feed([line])), [1, 0, 1]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn out_of_order_times_agree_with_the_model(
        events in prop::collection::vec((0..3usize, prop_oneof![9 => 0..400u64, 1 => 0..900_000_000u64], 0..900u64), 1..200),
        batch in 1..50usize,
    ) {
        let mut rig = on_event_time("threshold: 3, window: 1s");
        // For each group, its latest time and its level in thousandths of an event.
        let (mut model, mut clock) = ([(0, 3000); 3], 1000);
        let (mut lines, mut expected) = (Vec::new(), Vec::new());
        for (group, step, lateness) in events {
            clock += step;
            let (latest, level) = &mut model[group];
            let time = (clock - lateness).max(*latest);
            *level = (*level + 3 * (time - *latest)).min(3000);
            *latest = time;
            lines.push(at(group, clock - lateness));
            if *level >= 1000 {
                *level -= 1000;
                expected.extend(lines.last().cloned());
            }
        }
        lines.chunks(batch).for_each(|lines| _ = rig.feed(lines.to_vec()));
        prop_assert!(rig.sent.iter().map(|(_, line)| line).eq(&expected));
    }
}
