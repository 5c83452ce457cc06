//! `/v1/overview`.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start, sum};
use crate::harness::{Collector, Sandbox, events, wait_for};

#[test]
fn the_series_add_up_to_the_totals_and_the_rates_end_at_zero() {
    let sandbox = Sandbox::new();
    let quota = "{id: q, type: quota, name: daily, partition_fields: [service], period: month, \
                 limit: {enforce: events, limit: 8}}";
    let (mut worker, api) = start(&sandbox, &format!("{THROTTLE}, {quota}"), "");
    worker.feed(events("auth", 0..2) + &events("cart", 0..50));
    api.settled(52);
    let overview = wait_for("a quiet, finished step", || {
        let overview = api.get("/v1/overview");
        let series = &overview["series"];
        let is_whole = sum(&series["sent"]) + sum(&series["dropped"]) == 52;
        (is_whole && overview["rates"]["received"] == 0.0).then_some(overview)
    });
    let series = &overview["series"];
    for (name, count) in [("received", 52), ("sent", 10), ("dropped", 42), ("overflowed", 0)] {
        assert_eq!((sum(&series[name]), &overview["totals"][name]), (count, &json!(count)), "{name}");
    }
    let start = series["start"].as_u64().unwrap();
    assert_eq!((start % 5, &series["step"]), (0, &json!(5)));
    assert_eq!(api.get(&format!("/v1/overview?since={}", start + 7))["series"]["start"], start + 5);
    assert_eq!(api.get("/v1/overview?since=4000000000")["series"]["sent"], json!([]));
    api.send("GET", "/v1/overview?since=today", "").refused(400, "since");

    let (throttle, quota) = (&overview["processors"][0], &overview["quotas"][0]);
    assert_eq!([&throttle["groups"], &throttle["admitted"], &throttle["excess"]], [2, 12, 40]);
    let fullest = &quota["partitions"][0];
    assert_eq!(fullest["group"], json!({"service": "cart"}));
    assert_eq!([&fullest["used"], &fullest["limit"], &quota["partitions"][1]["used"]], [8, 8, 2]);
    assert!(quota["runs_out_at"].is_string() && quota["runs_out_at"] == fullest["runs_out_at"], "{quota}");
    assert_eq!([&overview["has_token"], &overview["store"]], [&json!(false), &Value::Null]);
}

#[test]
fn a_sink_that_is_down_shows_why_while_the_groups_are_still_served() {
    let (sandbox, collector) = (Sandbox::new(), Collector::down());
    sandbox.write("in.log", events("cart", 0..1000).repeat(1000));
    let settings = format!(
        "sources: [{{type: file, path: in.log}}]\nsinks: [{{id: out, type: tcp, address: '{}'}}]",
        collector.address
    );
    let (_worker, api) = start(&sandbox, &THROTTLE.replace("10", "10000000"), &settings);
    let overview = wait_for("the outage", || {
        Some(api.get("/v1/overview"))
            .filter(|it| it["sinks"][0]["up"] == false && it["rates"]["received"] == 0.0)
    });
    let sink = &overview["sinks"][0];
    assert!(sink["last_error"]["message"].as_str().unwrap().contains("refused"), "{sink}");
    assert_eq!([&sink["id"], &sink["type"]], ["out", "tcp"]);
    let judged = wait_for("the engine to stop", || {
        let overview = api.get("/v1/overview");
        let is_still = overview["rates"]["received"] == 0.0 && sum(&overview["series"]["received"]) > 0;
        is_still.then(|| overview["processors"][0]["admitted"].as_u64().unwrap())
    });
    assert!((1..1_000_000).contains(&judged), "the sink must hold the input up: {judged}");
    let key = api.get(&format!("{NOISY}/groups"))["groups"][0]["key"].take();
    assert_eq!(api.get(&format!("{NOISY}/groups/{}", key.as_str().unwrap()))["admitted"], judged);
}

#[test]
fn an_error_quotes_neither_the_url_nor_the_receiver_and_buffers_show_their_size() {
    let (sandbox, down) = (Sandbox::new(), Collector::down());
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:s3cret@{}/s3cret?key=s3cret", receiver.local_addr().unwrap());
    thread::spawn(move || {
        let mut stream = receiver.accept().unwrap().0;
        assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
        stream.write_all(b"HTTP/1.1 400 s3cret\r\nContent-Length: 16\r\n\r\nbad line: s3cret").unwrap();
        _ = stream.read_to_end(&mut Vec::new());
    });
    let settings = format!(
        "data_dir: state\noverflow: [{{type: archive, path: excess, max_bytes: 1MB}}]\n\
         sinks: [{{type: http, url: '{url}'}}, {{type: tcp, address: '{}', buffer: {{max_bytes: 1GB}}}}]",
        down.address
    );
    let throttle = THROTTLE.replace("window", "overflow_action: overflow_routing, window");
    let (mut worker, api) = start(&sandbox, &throttle, &settings);
    worker.feed(events("cart", 0..13));
    let overview = wait_for("each sink to have its events", || {
        Some(api.get("/v1/overview")).filter(|overview| {
            let sinks = &overview["sinks"];
            sinks[0]["last_error"].is_object()
                && [&sinks[1]["buffer"]["events"], &sinks[2]["buffer"]["events"]] == [10, 3]
        })
    });
    let sinks = &overview["sinks"];
    assert_eq!(sinks[0]["last_error"]["message"], "rejected 10 events for good: it answered 400 Bad Request");
    assert!(!overview.to_string().contains("s3cret"));
    assert_eq!(
        [&sinks[1]["buffer"]["max_bytes"], &sinks[2]["buffer"]["max_bytes"]],
        [1_000_000_000, 1_000_000]
    );
    assert_eq!([&sinks[1]["is_overflow"], &sinks[2]["is_overflow"]], [false, true]);
}
