//! `/metrics`, as we read it and as Prometheus does.

use std::collections::HashSet;
use std::fs::File;
use std::process::Command;

use regex::Regex;
use rustix::process::Signal;

use crate::client::Api;
use crate::harness::{Sandbox, Worker, events};
use crate::prometheus::Prometheus;

const PIPELINE: &str = "
api: {address: '127.0.0.1:0'}
processors:
  - {id: noisy, type: throttle, threshold: 1, window: 300d, group_by: [service]}
  - id: daily
    type: quota
    name: budget
    limit: {enforce: events, limit: 100000}
    partition_fields: [service]
    overrides: [{fields: [{name: n, value: '7'}], limit: {enforce: events, limit: 50}}]
";

/// Values of `service`, as they stand in a line. No two are the same group.
const AWKWARD: [&[u8]; 11] = [
    br#""say \"hi\"""#,
    br#""a\nb 1\nlogweir_forged 1""#,
    br#""a\\nb\\""#,
    b"\"\xff\"",
    b"\"\xfe\"",
    b"null",
    b"\"(missing)\"",
    b"\"\"",
    br#""\r\u0000}""#,
    br#""\u001bc""#,
    br#""\\u{1b}c""#,
];

fn start(sandbox: &Sandbox) -> (Worker, Api) {
    let worker = sandbox.write("p.yaml", PIPELINE).start(&["-c", "p.yaml"]);
    let api = worker.api();
    (worker, api)
}

fn start_with_awkward_groups(sandbox: &Sandbox) -> (Worker, Api) {
    let (mut worker, api) = start(sandbox);
    for value in AWKWARD {
        worker.feed([b"{\"service\":", value, b"}\n"].concat().repeat(2));
    }
    api.settled(2 * AWKWARD.len() as u64);
    (worker, api)
}

fn series_of<'a>(text: &'a str, name: &str) -> HashSet<&'a str> {
    text.lines().filter(|line| line.starts_with(name)).map(|line| line.rsplit_once(' ').unwrap().0).collect()
}

#[test]
fn the_metrics_agree_with_what_happened() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox);
    worker.feed(events("api", 0..4));
    api.settled(4);
    let (text, size) = (api.metrics(), events("api", 0..1).len() - 1);
    for line in [
        "logweir_received_events_total 4",
        "logweir_pending_events 0",
        r#"logweir_events_total{outcome="sent"} 1"#,
        r#"logweir_events_total{outcome="dropped"} 3"#,
        r#"logweir_processor_events_total{processor="noisy",outcome="excess"} 3"#,
        &format!(r#"logweir_processor_bytes_total{{processor="noisy",outcome="admitted"}} {size}"#),
        r#"logweir_group_excess_events_total{processor="noisy",group="service=api"} 3"#,
        r#"logweir_groups{processor="noisy"} 1"#,
        r#"logweir_quota_used{name="budget",group="service=api"} 1"#,
        r#"logweir_quota_limit{name="budget",group="service=api"} 100000"#,
        r#"logweir_runs{state="queued"} 0"#,
        r#"logweir_sink_up{sink="stdout"} 1"#,
    ] {
        assert!(text.lines().any(|found| found == line), "no {line} in\n{text}");
    }
}

#[test]
fn any_group_value_stays_a_label_value_of_a_series_of_its_own() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start_with_awkward_groups(&sandbox);
    let text = api.metrics();
    let sample = Regex::new(r#"^logweir_\w+(\{(\w+="([^"\\]|\\["\\n])*",?)+\})? \d+$"#).unwrap();
    text.lines().for_each(|line| assert!(line.starts_with("# ") || sample.is_match(line), "{line}"));
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    assert!(series_of(&text, "logweir_forged").is_empty());
    assert_eq!(
        series_of(&text, "logweir_group_excess_events_total{processor=\"noisy\"").len(),
        AWKWARD.len()
    );
}

#[test]
fn two_accounts_of_one_partition_are_two_series() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox);
    api.send("PATCH", "/v1/processors/noisy", r#"{"enabled": false}"#).ok();
    worker.feed(events("api", 0..9));
    api.settled(9);
    assert_eq!(series_of(&api.metrics(), "logweir_quota_limit").len(), 2);
}

#[test]
fn the_number_of_series_does_not_grow_with_the_groups() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox);
    let counts = [0..30, 30..3000].map(|groups| {
        worker.feed(groups.clone().map(|group| events(&format!("s{group}"), 0..2)).collect::<String>());
        api.settled(2 * groups.end);
        series_of(&api.metrics(), "logweir_").len()
    });
    assert_eq!(counts[0], counts[1]);
    assert_eq!(series_of(&api.metrics(), "logweir_quota_used").len(), 20);
}

#[test]
fn counters_do_not_fall_when_a_processor_is_regrouped_or_comes_back() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox);
    worker.feed(events("api", 0..4));
    api.settled(4);
    let files = [
        PIPELINE.replace("group_by: [service]", "group_by: [n]"),
        PIPELINE.replace("noisy", "other"),
        PIPELINE.into(),
    ];
    for (reloads, file) in (1..).zip(files) {
        sandbox.write("p.yaml", file);
        worker.signal(Signal::HUP);
        api.wait_for_metric(r#"logweir_reloads_total{outcome="applied"}"#, reloads);
    }
    assert_eq!(api.metric(r#"logweir_processor_events_total{processor="noisy",outcome="excess"}"#), Some(3));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start_with_awkward_groups(&sandbox);
    let metrics = File::open(sandbox.write("metrics", api.metrics()).path("metrics")).unwrap();
    let checked = Command::new("promtool").args(["check", "metrics"]).stdin(metrics).output().unwrap();
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
}

#[test]
#[ignore = "needs prometheus"]
fn prometheus_scrapes_the_metrics() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start_with_awkward_groups(&sandbox);
    let prometheus = Prometheus::start("", &[api.address]);
    let series = prometheus.wait_for(r#"logweir_group_excess_events_total{processor="noisy"}"#);
    assert_eq!(series.len(), AWKWARD.len());
    for group in ["service=say \"hi\"", "service=a\nb 1\nlogweir_forged 1", "service=a\\nb\\"] {
        assert!(
            series.iter().any(|one| one["metric"]["group"] == group && one["value"][1] == "1"),
            "{group}"
        );
    }
}
