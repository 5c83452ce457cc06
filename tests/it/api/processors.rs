//! Reading and changing processors.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start};
use crate::harness::{Sandbox, events};

const CART: &str = "/v1/processors/noisy/overrides/cart";

/// Leaves out what changes with time, and what only the answer to a change has.
fn steady(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(steady).collect(),
        Value::Object(mut entries) => {
            entries.retain(|key, _| key != "expires_in_seconds" && key != "warning");
            entries.into_iter().map(|(key, value)| (key, steady(value))).collect()
        }
        other => other,
    }
}

#[test]
fn settings_are_shown_with_their_defaults_and_are_taken_back_unchanged() {
    let sandbox = Sandbox::new();
    let others = r#"
        {type: throttle, threshold_bytes: 1kB, window: 250ms, overflow_action: delay, summary: 1m, inputs: [a],
         exclude: 'a:"b c"', group_by: ['"x.y"', '@u.id'], overrides: [{include: 'a:1', threshold: 5}]},
        {type: throttle, total: {threshold: 5, window: 1h}, group_by_pattern: true, enabled: false},
        {type: quota, limit: {enforce: bytes, limit: 1MB}, drop_events: false, partition_fields: team,
         overrides: [{fields: [{name: team, value: 'p*'}], limit: {enforce: events, limit: 7}}]}"#;
    let (_worker, api) = start(&sandbox, &format!("{THROTTLE}, {others}"), "");
    let noisy = json!({
        "id": "noisy", "type": "throttle", "enabled": true, "include": "*", "threshold": 10, "burst": 10,
        "window": 25_920_000, "group_by": ["service"], "group_by_pattern": false, "ignore_when_missing": false,
        "overrides": [], "max_groups": 1_000_000, "overflow_action": "drop", "emergency_overrides": [],
    });
    let shown = api.get(NOISY);
    noisy.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(shown[key], *value, "{key}"));
    api.send("PUT", CART, json!({"include": "service:cart", "threshold": 1, "ttl": "1h"})).ok();
    let all = api.get("/v1/processors");
    assert_eq!(all["processors"][1]["window"], 0.25);
    assert_eq!(all["processors"][3]["overflow_action"], "no_action");
    for settings in all["processors"].as_array().unwrap() {
        let path = format!("/v1/processors/{}", settings["id"].as_str().unwrap());
        assert_eq!(steady(api.send("PATCH", &path, settings).ok()), steady(settings.clone()));
    }
    assert_eq!(steady(api.get("/v1/processors")), steady(all));
}

#[test]
fn a_patch_keeps_the_capacity_that_was_left_cut_to_the_new_burst() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, THROTTLE, "");
    worker.feed(events("low", 0..8) + &events("high", 0..1));
    api.settled(9);
    assert_eq!(api.send("PATCH", NOISY, json!({"threshold": 5})).ok()["burst"], 5);
    worker.feed(events("low", 0..9) + &events("high", 0..9) + &events("new", 0..9));
    assert_eq!(api.settled(36)["sent"], 9 + 2 + 5 + 5);

    let patch = |keys: Value| api.send("PATCH", NOISY, keys).ok();
    patch(json!({"burst": 3, "display_name": "${HOME}"}));
    assert_eq!(patch(json!({"threshold": 7}))["burst"], 3);
    let settings = patch(json!({"burst": null}));
    assert_eq!((&settings["burst"], &settings["display_name"]), (&json!(7), &json!("${HOME}")));
}

#[test]
fn a_bad_patch_changes_nothing() {
    let sandbox = Sandbox::new();
    let quota = |id| format!("{{id: {id}, type: quota, limit: {{enforce: events, limit: 9}}}}");
    let (_worker, api) = start(&sandbox, &format!("{THROTTLE}, {}, {}", quota("a"), quota("b")), "");
    let before = api.get("/v1/processors");
    for (keys, words) in [
        (json!({"threshold": 1, "window": 0}), "window: "),
        (json!({"threshold": 1, "treshold": null}), "did you mean `threshold`"),
        (json!({"threshold": null}), "there is no limit"),
        (json!({"threshold": -1}), "negative"),
        (json!({"include": "(a"}), "include: "),
        (json!({"id": "other"}), "id: this cannot change"),
        (json!({"type": "quota"}), "type: this cannot change"),
        (json!({"overflow_action": "overflow_routing"}), "no sink"),
        (json!({"emergency_overrides": [{"include": "a"}]}), "PUT"),
    ] {
        api.send("PATCH", NOISY, keys).refused(400, words);
    }
    api.send("PATCH", "/v1/processors/a", json!({"name": "b"})).refused(400, "two quotas");
    api.send("PUT", "/v1/processors/a/overrides/x", json!({"include": "a"})).refused(400, "only a throttle");
    for (body, words) in [
        (json!({"threshold": 1}), "`include` is missing"),
        (json!({"include": "a", "ttl": 0}), "ttl: "),
        (json!({"include": "a", "ttl": "soon"}), "ttl: "),
        (json!({"include": "a", "tll": "1h"}), "`ttl`"),
        (json!({"include": "a", "id": "other"}), "id: "),
    ] {
        api.send("PUT", CART, body).refused(400, words);
    }
    api.send("DELETE", CART, "").refused(404, "`cart`");
    assert_eq!(api.get("/v1/processors"), before);
}

