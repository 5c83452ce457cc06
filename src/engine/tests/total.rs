//! A total that groups share.

use proptest::prelude::*;
use proptest::sample::select;

use super::rig::*;

const WINDOW: u64 = 20 * SECOND;
const WINDOWS: u64 = 12;

/// Sends each group at its rate for each window, in batches with the groups one after another.
/// Returns, for each group, what it offered and what passed once a window had gone by.
fn overload(rig: &mut Rig, rates: &[u64], batches_per_window: u64) -> Vec<(u64, u64)> {
    let mut counts = vec![(0, 0); rates.len()];
    for batch in 0..WINDOWS * batches_per_window {
        for (group, rate) in rates.iter().enumerate() {
            let offered = rate * (batch + 1) / batches_per_window - rate * batch / batches_per_window;
            let passed = if offered > 0 { rig.flood(&format!("{group:02}"), offered as usize) } else { 0 };
            if batch >= batches_per_window {
                counts[group] = (counts[group].0 + offered, counts[group].1 + passed as u64);
            }
        }
        rig.wait(WINDOW / batches_per_window);
    }
    counts
}

proptest! {
    #![proptest_config(crate::testing::seeded(60))]

    #[test]
    fn the_total_holds_is_used_and_spares_quiet_groups(
        total in 40..160u64,
        is_in_bytes: bool,
        batches_per_window in select(&[4, 4, 5, 16, 200]),
        loud in prop::collection::vec(11..40u64, 1..4),
        middling in prop::collection::vec(50..150u64, 0..4),
        quiet in prop::collection::vec(1..50u64, 1..12),
    ) {
        let share = total as f64 / (loud.len() + middling.len() + quiet.len()) as f64;
        let of_share = |percent: &u64| (share * *percent as f64 / 100.0) as u64;
        let rates: Vec<u64> = loud.iter().map(|tenths| total * tenths / 10).chain(middling.iter().chain(&quiet).map(of_share)).collect();
        let threshold = if is_in_bytes { format!("threshold_bytes: {}", total * 10) } else { format!("threshold: {total}") };
        let mut rig = Rig::new(&throttle(&format!("total: {{{threshold}, window: 20s}}")));
        let counts = overload(&mut rig, &rates, batches_per_window);

        let (mut level, mut at) = (total * WINDOW, 0);
        for &(time, _) in &rig.sent {
            level = (level + (time - at) * total).min(total * WINDOW).checked_sub(WINDOW).expect("over the total");
            at = time;
        }
        let passed: u64 = counts.iter().map(|(_, passed)| passed).sum();
        prop_assert!(passed * 100 >= 97 * total * (WINDOWS - 1), "{passed} passed");
        for (offered, passed) in &counts[counts.len() - quiet.len()..] {
            prop_assert_eq!(offered, passed);
        }
    }
}

#[test]
fn loud_groups_get_equal_parts_however_loud_they_are() {
    for batches_per_window in [4, 100] {
        let mut rig = Rig::new(&throttle("total: {threshold: 300, window: 20s}"));
        let counts = overload(&mut rig, &[1500, 600, 120, 60], batches_per_window);
        let each_window: Vec<u64> = counts.iter().map(|(_, passed)| passed / (WINDOWS - 1)).collect();
        assert!(
            each_window[..3].iter().all(|passed| (70..=100).contains(passed)) && each_window[3] >= 58,
            "{each_window:?}"
        );
    }
}

#[test]
fn batches_a_whole_window_apart_still_use_the_total() {
    let mut rig = Rig::new(&throttle("total: {threshold: 200, window: 20s}"));
    let counts = overload(&mut rig, &[900, 5], 1);
    assert!(counts[0].1 > 180 * (WINDOWS - 1) && counts[1].0 == counts[1].1, "{counts:?}");
}

#[test]
fn a_sudden_flood_leaves_room_for_groups_not_yet_seen() {
    let mut rig = Rig::new(&throttle("total: {threshold: 100, window: 1h}"));
    assert_eq!((rig.flood("loud", 5000), rig.feed((0..99).map(event))), (50, 50));
}

#[test]
fn without_groups_the_total_is_a_plain_bucket() {
    let mut rig = Rig::new("processors: [{type: throttle, total: {threshold: 100, window: 1h}}]");
    assert_eq!(rig.flood("any", 5000), 100);
}

#[test]
fn a_total_of_one_passes_one_each_window() {
    let mut rig = Rig::new(&throttle("total: {threshold: 1, window: 20s}"));
    overload(&mut rig, &[50], 10);
    assert_eq!(rig.sent.len() as u64, WINDOWS);
}

#[test]
fn an_event_needs_room_in_its_own_bucket_and_in_the_total() {
    let mut rig = Rig::new(&throttle("threshold: 2, window: 1h, total: {threshold: 100}"));
    assert_eq!((rig.flood("loud", 5000), rig.feed((0..200).map(event))), (2, 98));
}

#[test]
fn delayed_groups_take_turns_at_the_total() {
    let mut rig = Rig::new(&throttle("overflow_action: delay, total: {threshold: 1, window: 1s}"));
    rig.feed(["a", "a", "a", "a", "b", "b"].map(event));
    rig.wait(HOUR);
    let expected = (0..).map(|second| second * SECOND).zip(["a", "a", "b", "a", "b", "a"].map(event));
    assert_eq!(rig.sent, expected.collect::<Vec<_>>());
}

#[test]
fn a_pattern_is_part_of_the_group() {
    let mut rig = Rig::new(&throttle("threshold: 1, window: 1h, group_by_pattern: true, summary: 1s"));
    assert_eq!(rig.feed(["took 5 ms", "took 71 ms", "disk full"].map(String::from)), 2);
    rig.wait(SECOND);
    assert_eq!(rig.summaries[0]["logweir"]["group"].to_string(), r#"{"g":null,"_pattern_":"took <*> ms"}"#);
}
