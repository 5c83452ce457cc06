//! The CPU that scraping the API each second adds to the storm workload.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::Api;
use crate::harness::Target::AtMost;
use crate::harness::{Bench, Result, Table};
use crate::workload::STORM;

/// The corpus is read this often, so that a run lasts for several scrapes.
const PASSES: usize = 20;

pub fn run(bench: &Bench) -> Result {
    let (idle, scraped) = (Api::new(), Api::new());
    let storm = || bench.workload(&STORM).args([&bench.corpus.path; PASSES]);
    let jobs = [storm(), storm().args(["--api", &idle.0]), storm().args(["--api", &scraped.0])];
    let (measuring, done) = mpsc::channel::<()>();
    let scraper = thread::spawn(move || {
        let seconds = std::iter::repeat_with(|| done.recv_timeout(Duration::from_secs(1)));
        // Nothing answers during the other jobs' turns.
        seconds
            .take_while(|tick| *tick == Err(RecvTimeoutError::Timeout))
            .flat_map(|_| scraped.get("/metrics"))
            .count()
    });
    let results = bench.measure(&jobs)?;
    drop(measuring);
    let scrapes = scraper.join().expect("scraping does not panic");

    let cost = |job: usize| results[job].usage.cpu / results[0].usage.cpu;
    let mut table = Table::of_runs(
        &format!("Storm, {PASSES} times over"),
        &["Scrapes in all runs", "CPU against no API"],
    );
    table.run("no API", results[0], &["0".into(), "1.00".into()]);
    table.run("idle API", results[1], &["0".into(), format!("{:.2}", cost(1))]);
    table.run("scraped", results[2], &[scrapes.to_string(), bench.judge(cost(2), AtMost(1.05))]);
    Ok(())
}
