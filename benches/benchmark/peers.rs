//! The other throttles, each set as close to a workload as it can be.

use std::process::Command;

use serde_json::json;

use crate::harness::{Bench, Job, Result};
use crate::workload::{CALM, STORM, Workload};

/// The first line of the program's `--version`, if it is on the PATH.
pub fn version(program: &str) -> Option<String> {
    let output = Command::new(program).arg("--version").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or(program).to_owned())
}

/// A named job for each peer that is installed and can do the workload.
pub fn jobs(bench: &Bench, workload: &Workload) -> Result<Vec<(String, Job)>> {
    let mut jobs = Vec::new();
    if bench.options.no_peers {
        return Ok(jobs);
    }
    if let Some(version) = version("vector") {
        jobs.push((format!("{}: {version}", workload.name), vector(bench, workload)?));
    }
    if [STORM.name, CALM.name].contains(&workload.name)
        && let Some(version) = version("fluent-bit")
    {
        let name = format!("{}: {version}, one bucket and no query", workload.name);
        jobs.push((name, fluent_bit(bench, workload)));
    }
    Ok(jobs)
}

fn vector(bench: &Bench, workload: &Workload) -> Result<Job> {
    let mut throttle = json!({
        "type": "throttle",
        "inputs": ["in"],
        "threshold": workload.threshold,
        "window_secs": workload.window_seconds,
        "key_field": format!("{{{{ {} }}}}", workload.group_by),
    });
    if let Some(include) = &workload.include {
        throttle["exclude"] = json!({"type": "vrl", "source": format!("!({})", include.vrl)});
    }
    let config = bench.config(&json!({
        "data_dir": bench.state_dir(),
        "sources": {"in": {"type": "stdin", "decoding": {"codec": "json"}}},
        "transforms": {"limit": throttle},
        "sinks": {"out": {"type": "console", "inputs": ["limit"], "encoding": {"codec": "json"}}},
    }))?;
    Ok(bench.job("vector").args(["--quiet", "--config"]).args([config]))
}

fn fluent_bit(bench: &Bench, workload: &Workload) -> Job {
    let Workload { threshold, window_seconds, .. } = workload;
    let args = format!(
        "-q -i stdin -F throttle -m * -p rate={threshold} -p window=1 -p interval={window_seconds}s \
         -o stdout -m * -p format=json_lines -p json_date_key=false"
    );
    // It waits for stdin in an event loop, and epoll refuses a regular file.
    bench.job("fluent-bit").args(args.split(' ')).through_pipe()
}
