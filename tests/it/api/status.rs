//! Health, the report, runs and limits.

use std::io::Write;
use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start};
use crate::harness::{Collector, Sandbox, events, wait_for};

#[test]
fn the_report_is_the_one_written_at_exit() {
    let sandbox = Sandbox::new();
    let mut worker = sandbox.start(&["-r", "3/300d", "--api", "127.0.0.1:0"]);
    worker.feed(events("api", 0..5));
    let report = worker.api().settled(5);
    assert_eq!(worker.finish().exited(0).report, report);
}

#[test]
fn it_answers_while_a_sink_is_down_and_while_it_drains() {
    let (sandbox, collector) = (Sandbox::new(), Collector::down());
    let sinks =
        format!("sinks: [{{type: tcp, id: out, address: '{}'}}]\nshutdown_timeout: 1h", collector.address);
    let (mut worker, api) = start(&sandbox, &THROTTLE.replace("10,", "10, include: none,"), &sinks);
    let mut stdin = worker.child.stdin.take().unwrap();
    let feeder = thread::spawn(move || stdin.write_all(events("api", 0..1_000_000).as_bytes()));
    api.wait_for_metric("logweir_sink_up{sink=\"out\"}", 0);
    // By then more is waiting than the sinks may be given.
    wait_for("a backlog", || api.metric("logweir_pending_events").filter(|&pending| pending > 50_000));
    api.get("/readyz");
    api.send("PATCH", NOISY, json!({"threshold": 5})).ok();

    worker.signal(Signal::TERM);
    api.wait_for_metric("logweir_ready", 0);
    api.send("GET", "/readyz", "").refused(503, "draining");
    api.get("/healthz");
    assert_eq!((&api.get("/v1/report")["sent"], &api.get(NOISY)["threshold"]), (&json!(0), &json!(5)));
    api.send("PATCH", NOISY, json!({"threshold": 6})).refused(503, "shutting down");
    worker.insist().exited(1);
    assert!(feeder.join().unwrap().is_err());
}

#[test]
fn a_patch_releases_what_a_full_hold_keeps_waiting_after_the_input_ends() {
    let sandbox = Sandbox::new();
    let delaying = THROTTLE.replace("10,", "1, overflow_action: delay, max_delay_bytes: 100,");
    let (mut worker, api) = start(&sandbox, &delaying, "");
    worker.feed(events("api", 0..50));
    worker.wait_for_lines(1);
    worker.child.stdin = None;
    assert_eq!(api.get("/v1/report")["processors"][0]["admitted"], 1);
    api.send("PATCH", NOISY, json!({"threshold": 10, "window": 0.1})).ok();
    assert_eq!(worker.wait().exited(0).text(), events("api", 0..50));
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap()
}

#[test]
fn quotas_are_adjusted_and_show_their_usage_but_limits_are_fixed() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, "sources: [{type: tcp, address: '127.0.0.1:0'}]");
    let adjust = |keys: Value| api.send("PATCH", "/v1/limits", keys);
    adjust(json!({"runs_threshold": 1, "backlog": 1})).ok();
    let mut clients = [(); 3].map(|()| worker.connect("tcp"));
    clients[0].write_all(b"first\n").unwrap();
    clients[1].write_all(b"second\n").unwrap();
    worker.wait_for_lines(1);
    api.wait_for_metric("logweir_rejected_runs_total", 1);
    let runs = api.get("/v1/runs");
    assert_eq!(["launching", "running", "queued", "rejected"].map(|state| runs[state].clone()), [0, 1, 1, 1]);
    assert!(runs["recent_rejections"][0]["reason"].as_str().unwrap().contains("runs_threshold"));
    let metric = "system.flowcontrol.running.count";
    let answer =
        api.send("POST", &format!("/v3/metrics/query?tag=namespace:system&metric={metric}"), "").ok();
    assert_eq!(
        answer["series"],
        json!([{"metricName": metric, "grouping": {}, "data": [{"time": 0, "value": 1}]}])
    );
    assert_eq!((&answer["startTime"], &answer["resolution"]), (&json!(0), &json!("2147483647s")));

    adjust(json!({"runs_threshold": 9, "query_bytes": 1})).refused(400, "query_bytes: this limit is fixed");
    adjust(json!({"runs_threshold": 9, "backlog": "many"})).refused(400, "backlog: ");
    adjust(json!({"runs_treshold": 9})).refused(400, "did you mean `runs_threshold`");
    let all = api.get("/v1/limits");
    assert_eq!(
        *named(&all["quotas"], "runs_threshold"),
        json!({"name": "runs_threshold", "value": 1, "usage": 1})
    );
    assert_eq!(named(&all["quotas"], "api.writes_per_minute")["value"], 1200);
    assert_eq!(named(&all["limits"], "query_bytes")["value"], 65_536);
    assert_eq!(named(&all["limits"], "silence_seconds")["value"], 60);

    adjust(json!({"runs_threshold": 2})).ok();
    assert_eq!(worker.wait_for_lines(2), "first\nsecond\n");
}