#[test]
fn an_emergency_override_comes_first_and_outlives_reloads_and_patches() {
    let sandbox = Sandbox::new();
    let generous = ", overrides: [{id: cart, include: 'service:cart', threshold: 100}]}";
    let (mut worker, api) = start(&sandbox, &THROTTLE.replace('}', generous), "");
    let settings =
        api.send("PUT", CART, json!({"include": "service:cart", "threshold": 2, "ttl": "1h"})).ok();
    let expiry: jiff::Timestamp =
        settings["emergency_overrides"][0]["expires_at"].as_str().unwrap().parse().unwrap();
    assert!((3000..=3600).contains(&expiry.duration_since(jiff::Timestamp::now()).as_secs()));
    worker.feed(events("cart", 0..5) + &events("api", 0..5));
    assert_eq!(api.settled(10)["sent"], 2 + 5);

    let settings = api.get(NOISY);
    api.send("PATCH", NOISY, json!({"threshold": 50})).ok();
    worker.signal(Signal::HUP);
    worker.wait_for_stderr("reloaded");
    assert_eq!(steady(api.get(NOISY)), steady(settings));
    worker.feed(events("cart", 0..5));
    assert_eq!(api.settled(15)["sent"], 7);

    assert_eq!(api.send("DELETE", CART, "").ok()["emergency_overrides"], json!([]));
    worker.feed(events("cart", 0..20));
    assert_eq!(api.settled(35)["sent"], 27);
}

#[test]
fn an_emergency_override_ends_at_its_ttl_unasked() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, THROTTLE, "");
    api.send("PUT", CART, json!({"include": "service:cart", "threshold": 0, "ttl": "1h"})).ok();
    api.send("PUT", CART, json!({"include": "service:cart", "threshold": 0, "ttl": 0.05})).ok();
    worker.wait_for_stderr("`cart` of `noisy` has reached its ttl");
    worker.feed(events("cart", 0..5));
    assert_eq!(api.settled(5)["sent"], 5);
    assert_eq!(api.get(NOISY)["emergency_overrides"], json!([]));
}

#[test]
fn an_override_that_no_longer_fits_refuses_a_patch_and_is_ended_by_a_reload() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, "");
    api.send("PUT", CART, json!({"include": "service:cart", "threshold": 0})).ok();
    api.send("PATCH", NOISY, json!({"overflow_action": "delay"})).refused(400, "emergency override `cart`");
    sandbox.write("p.yaml", sandbox.read("p.yaml").replace("window", "overflow_action: delay, window"));
    worker.signal(Signal::HUP);
    worker.wait_for_stderr("`cart` of `noisy` has ended: threshold: ");
    assert_eq!(api.get(NOISY)["emergency_overrides"], json!([]));
}

#[test]
fn groups_are_ranked_by_excess_events_or_bytes() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, THROTTLE, "");
    let (long, cart) =
        (format!("{{\"service\":\"long\",\"m\":\"{}\"}}\n", "x".repeat(9000)), events("cart", 10..40));
    worker.feed(events("api", 0..4) + &cart + &long);
    api.settled(35);
    let size = cart.len() / 30 - 1;
    let first = json!({"group": {"service": "cart"}, "admitted": 10, "excess": 20,
                       "admitted_bytes": 10 * size, "excess_bytes": 20 * size, "excluded": 0, "remaining": 0});
    let groups = api.get(&format!("{NOISY}/groups?limit=1"))["groups"].take();
    assert_eq!(groups.as_array().unwrap().len(), 1);
    first.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&groups[0][key], value, "{key}"));
    for (sort, expected) in [("events", ["cart", "api", "long"]), ("bytes", ["long", "cart", "api"])] {
        let ranked = api.get(&format!("{NOISY}/groups?sort={sort}"));
        assert_eq!([0, 1, 2].map(|place| ranked["groups"][place]["group"]["service"].clone()), expected);
    }
}
