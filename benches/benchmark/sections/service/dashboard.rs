//! The CPU that an open dashboard adds to a flood from 100,000 groups, most of which is excess.

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Api, TOKEN};
use crate::harness::Target::AtMost;
use crate::harness::{Bench, Result, Table};

const GROUPS: usize = 100_000;
/// The input is read this often, so that a run lasts for several refreshes.
const PASSES: usize = 40;

pub fn run(bench: &Bench) -> Result {
    let input = bench.file(".ndjson", |out| {
        let message = "the payment service has not answered, so the order is tried again later ".repeat(3);
        (0..bench.corpus.lines.max(GROUPS as _) as usize).try_for_each(|line| {
            let user = if line % 2 == 0 { line / 2 % GROUPS } else { line % 50 };
            writeln!(out, r#"{{"user":"user-{user}","order":{line},"message":"{message}"}}"#)
        })
    })?;
    let (idle, watched) = (Api::new(), Api::new());
    let job = |api: Option<&Api>| {
        bench.pipeline(&json!({
            "sources": vec![json!({"type": "file", "path": input.path()}); PASSES],
            "processors": [{
                "id": "users", "type": "throttle", "threshold": 5, "window": "10h", "group_by": ["user"],
                "max_groups": 2 * GROUPS,
            }],
            "api": api.map(|api| json!({"address": api.0, "token": TOKEN})),
        }))
    };
    let jobs = [job(None)?, job(Some(&idle))?, job(Some(&watched))?];
    let (measuring, done) = mpsc::channel::<()>();
    let dashboard = thread::spawn(move || {
        let seconds = std::iter::repeat_with(|| done.recv_timeout(Duration::from_secs(1)));
        // Nothing answers during the other jobs' turns.
        seconds
            .take_while(|tick| *tick == Err(RecvTimeoutError::Timeout))
            .flat_map(|_| refresh(&watched))
            .count()
    });
    let results = bench.measure(&jobs)?;
    drop(measuring);
    let refreshes = dashboard.join().expect("refreshing does not panic");
    if refreshes == 0 {
        return Err("no run lasted until the dashboard's first refresh; use more lines".into());
    }

    let cost = |job: usize| results[job].usage.cpu / results[1].usage.cpu;
    let mut table = Table::of_runs(
        &format!("{GROUPS} groups, {PASSES} times over"),
        &["Refreshes in all runs", "CPU against an idle API"],
    );
    table.run("no API", results[0], &["0".into(), format!("{:.2}", cost(0))]);
    table.run("idle API, with a token", results[1], &["0".into(), "1.00".into()]);
    table.run("open dashboard", results[2], &[refreshes.to_string(), bench.judge(cost(2), AtMost(1.03))]);
    Ok(())
}

fn refresh(api: &Api) -> Result {
    api.get("/v1/overview")?;
    api.get("/v1/processors")?;
    let top: Value = serde_json::from_str(&api.get("/v1/processors/users/groups?limit=50")?)?;
    let key = top["groups"][0]["key"].as_str().ok_or("there is no group yet")?;
    api.get(&format!("/v1/processors/users/groups/{key}")).map(drop)
}
