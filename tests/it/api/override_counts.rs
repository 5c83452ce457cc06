//! What overrides catch and miss, and the groups that no limit sees.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start};
use crate::client::Api;
use crate::harness::{Sandbox, events};

fn put(api: &Api, name: &str, body: Value) {
    api.send("PUT", &format!("{NOISY}/overrides/{name}"), body).ok();
}

/// The `matched`, `missed` and `seen` of an emergency override.
fn counts(api: &Api, name: &str) -> Value {
    let settings = api.get(NOISY);
    let entry =
        settings["emergency_overrides"].as_array().unwrap().iter().find(|it| it["id"] == name).unwrap();
    json!([entry["matched"], entry["missed"], entry["seen"]])
}

fn lines(fields: Value, count: usize) -> String {
    format!("{fields}\n").repeat(count)
}

#[test]
fn a_clamp_says_why_it_catches_nothing() {
    let sandbox = Sandbox::new();
    let throttle = THROTTLE.replace('}', ", include: '-env:dev', exclude: 'status:error'}");
    let (mut worker, api) =
        start(&sandbox, &format!("{{type: filter, include: '-env:test'}}, {throttle}"), "");
    worker.feed(events("auth", 0..1));
    api.settled(1);
    put(&api, "auth", json!({"include": "service:auth", "threshold": 0}));
    put(&api, "typo", json!({"include": "servce:cart", "threshold": 0}));
    put(&api, "eu", json!({"include": "region:eu", "unlimited": true}));
    worker.feed(lines(json!({"service": "auth", "status": "error"}), 50));
    worker.feed(lines(json!({"service": "auth", "env": "dev", "status": "error"}), 7));
    worker.feed(lines(json!({"service": "auth", "region": "eu"}), 30));
    worker.feed(lines(json!({"service": "auth", "env": "test", "status": "error"}), 5));
    worker.feed(events("auth", 0..2) + &events("cart", 0..3));
    assert_eq!(api.settled(98)["sent"], 91);
    let none = json!({"excluded": 0, "not_included": 0, "shadowed": 0});
    assert_eq!(counts(&api, "auth"), json!([2, {"excluded": 50, "not_included": 7, "shadowed": 30}, 92]));
    assert_eq!(counts(&api, "typo"), json!([0, none, 92]));
    assert_eq!(counts(&api, "eu"), json!([30, none, 92]));

    let groups = api.get(&format!("{NOISY}/groups?sort=excluded"))["groups"].clone();
    assert_eq!((&groups[0]["group"]["service"], &groups[0]["excluded"]), (&json!("auth"), &json!(50)));
    assert_eq!((&groups[1]["group"]["service"], &groups[1]["excluded"]), (&json!("cart"), &json!(0)));
    let found = api.get(&format!("{NOISY}/groups?q=AR"))["groups"].take();
    assert_eq!((&found[0]["key"], found.get(1)), (&groups[1]["key"], None));

    put(&api, "eu", json!({"include": "region:eu", "threshold": 1}));
    assert_eq!(counts(&api, "eu"), json!([30, none, 92]));
    put(&api, "eu", json!({"include": "region:us", "threshold": 1}));
    assert_eq!(counts(&api, "eu"), json!([0, none, 0]));
}

#[test]
fn events_that_lack_the_grouping_field_are_missed_for_that_reason() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, &THROTTLE.replace('}', ", ignore_when_missing: true}"), "");
    put(&api, "eu", json!({"include": "region:eu", "threshold": 0}));
    worker.feed(lines(json!({"region": "eu"}), 3));
    api.settled(3);
    assert_eq!(counts(&api, "eu")[1]["missing_field"], 3);
}

#[test]
fn counts_show_everywhere_and_outlast_reloads_and_settings_that_are_sent_back() {
    let sandbox = Sandbox::new();
    let throttle = THROTTLE.replace('}', ", overrides: [{include: 'service:vip', unlimited: true}]}");
    let quota = "{id: daily, type: quota, limit: {enforce: events, limit: 5},
        overrides: [{fields: [{name: service, value: vip}], unlimited: true}]}";
    let (mut worker, api) = start(&sandbox, &format!("{throttle}, {quota}"), "");
    put(&api, "cart", json!({"include": "service:cart", "threshold": 1}));
    let stale = api.get("/v1/processors");
    worker.feed(events("vip", 0..40) + &events("cart", 0..3));
    assert_eq!(api.settled(43)["sent"], 41);
    for settings in stale["processors"].as_array().unwrap() {
        api.send("PATCH", &format!("/v1/processors/{}", settings["id"].as_str().unwrap()), settings).ok();
    }
    worker.signal(Signal::HUP);
    worker.wait_for_stderr("reloaded");

    let all = api.get("/v1/processors")["processors"].clone();
    assert_eq!(all[0]["overrides"], json!([{"include": "service:vip", "unlimited": true, "matched": 40}]));
    assert_eq!(
        (&all[0]["emergency_overrides"][0]["matched"], &all[1]["overrides"][0]["matched"]),
        (&json!(3), &json!(40))
    );
    assert_eq!(api.get(&format!("{NOISY}/groups?q=vip"))["groups"][0]["remaining"], Value::Null);
    let series = |labels| format!("logweir_override_matched_events_total{{{labels}}}");
    api.wait_for_metric(&series(r#"processor="noisy",override="cart",kind="emergency""#), 3);
    api.wait_for_metric(&series(r#"processor="daily",override="service:vip",kind="file""#), 40);
    let expected = json!([{"include": "service:vip", "emergency": false, "matched": 40}]);
    assert_eq!(api.get("/v1/report")["processors"][1]["overrides"], expected);
    assert_eq!(worker.finish().exited(0).report["processors"][1]["overrides"], expected);
}

#[test]
fn unlimited_is_described_and_is_refused_beside_a_limit() {
    let check = |processor: String| {
        let sandbox = Sandbox::new();
        sandbox.write("p.yaml", format!("processors: [{processor}]"));
        let output = sandbox.command(&["check", "-c", "p.yaml"]).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let throttle =
        |keys| THROTTLE.replace('}', &format!(", overrides: [{{include: 'a:b', unlimited: true{keys}}}]}}"));
    let quota = |keys| {
        format!(
            "{{type: quota, limit: {{enforce: events, limit: 5}}, overrides: [{{fields: [{{name: a, value: b}}], unlimited: true{keys}}}]}}"
        )
    };
    for processor in [throttle(""), quota("")] {
        let (code, text) = check(processor);
        assert!(code == Some(0) && text.contains("`: unlimited"), "{text}");
    }
    for processor in [
        throttle(", threshold: 5"),
        throttle(", burst_bytes: 5"),
        quota(", limit: {enforce: events, limit: 5}"),
    ] {
        let (code, text) = check(processor);
        assert!(code == Some(2) && text.contains("`unlimited: true` leaves nothing to limit"), "{text}");
    }
}
