//! The gate that admits, queues and rejects connections.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::client::Api;
use crate::harness::{Sandbox, Worker, events, wait_for};

fn pipeline(flow_control: &str) -> String {
    format!(
        "sources: [{{type: tcp, address: '127.0.0.1:0'}}]
processors: [{{type: throttle, threshold: 1000000, window: 1}}]
api: {{address: '127.0.0.1:0', reads_per_minute: 1000000}}
flow_control: {{{flow_control}}}"
    )
}

fn start(sandbox: &Sandbox, flow_control: &str) -> (Worker, Api) {
    let worker = sandbox.write("p.yaml", pipeline(flow_control)).start(&["-c", "p.yaml"]);
    let api = worker.api();
    (worker, api)
}

fn client(worker: &Worker, text: &str) -> TcpStream {
    let mut client = worker.connect("tcp");
    client.write_all(text.as_bytes()).unwrap();
    client
}

/// Waits until this many runs are launching, running, queued and rejected.
#[track_caller]
fn wait_for_runs(api: &Api, counts: [u64; 4]) -> Value {
    wait_for(&format!("the runs to be {counts:?}"), || {
        let runs = api.get("/v1/runs");
        let found = ["launching", "running", "queued", "rejected"].map(|state| runs[state].as_u64());
        (found == counts.map(Some)).then_some(runs)
    })
}

/// Connects once more, and checks that the connection is closed and that the API and the log say why.
#[track_caller]
fn expect_rejection(worker: &Worker, api: &Api, reason: &str) {
    let mut client = worker.connect("tcp");
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
    let runs = api.get("/v1/runs");
    let last = runs["recent_rejections"].as_array().unwrap().last().unwrap();
    let peer = client.local_addr().unwrap().to_string();
    assert_eq!((&last["peer"], &last["reason"]), (&json!(peer), &json!(reason)));
    last["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    worker.wait_for_stderr(reason);
}

/// The value and the usage of the three quotas on runs.
fn quotas(limits: &Value) -> [[u64; 2]; 3] {
    ["launch_threshold", "runs_threshold", "backlog"].map(|name| {
        let quota = limits["quotas"].as_array().unwrap().iter().find(|quota| quota["name"] == name).unwrap();
        ["value", "usage"].map(|key| quota[key].as_u64().unwrap())
    })
}

#[test]
fn a_launch_threshold_of_n_admits_exactly_n_silent_connections() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, "launch_threshold: 5, backlog: 0, launch_timeout: 1h");
    let mut clients = [(); 5].map(|()| worker.connect("tcp"));
    expect_rejection(&worker, &api, "launch_threshold (5) is reached and the backlog is off");
    wait_for_runs(&api, [5, 0, 0, 1]);

    clients[0].write_all(b"half a li").unwrap();
    wait_for_runs(&api, [4, 1, 0, 1]);
    let _sixth = worker.connect("tcp");
    expect_rejection(&worker, &api, "launch_threshold (5) is reached and the backlog is off");
    wait_for_runs(&api, [5, 1, 0, 2]);
}

#[test]
fn a_runs_threshold_of_n_admits_exactly_n_and_a_close_frees_one_place() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, "runs_threshold: 20, backlog: 0");
    let mut clients: Vec<_> = (0..20).map(|_| client(&worker, "in\n")).collect();
    expect_rejection(&worker, &api, "runs_threshold (20) is reached and the backlog is off");
    clients.pop();
    wait_for_runs(&api, [0, 19, 0, 1]);
    clients.push(client(&worker, "in\n"));
    expect_rejection(&worker, &api, "runs_threshold (20) is reached and the backlog is off");
    assert_eq!(worker.terminate().exited(0).text(), "in\n".repeat(21));
}

#[test]
fn queued_runs_start_first_come_and_lose_nothing() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, "runs_threshold: 1, backlog: 50");
    let first = client(&worker, "first\n");
    let texts: Vec<_> = (0..50).map(|n| events(&format!("c{n}"), 0..100)).collect();
    // Each has gone before its turn comes.
    texts.iter().for_each(|text| drop(client(&worker, text)));
    expect_rejection(&worker, &api, "runs_threshold (1) is reached and the backlog (50) is full");
    wait_for_runs(&api, [0, 1, 50, 1]);
    assert_eq!(api.settled(1)["sent"], 1);

    drop(first);
    wait_for_runs(&api, [0, 0, 0, 1]);
    assert_eq!(worker.terminate().exited(0).text(), format!("first\n{}", texts.concat()));
}

