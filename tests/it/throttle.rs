//! Event limits and groups.

use serde_json::json;

use crate::harness::{Finished, Sandbox, events, wait_for};

fn run_file(processors: &str, input: &str) -> Finished {
    let sandbox = Sandbox::new();
    sandbox.write("pipeline.yaml", format!("processors: [{processors}]"));
    sandbox.run(&["--config", "pipeline.yaml"], input).exited(0)
}

#[test]
fn the_first_1000_of_5000_pass() {
    // From a file, so that all are settled well within the 3.6 s that earn one more.
    let finished = Sandbox::new().run(&["--rate", "1000/60m"], events("api", 0..5000)).exited(0);
    let admitted = events("api", 0..1000);
    assert_eq!(finished.text(), admitted);
    assert_eq!(finished.stderr, "logweir: 5,000 received, 1,000 sent, 4,000 dropped\n");
    let expected = json!({
        "id": "throttle", "matched": 5000, "admitted": 1000, "excess": 4000,
        "admitted_bytes": admitted.len() - 1000, "excess_bytes": events("api", 1000..5000).len() - 4000,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&finished.report["processors"][0][key], value, "{key}");
    }
}

#[test]
fn after_the_burst_17_pass_a_minute() {
    let at = |second: u64| format!("{{\"ts\":{}}}\n", 1_700_000_000 + second);
    let input = at(0).repeat(5000) + &(1..=360).map(at).collect::<String>();
    let finished = Sandbox::new().run(&["--rate", "1000/60m", "--time-field", "ts"], input).exited(0);
    assert_eq!(finished.count("sent"), 1000 + 100);
}

#[test]
fn a_group_under_steady_overload_is_still_heard() {
    let sandbox = Sandbox::new();
    let mut worker = sandbox.start(&["--rate", "1/50ms"]);
    wait_for("five admissions", || {
        worker.feed(events("api", 0..20));
        (worker.stdout().lines().count() >= 5).then_some(())
    });
    assert!(worker.finish().exited(0).count("dropped") > 0);
}

#[test]
fn events_that_do_not_match_pass_and_use_no_capacity() {
    let (other, spared) = (events("web", 0..5), events("api", 100..105));
    let args = ["--rate", "2/1h", "-i", "service:api", "-x", "n:>=100", "--quiet"];
    let finished = Sandbox::new().run(&args, format!("{other}{spared}{}", events("api", 0..5))).exited(0);
    assert_eq!(finished.text(), format!("{other}{spared}{}", events("api", 0..2)));
    assert_eq!(finished.stderr, "");
}

#[test]
fn groups_are_told_apart_by_value() {
    let same = [
        (r#"{"a":200}"#, r#"{"a":"200"}"#),
        (r#"{"a":"é/"}"#, r#"{"a":"\u00e9\/"}"#),
        (r#"{"a":null}"#, "{}"),
        ("plain text", "{}"),
        (r#"{"a":1,"a":2}"#, r#"{"a":2}"#),
        (r#"{"a":1,"b":2}"#, "{\"b\":2,\"a\":1}\r"),
        (r#"{"a":[1,2]}"#, r#"{"a":[1,2],"c":1}"#),
        (r#"{"a":"x","took":NaN}"#, r#"{"a":"x","cut":"sh"#),
    ];
    let different = [
        (r#"{"a":""}"#, "{}"),
        (r#"{"a":"null"}"#, r#"{"a":null}"#),
        (r#"{"a":"a","b":"bc"}"#, r#"{"a":"ab","b":"c"}"#),
        (r#"{"a":"x"}"#, r#"{"b":"x"}"#),
        (r#"{"a":"x"}"#, r#"{"a":"X"}"#),
        (r#"{"a":18446744073709551616}"#, r#"{"a":18446744073709551617}"#),
        (r#"{"a":{"k":1}}"#, r#"{"a":{"k":2}}"#),
        (r#"{"a":"x","took":NaN}"#, r#"{"a":"y","took":NaN}"#),
    ];
    for (pairs, groups) in [(same, 1), (different, 2)] {
        for (one, other) in pairs {
            let finished = Sandbox::new().run(&["--rate", "1/1h", "-g", "a,b"], format!("{one}\n{other}\n"));
            assert_eq!(finished.exited(0).count("sent"), groups, "{one} and {other}");
        }
    }
}

#[test]
fn past_max_groups_new_groups_share_a_bucket_and_old_ones_keep_theirs() {
    let lines = |services: &str| services.chars().map(|s| events(&s.to_string(), 0..1)).collect::<String>();
    let throttle = "{type: throttle, threshold: 2, window: 1h, group_by: [service], max_groups: 2}";
    assert_eq!(run_file(throttle, &lines("aabcdefabb")).text(), lines("aabcdb"));
}

#[test]
fn ignore_when_missing_spares_events_that_lack_a_field() {
    let input = "{\"a\":1}\n{\"a\":1,\"b\":null}\n{\"a\":1,\"b\":\"\"}\n".repeat(3);
    for (ignore, sent) in [(true, 7), (false, 2)] {
        let throttle = format!(
            "{{type: throttle, threshold: 1, window: 1h, group_by: [a, b], ignore_when_missing: {ignore}}}"
        );
        assert_eq!(run_file(&throttle, &input).count("sent"), sent);
    }
}

#[test]
fn a_throttle_sees_only_what_the_one_before_it_admitted() {
    let throttles = "{type: throttle, threshold: 2, window: 1h, group_by: [service]},
        {type: throttle, threshold: 0, window: 1h, enabled: false},
        {id: all, type: throttle, threshold: 3, window: 1h}";
    let finished = run_file(throttles, &(events("a", 0..10) + &events("b", 0..10)));
    assert_eq!(finished.text(), events("a", 0..2) + &events("b", 0..1));
    let last = finished.report["processors"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["id"], &last["matched"]), (&json!("all"), &json!(4)));
}

#[test]
fn a_block_from_datadog_pastes_in() {
    let block = r#"{"id": "throttle-processor", "type": "throttle", "display_name": "Noisy", "enabled": true,
        "include": "service:api", "inputs": ["agent"], "threshold": 2, "window": 3600.0, "group_by": ["service"]}"#;
    let finished = run_file(block, &(events("api", 0..5) + &events("web", 0..5)));
    assert_eq!(finished.text(), events("api", 0..2) + &events("web", 0..5));
}

#[test]
fn a_misspelt_field_gets_one_warning() {
    for (field, lines, warnings) in [("servcie", 30_000, 1), ("servcie", 3, 1), ("service", 3000, 0)] {
        let finished =
            Sandbox::new().run(&["--rate", "1/1h", "-g", field], events("api", 0..lines)).exited(0);
        assert_eq!(
            finished.stderr.matches(&format!("groups by {field}, which is missing")).count(),
            warnings
        );
    }
}
