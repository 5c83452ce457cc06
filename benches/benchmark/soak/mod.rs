//! The soak: one worker among senders, receivers and a Redis that all misbehave.
//!
//! The excess of numbered events is routed and not dropped, so each that is acknowledged must arrive.

mod receivers;
mod roll;
mod senders;
mod vitals;

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::Target::{AtLeast, AtMost};
use crate::harness::{Bench, Result, Table, Worker, free_port};
use roll::Roll;
use vitals::Vitals;

const SENDERS_OF_EACH_KIND: u64 = 4;
const SECONDS_BETWEEN_RELOADS: u64 = 3;
const REDIS_RESTARTS: u64 = 4;

/// What the threads share.
#[derive(Default)]
struct Scene {
    roll: Roll,
    /// Senders leave, and receivers stay up.
    is_ending: AtomicBool,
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
    let (ports, scene) =
        (&Ports { tcp, http, forward, http_receiver, forward_receiver, redis }, &Scene::default());
    let (report, vitals) = thread::scope(|threads| {
        threads.spawn(|| receivers::serve(ports.http_receiver, receivers::http, scene));
        threads.spawn(|| receivers::serve(ports.forward_receiver, receivers::forward, scene));
        for _ in 0..SENDERS_OF_EACH_KIND {
            threads.spawn(|| senders::visit(ports.http, senders::http, scene));
            threads.spawn(|| senders::visit(ports.forward, senders::forward, scene));
            threads.spawn(|| senders::visit(ports.tcp, senders::tcp, scene));
        }
        let outcome = drive(bench, ports, scene, seconds);
        scene.is_ending.store(true, Ordering::Relaxed);
        scene.is_over.store(true, Ordering::Relaxed);
        outcome
    })?;

    let count = |name: &str| report[name].as_f64().unwrap_or(f64::NAN);
    let outcomes: f64 = ["sent", "dropped", "overflowed", "undelivered", "pending"].map(count).iter().sum();
    let (acknowledged, missing) = scene.roll.call();
    let mut table = Table::new(&format!("Soak of {seconds} s"), &["", "Figure"]);
    for name in ["received", "sent", "dropped", "overflowed", "refused"] {
        table.row(name, &[count(name).to_string()]);
    }
    for (name, figure, target) in [
        ("received, but in no account", (count("received") - outcomes).abs(), AtMost(0.0)),
        ("undelivered or pending", count("undelivered") + count("pending"), AtMost(0.0)),
        ("acknowledged", acknowledged as f64, AtLeast(1.0)),
        ("acknowledged, but missing", missing as f64, AtMost(0.0)),
        ("memory, last quarter to second", vitals::growth(&vitals, |at| at.mib), AtMost(1.2)),
        ("descriptors, last quarter to second", vitals::growth(&vitals, |at| at.descriptors), AtMost(1.2)),
    ] {
        table.row(name, &[bench.judge(figure, target)]);
    }
    table.row("peak MiB", &[format!("{:.1}", vitals.iter().map(|at| at.mib).fold(0.0, f64::max))]);
    if bench.has_missed() { Err("the soak missed a target".into()) } else { Ok(()) }
}

/// Runs the worker, with reloads and restarts of Redis. Returns its report, and its vitals each second.
fn drive(bench: &Bench, ports: &Ports, scene: &Scene, seconds: u64) -> Result<(Value, Vec<Vitals>)> {
    let config = bench.config(&pipeline(ports, &bench.state_dir()))?;
    let report = bench.file(".json", |_| Ok(()))?;
    let mut redis: Option<Worker> = None;
    let job = bench.logweir().args(["--config".as_ref(), &*config, "--report".as_ref(), report.path()]);
    let worker = job.start(Stdio::null(), Stdio::null())?;
    let mut vitals = Vec::new();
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
        match Vitals::of(worker.id()) {
            Some(now) => vitals.push(now),
            None => break,
        }
    }
    scene.is_ending.store(true, Ordering::Relaxed);
    worker.stop()?;
    Ok((serde_json::from_slice(&fs::read(report.path())?)?, vitals))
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