#[test]
fn a_silent_connection_holds_up_the_queue_only_until_the_launch_timeout() {
    let sandbox = Sandbox::new();
    let (worker, _) = start(&sandbox, "launch_threshold: 1, launch_timeout: 200ms");
    let mut silent = worker.connect("tcp");
    let _queued = client(&worker, "queued\n");
    worker.wait_for_lines(1);
    silent.write_all(b"late\n").unwrap();
    assert_eq!(worker.wait_for_lines(2), "queued\nlate\n");
}

#[test]
fn a_shutdown_reads_the_queue() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, "runs_threshold: 0");
    let _clients: Vec<_> = (0..200).map(|_| client(&worker, "queued\n")).collect();
    wait_for_runs(&api, [0, 0, 200, 0]);
    assert_eq!(worker.terminate().exited(0).text(), "queued\n".repeat(200));
}

#[test]
fn every_route_gives_the_same_counts() {
    let sandbox = Sandbox::new();
    let (worker, api) =
        start(&sandbox, "launch_threshold: 2, runs_threshold: 9, backlog: 4, launch_timeout: 1h");
    let _running = [1, 2, 3].map(|lines| (client(&worker, "in\n"), worker.wait_for_lines(lines)));
    let _others = [(); 2 + 4 + 5].map(|()| worker.connect("tcp"));
    wait_for_runs(&api, [2, 3, 4, 5]);

    for (metric, value) in [
        ("system.flowcontrol.launching.count", 2),
        ("system.flowcontrol.running.count", 3),
        ("system.program.rejected.runs", 5),
    ] {
        let answer = api.send("POST", &format!("/v3/metrics/query?metric={metric}"), "").ok();
        let series = json!([{"metricName": metric, "grouping": {}, "data": [{"time": 0, "value": value}]}]);
        assert_eq!(answer["series"], series);
    }
    api.send("POST", "/v3/metrics/query", "").refused(400, "metric");
    let gauge = |state| api.metric(&format!("logweir_runs{{state=\"{state}\"}}"));
    assert_eq!(["launching", "running", "queued"].map(gauge), [2, 3, 4].map(Some));
    assert_eq!(quotas(&api.get("/v1/limits")), [[2, 2], [9, 5], [4, 4]]);
}

#[test]
fn a_reload_that_raises_a_threshold_starts_queued_runs_and_lowering_it_ends_none() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, "runs_threshold: 1");
    let mut clients = [(); 4].map(|()| client(&worker, "in\n"));
    wait_for_runs(&api, [0, 1, 3, 0]);
    sandbox.write("p.yaml", pipeline("runs_threshold: 3"));
    worker.signal(Signal::HUP);
    wait_for_runs(&api, [0, 3, 1, 0]);

    api.send("PATCH", "/v1/limits", json!({"runs_threshold": 1, "backlog": 0})).ok();
    clients[2].write_all(b"still in\n").unwrap();
    assert_eq!(worker.wait_for_lines(4), "in\nin\nin\nstill in\n");
    wait_for_runs(&api, [0, 3, 1, 0]);
}

#[test]
fn the_backlog_is_cut_to_the_descriptors_and_grows_back() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", pipeline("runs_threshold: 100, launch_timeout: 1h"));
    let worker = sandbox.start_under("ulimit -Sn 100; ulimit -Hn 200", &["-c", "p.yaml"]);
    let api = worker.api();
    let [_, [100, _], [backlog @ 1..100, _]] = quotas(&api.get("/v1/limits")) else {
        panic!("{}", worker.stderr())
    };
    worker.wait_for_stderr(&format!("the backlog is cut to {backlog}"));

    let clients: Vec<_> = (0..300).map(|_| worker.connect("tcp")).collect();
    let runs = wait_for_runs(&api, [100, 0, backlog, 200 - backlog]);
    assert!(runs["recent_rejections"][0]["reason"].as_str().unwrap().contains("ulimit -n"));
    drop(clients);

    let adjust =
        |runs: u64| quotas(&api.send("PATCH", "/v1/limits", json!({"runs_threshold": runs})).ok())[2][0];
    assert_eq!([120, 50, 100, 100].map(adjust), [backlog - 20, backlog + 50, backlog, backlog]);
    assert_eq!(worker.stderr().matches("the backlog is cut").count(), 4, "once for each change");
}
