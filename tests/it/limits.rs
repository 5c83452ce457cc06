//! What a throttle admits. The windows are so long that no bucket refills during a test.

use serde_json::json;

use crate::harness::{Finished, Sandbox, events};

fn throttle(settings: &str, input: &str) -> Finished {
    let file = format!("processors: [{{type: throttle, window: 300d, {settings}}}]");
    Sandbox::new().write("p.yaml", file).run(&["-c", "p.yaml"], input).exited(0)
}

/// Plain lines of these sizes.
fn sized(sizes: &[usize]) -> String {
    sizes.iter().map(|&size| "x".repeat(size) + "\n").collect()
}

#[test]
fn a_byte_limit_admits_whatever_still_fits() {
    let run = Sandbox::new().run(&["-r", "100B/300d"], sized(&[60, 50, 30, 11, 10, 1])).exited(0);
    assert_eq!(run.text(), sized(&[60, 30, 10]));
    let expected = json!({
        "id": "throttle", "matched": 6, "admitted": 3, "excess": 3, "admitted_bytes": 100, "excess_bytes": 62,
    });
    assert_eq!(run.report["processors"][0], expected);
}

#[test]
fn line_endings_cost_nothing() {
    let input = sized(&[50, 50, 1]).replace('\n', "\r\n");
    assert_eq!(throttle("threshold_bytes: 100", &input).text(), sized(&[50, 50]).replace('\n', "\r\n"));
}

#[test]
fn with_two_limits_excess_is_charged_to_neither() {
    let input = sized(&[60, 50, 50, 50, 20, 10, 5]);
    let run = Sandbox::new().run(&["-r", "3/300d", "-r", "100B/300d"], input).exited(0);
    assert_eq!(run.text(), sized(&[60, 20, 10]));
}

#[test]
fn a_burst_is_what_passes_at_once() {
    for (rate, burst, admitted) in [("100/300d", "7", 7), ("2/300d", "9", 9), ("1kB/300d", "50B", 5)] {
        let run = Sandbox::new().run(&["-r", rate, "--burst", burst], sized(&[10; 20])).exited(0);
        assert_eq!(run.count("sent"), admitted, "{rate} with a burst of {burst}");
    }
}

#[test]
fn an_event_larger_than_the_byte_bucket_is_excess() {
    assert_eq!(throttle("threshold_bytes: 1MB, burst_bytes: 100", &sized(&[101, 100])).text(), sized(&[100]));
}

#[test]
fn a_threshold_of_zero_admits_nothing() {
    for limit in ["threshold: 0", "threshold_bytes: 0"] {
        assert_eq!(throttle(limit, &sized(&[1, 1])).count("dropped"), 2);
    }
}

#[test]
fn the_first_override_that_matches_applies() {
    let settings = "threshold: 4, burst: 2, group_by: [service], overrides: [
        {include: 'service:api', threshold: 6},
        {include: 'service:a*', threshold: 0},
        {include: 'service:cart', burst: 3},
        {include: 'service:db', threshold_bytes: 1MB}]";
    let admitted = [("api", 6), ("auth", 0), ("cart", 3), ("db", 2), ("web", 2)];
    let input = admitted.map(|(service, _)| events(service, 0..10)).concat();
    let expected = admitted.map(|(service, count)| events(service, 0..count)).concat();
    assert_eq!(throttle(settings, &input).text(), expected);
}

#[test]
fn an_override_has_buckets_of_its_own_for_each_group() {
    let settings = "threshold: 1, group_by: [service], overrides: [{include: 'n:>=5', threshold: 2}]";
    let run = throttle(settings, &(events("a", 0..10) + &events("b", 0..10)));
    assert_eq!(run.text(), ["a", "b"].map(|service| events(service, 0..1) + &events(service, 5..7)).concat());
}

#[test]
fn events_that_are_left_alone_use_no_capacity() {
    let settings = "threshold: 1, exclude: 'n:<3', group_by: [service], ignore_when_missing: true";
    let run = throttle(settings, &("plain\nplain\n".to_owned() + &events("a", 0..10)));
    assert_eq!(run.text(), "plain\nplain\n".to_owned() + &events("a", 0..4));
}

#[test]
fn groups_past_max_groups_share_one_bucket() {
    let input = [events("a", 0..1), events("b", 0..1), events("c", 0..3), events("a", 1..3)];
    let run = throttle("threshold: 2, group_by: [service], max_groups: 1", &input.concat());
    assert_eq!(
        run.text(),
        [("a", 0..1), ("b", 0..1), ("c", 0..1), ("a", 1..2)].map(|(s, n)| events(s, n)).concat()
    );
    assert_eq!(run.stderr.matches("has reached max_groups").count(), 1, "{}", run.stderr);
}
