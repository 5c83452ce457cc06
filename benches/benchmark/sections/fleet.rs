//! What sharing a throttle through Redis costs.

use std::thread::sleep;
use std::time::Duration;

use redis::Client;
use serde_json::json;

use crate::harness::Target::{AtLeast, AtMost};
use crate::harness::{Bench, Job, Result, Table, free_port};
use crate::peers;
use crate::workload::{CALM, STORM, Workload};

pub fn run(bench: &Bench) -> Result {
    let workloads: Vec<_> = [STORM, CALM].into_iter().filter(|workload| bench.wants(workload.name)).collect();
    if workloads.is_empty() {
        return Ok(());
    }
    if peers::version("redis-server").is_none() {
        println!("\nThe fleet is left out: `redis-server` is not on the PATH.");
        return Ok(());
    }
    let port = free_port();
    let url = format!("redis://127.0.0.1:{port}");
    let (_server, client) = (bench.redis(port)?, Client::open(&*url)?);
    let mut connection = (0..500)
        .find_map(|_| client.get_connection().inspect_err(|_| sleep(Duration::from_millis(10))).ok())
        .ok_or("redis-server did not start")?;

    let mut table = Table::of_runs("Fleet", &["Speed against local", "Round trips per 1,000 events"]);
    for workload in workloads {
        let client = client.clone();
        let shared = shared(bench, &workload, &url)?.after(move || {
            let mut reset = redis::pipe();
            Ok(reset.cmd("FLUSHALL").cmd("CONFIG").arg("RESETSTAT").exec(&mut client.get_connection()?)?)
        });
        let results = bench.measure([&bench.workload(&workload), &shared])?;
        let calls = script_calls(&redis::cmd("INFO").arg("commandstats").query::<String>(&mut connection)?);
        let figures = [
            bench.judge(results[0].usage.wall / results[1].usage.wall, AtLeast(0.8)),
            bench.judge(calls as f64 * 1000.0 / bench.corpus.lines as f64, AtMost(1.0)),
        ];
        table.run(workload.name, results[1], &figures);
    }
    Ok(())
}

fn shared(bench: &Bench, workload: &Workload, url: &str) -> Result<Job> {
    let mut throttle = workload.throttle();
    throttle["scope"] = "fleet".into();
    bench.pipeline(&json!({"store": url, "processors": [throttle]}))
}

/// By Redis's own count, from lines such as `cmdstat_evalsha:calls=12,usec=…`.
fn script_calls(statistics: &str) -> u64 {
    let lines = statistics.lines().filter(|line| line.starts_with("cmdstat_eval"));
    lines.filter_map(|line| line.split(['=', ',']).nth(1)?.parse::<u64>().ok()).sum()
}
