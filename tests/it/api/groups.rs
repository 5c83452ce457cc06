//! A group's key, query, limit, history and samples.

use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start, sum};
use crate::client::Api;
use crate::harness::{Sandbox, events, wait_for};

const WITH_TOKEN: &str = "api: {address: '127.0.0.1:0', token: t}";

fn groups(api: &Api) -> Vec<Value> {
    serde_json::from_value(api.get(&format!("{NOISY}/groups?limit=100"))["groups"].take()).unwrap()
}

fn detail(api: &Api, group: &Value) -> Value {
    api.get(&format!("{NOISY}/groups/{}", group["key"].as_str().unwrap()))
}

#[test]
fn an_override_on_a_group_s_query_takes_that_group_alone() {
    let values = json!(["cart", "Cart", "cart*", "a b", "a\"b\\", "<b>é</b>", "OR", "", "-1", 7, true, null]);
    let values = values.as_array().unwrap();
    let lines: String = values.iter().map(|value| format!("{}\n", json!({"service": value}))).collect();
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, THROTTLE, "");
    worker.feed(&lines);
    api.settled(values.len() as u64);
    for (round, group) in (2..).zip(groups(&api)) {
        let clamp = json!({"include": group["query"], "threshold": 3});
        api.send("PUT", &format!("{NOISY}/overrides/clamp"), clamp).ok();
        worker.feed(&lines);
        api.settled(round * values.len() as u64);
        let clamped: Vec<_> = groups(&api).into_iter().filter(|it| it["override"] == "clamp").collect();
        assert_eq!(clamped.iter().map(|it| &it["key"]).collect::<Vec<_>>(), [&group["key"]], "{group}");
        assert_eq!(clamped[0]["allowance"], json!({"events": 3, "bytes": null, "window": 300 * 86_400}));
    }
}

#[test]
fn every_group_has_a_key_though_some_have_no_query() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, &THROTTLE.replace("window", "max_groups: 2, window"), "");
    worker.feed(format!("{}\n{}\n", json!({"service": ["a", "b"]}), json!({"service": "x".repeat(300)})));
    api.settled(2);
    api.send("GET", &format!("{NOISY}/groups/other"), "").refused(404, "no group");
    worker.feed(events("cart", 0..1));
    api.settled(3);
    assert_eq!(groups(&api).len(), 3);
    for group in groups(&api) {
        assert_eq!([&detail(&api, &group)["group"], &group["query"]], [&group["group"], &Value::Null]);
    }
    for key in ["g", "gAQ", "gBGNhcnQ", "cart", "g%20"] {
        api.send("GET", &format!("{NOISY}/groups/{key}"), "").refused(404, "no group");
    }
    api.send("GET", "/v1/processors/nope/groups/other", "").refused(404, "`nope`");
}

#[test]
fn a_flood_leaves_its_history_and_only_with_a_token_its_samples() {
    for (settings, has_token) in [(WITH_TOKEN, true), ("", false)] {
        let sandbox = Sandbox::new();
        let (mut worker, stranger) = start(&sandbox, THROTTLE, settings);
        let api = stranger.with("Authorization", "Bearer t");
        let rare = json!({"service": "cart", "message": format!("<script>{}", "x".repeat(3000))});
        worker.feed(events("cart", 0..20) + &format!("{rare}\n") + &events("auth", 0..5));
        api.settled(26);
        let cart = &groups(&api)[0];
        let detail = wait_for("a finished step", || {
            Some(detail(&api, cart)).filter(|it| sum(&it["series"]["excess"]) == 11)
        });
        assert_eq!(sum(&detail["series"]["admitted"]), 10);
        assert_eq!(detail["samples"].is_array(), has_token);
        let Some(samples) = detail["samples"].as_array() else { continue };
        let (cut, whole): (Vec<_>, Vec<_>) = samples.iter().partition(|it| it["is_cut"] == true);
        assert_eq!((cut.len(), whole.len(), &cut[0]["text"]), (1, 3, &json!(rare.to_string()[..2048])));
        let excess = events("cart", 10..20);
        assert!(whole.iter().all(|sample| excess.lines().any(|line| sample["text"] == line)), "{whole:?}");
        let path = format!("{NOISY}/groups/{}", cart["key"].as_str().unwrap());
        stranger.send("GET", &path, "").refused(401, "Bearer");
    }
}

#[test]
fn a_protocol_s_record_is_sampled_as_the_line_that_a_sink_would_get() {
    let record = json!({"body": {"stringValue": "disk full"}});
    let otlp = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]});
    let datadog = json!([{"message": "disk full", "service": "cart"}]);
    for (source, path, body) in [("otlp", "/v1/logs", otlp), ("datadog_agent", "/api/v2/logs", datadog)] {
        let sandbox = Sandbox::new();
        let settings = format!("{WITH_TOKEN}\nsources: [{{type: {source}, address: '127.0.0.1:0'}}]");
        let throttle = THROTTLE.replace("10", "0, overflow_action: no_action");
        let (worker, api) = start(&sandbox, &throttle, &settings);
        let sender = Api::at(worker.address(source)).with("Content-Type", "application/json");
        assert!(sender.with("DD-API-KEY", "s3cret").send("POST", path, body).status < 300);
        let api = api.with("Authorization", "Bearer t");
        let line = worker.wait_for_lines(1);
        assert!(line.contains("disk full") && !line.contains("s3cret"), "{line}");
        assert_eq!(detail(&api, &groups(&api)[0])["samples"][0]["text"], line.trim_end());
    }
}
