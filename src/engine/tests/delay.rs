//! Delaying the excess.

use proptest::prelude::*;
use serde_json::Value;

use super::rig::*;

#[test]
fn held_events_leave_one_at_a_time_while_other_groups_pass() {
    let mut rig = Rig::new(&throttle("threshold: 2, window: 1s, overflow_action: delay"));
    assert_eq!((rig.flood("loud", 5), rig.flood("quiet", 1)), (2, 1));
    rig.wait(HOUR);
    assert_eq!(rig.sent.iter().map(|(time, _)| time / MILLI).collect::<Vec<_>>(), [0, 0, 0, 500, 1000, 1500]);
}

#[test]
fn a_late_wake_up_releases_no_more_than_the_burst() {
    let mut rig = Rig::new(&throttle("threshold: 2, window: 1s, overflow_action: delay"));
    rig.flood("a", 100);
    rig.now.monotonic = HOUR;
    assert_eq!(rig.feed([]), 2);
}

proptest! {
    #![proptest_config(crate::testing::seeded(100))]

    #[test]
    fn delay_loses_nothing_keeps_order_and_holds_the_rate(
        burst in 1..6u64,
        delayed in prop::sample::select(&[1, 500, 1 << 20]),
        batches in prop::collection::vec((0..700u64, prop::collection::vec((0..3usize, 0..120usize), 1..12)), 1..12),
    ) {
        let keys = format!("threshold: 7, burst: {burst}, threshold_bytes: 300, burst_bytes: 100, window: 1s");
        let mut rig = Rig::new(&throttle(&format!("{keys}, overflow_action: delay, max_delay_bytes: {delayed}")));
        let mut input = [const { Vec::new() }; 3];
        for (pause, events) in batches {
            rig.wait(pause * MILLI);
            rig.feed(events.into_iter().map(|(group, pad)| {
                let line = format!(r#"{{"g":{group},"n":{},"p":"{}"}}"#, input[group].len(), "x".repeat(pad));
                input[group].push(line.clone());
                line
            }));
        }
        rig.wait(HOUR);
        prop_assert!(!rig.engine.has_events());
        for (group, input) in input.iter().enumerate() {
            let sent: Vec<_> = rig.sent.iter().filter(|(_, line)| serde_json::from_str::<Value>(line).unwrap()["g"] == group).collect();
            prop_assert!(sent.iter().map(|(_, line)| line).eq(input));
            for (first, (start, _)) in sent.iter().enumerate() {
                let mut bytes = 0;
                for (count, (end, line)) in (1..).zip(&sent[first..]) {
                    // An event larger than the bucket needs only a full one, and leaves it in debt.
                    let needed = bytes + (line.len() as u64).min(100);
                    bytes += line.len() as u64;
                    prop_assert!(count * SECOND <= burst * SECOND + 7 * (end - start));
                    prop_assert!(needed * SECOND <= 100 * SECOND + 300 * (end - start));
                }
            }
        }
    }
}
