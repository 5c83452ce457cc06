//! The memory of many clients that have each sent a batch, and stay connected.

use std::io::Write;
use std::net::TcpStream;
use std::process::Stdio;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use super::Api;
use crate::harness::Target::AtMost;
use crate::harness::{Bench, Result, Table, free_address};
use crate::requests::{msgpack, post};

const CONNECTIONS: usize = 5000;
const LINES_EACH: u64 = 100;
const AT_A_TIME: usize = 50;

type Encoder = fn(&str) -> Vec<u8>;

pub fn run(bench: &Bench) -> Result {
    let mut table = Table::new(
        &format!("{CONNECTIONS} open connections"),
        &["Source", &format!("Peak MiB, {AT_A_TIME} sending at a time"), "Peak MiB, all at once"],
    );
    let sources: [(_, Encoder); 3] =
        [("tcp", |lines| lines.into()), ("http", |lines| post(lines.as_bytes())), ("forward", forward)];
    for (source, encode) in sources {
        if bench.wants(&format!("{source} connections")) {
            let [in_turn, at_once] =
                [AT_A_TIME, CONNECTIONS].map(|senders| peak_mib(bench, source, encode, senders));
            // The second is mostly input that waits for the engine, which has a bound of its own.
            table.row(source, &[bench.judge(in_turn?, AtMost(100.0)), bench.judge(at_once?, AtMost(256.0))]);
        }
    }
    Ok(())
}

fn peak_mib(bench: &Bench, source: &str, encode: Encoder, at_a_time: usize) -> Result<f64> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let (api, address) = (Api::new(), free_address());
    let job = bench.pipeline(&json!({
        "sources": [{"type": source, "address": address}],
        "processors": [{"type": "throttle", "threshold": 100, "window": "10h", "group_by": ["service"]}],
        "api": {"address": api.0},
    }))?;
    let worker = job.start(Stdio::null(), Stdio::null())?;
    api.wait_for("logweir_ready", 1)?;

    let mut lines = Vec::new();
    bench.corpus.copy_lines(LINES_EACH, &mut lines)?;
    let lines = String::from_utf8_lossy(&lines);
    let message = encode(&lines);
    let mut clients = Vec::new();
    for _ in 0..CONNECTIONS {
        let mut client = TcpStream::connect(&address)
            .map_err(|error| format!("after {} connections: {error}; see `ulimit -Hn`", clients.len()))?;
        client.write_all(&message)?;
        clients.push(client);
        if clients.len() % at_a_time == 0 {
            api.wait_for("logweir_received_events_total", clients.len() * lines.lines().count())?;
        }
    }
    Ok(worker.stop()?.peak_mib)
}

/// Forward mode. Each record has its line as the message, and the service beside it.
fn forward(lines: &str) -> Vec<u8> {
    let entry = |line: &str| {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        json!([1_700_000_000, {"log": line, "service": event["service"].as_str().unwrap_or_default()}])
    };
    msgpack(json!(["app", lines.lines().map(entry).collect::<Value>()]))
}
