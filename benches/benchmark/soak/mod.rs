//! The soak test: one logweir among senders, receivers and a Redis that all misbehave.
//!
//! The excess of numbered events is routed and not dropped, so each that is acknowledged must arrive.

mod receivers;
mod resources;
mod senders;
mod tracker;

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::Target::{AtLeast, AtMost};
use crate::harness::{Bench, Process, Result, Table, free_port};
use resources::{Sample, growth};
use tracker::DeliveryTracker;

const SENDERS_OF_EACH_KIND: u64 = 4;
const SECONDS_BETWEEN_RELOADS: u64 = 3;
const REDIS_RESTARTS: u64 = 4;

/// What the threads share.
#[derive(Default)]
struct SoakState {
    tracker: DeliveryTracker,
    /// Tells the senders to stop, and the receivers to stop crashing, so that logweir can drain.
    is_draining: AtomicBool,
    is_over: AtomicBool,
}

struct Ports {
    tcp: u16,
    http: u16,
    forward: u16,
    http_receiver: u16,
    forward_receiver: u16,
    redis: u16,
}

pub fn run(bench: &Bench, seconds: u64) -> Result {
    let [tcp, http, forward, http_receiver, forward_receiver, redis] = std::array::from_fn(|_| free_port());
    let (ports, state) =
        (&Ports { tcp, http, forward, http_receiver, forward_receiver, redis }, &SoakState::default());
    let (report, samples) = thread::scope(|threads| {
        threads.spawn(|| receivers::serve(ports.http_receiver, receivers::http, state));
        threads.spawn(|| receivers::serve(ports.forward_receiver, receivers::forward, state));
        for _ in 0..SENDERS_OF_EACH_KIND {
            threads.spawn(|| senders::run(ports.http, senders::http, state));
            threads.spawn(|| senders::run(ports.forward, senders::forward, state));
            threads.spawn(|| senders::run(ports.tcp, senders::tcp, state));
        }
        let outcome = drive(bench, ports, state, seconds);
        state.is_draining.store(true, Ordering::Relaxed);
        state.is_over.store(true, Ordering::Relaxed);
        outcome
    })?;

    let count = |name: &str| report[name].as_f64().unwrap_or(f64::NAN);
    let outcomes: f64 = ["sent", "dropped", "overflowed", "undelivered", "pending"].map(count).iter().sum();
    let (acknowledged, missing) = state.tracker.count_missing();
    let mut table = Table::new(&format!("Soak of {seconds} s"), &["", "Figure"]);
    for name in ["received", "sent", "dropped", "overflowed", "refused"] {
        table.row(name, &[count(name).to_string()]);
    }
    for (name, figure, target) in [
        ("received, but in no account", (count("received") - outcomes).abs(), AtMost(0.0)),
        ("undelivered or pending", count("undelivered") + count("pending"), AtMost(0.0)),
        ("acknowledged", acknowledged as f64, AtLeast(1.0)),
        ("acknowledged, but missing", missing as f64, AtMost(0.0)),
        ("memory, last quarter to second", growth(&samples, |at| at.mib), AtMost(1.2)),
        ("descriptors, last quarter to second", growth(&samples, |at| at.descriptors), AtMost(1.2)),
    ] {
        table.row(name, &[bench.judge(figure, target)]);
    }
    table.row("peak MiB", &[format!("{:.1}", samples.iter().map(|at| at.mib).fold(0.0, f64::max))]);
    if bench.has_missed() { Err("the soak missed a target".into()) } else { Ok(()) }
}

/// Runs logweir, with reloads and restarts of Redis. Returns its report, and a sample for each second.
fn drive(bench: &Bench, ports: &Ports, state: &SoakState, seconds: u64) -> Result<(Value, Vec<Sample>)> {
    let config = bench.config(&pipeline(ports, &bench.state_dir()))?;
    let report = bench.file(".json", |_| Ok(()))?;
    let mut redis: Option<Process> = None;
    let job = bench.logweir().args(["--config".as_ref(), &*config, "--report".as_ref(), report.path()]);
    let worker = job.start(Stdio::null(), Stdio::null())?;
    let mut samples = Vec::new();
    for second in 0..seconds {
        match second % (seconds / REDIS_RESTARTS) {
            0 => drop(redis.take()),
            3 => redis = Some(bench.redis(ports.redis)?),
            _ => {}
        }
        sleep(Duration::from_secs(1));
        if second % SECONDS_BETWEEN_RELOADS == 0 {
            fs::write(&config, pipeline(ports, &bench.state_dir()).to_string())?;
            worker.signal(Signal::HUP)?;
        }
        match Sample::of(worker.id()) {
            Some(now) => samples.push(now),
            None => break,
        }
    }
    state.is_draining.store(true, Ordering::Relaxed);
    worker.stop()?;
    Ok((serde_json::from_slice(&fs::read(report.path())?)?, samples))
}

/// The limits differ from call to call, and so at times does the grouping.
fn pipeline(ports: &Ports, data_dir: &Path) -> Value {
    let address = |port: u16| format!("127.0.0.1:{port}");
    let quota = |id: &str, scope: &str| {
        json!({
            "id": id, "type": "quota", "scope": scope, "partition_fields": ["service"],
            "limit": {"enforce": "bytes", "limit": "100MB"}, "overflow_action": "overflow_routing",
        })
    };
    json!({
        "store": format!("redis://{}", address(ports.redis)),
        "data_dir": data_dir,
        "sources": [
            {"type": "tcp", "address": address(ports.tcp)},
            {"type": "http", "address": address(ports.http)},
            {"type": "forward", "address": address(ports.forward)},
        ],
        "processors": [
            {
                "id": "noise", "type": "throttle", "include": "_missing_:id", "summary": "5s",
                "group_by": [if fastrand::u8(..10) == 0 { "service" } else { "trace" }], "max_groups": 20_000,
                "threshold": fastrand::u32(1..5), "window": 1, "total": {"threshold": 2000, "window": 1},
            },
            {
                "id": "numbered", "type": "throttle", "scope": "fleet", "group_by": ["service"],
                "threshold": fastrand::u32(100..500), "window": 1, "overflow_action": "overflow_routing",
            },
            quota("shared", "fleet"),
            quota("own", "worker"),
        ],
        "sinks": [{"type": "http", "url": format!("http://{}/", address(ports.http_receiver))}],
        "overflow": [{"type": "forward", "address": address(ports.forward_receiver)}],
    })
}

fn pause(millis: std::ops::Range<u64>) {
    sleep(Duration::from_millis(fastrand::u64(millis)));
}
