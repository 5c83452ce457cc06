//! What a worker costs as a service: open connections, and an API that is asked during a flood.

mod answers;
mod connections;
mod dashboard;
mod scrapes;

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::harness::{Bench, Result, free_address};

/// Only reached when something is broken.
const TIMEOUT: Duration = Duration::from_secs(60);
/// A worker that has no token ignores it.
const TOKEN: &str = "benchmark";

pub fn run(bench: &Bench) -> Result {
    connections::run(bench)?;
    bench.run_cases(&[("answers", answers::run), ("scrapes", scrapes::run), ("dashboard", dashboard::run)])
}

/// The address of a worker's API.
struct Api(String);

impl Api {
    fn new() -> Self {
        Self(free_address())
    }

    /// Uses a new connection each time, as a health probe does.
    fn get(&self, path: &str) -> Result<String> {
        let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT)).build();
        let request = agent.new_agent().get(format!("http://{}{path}", self.0));
        Ok(request.header("Authorization", format!("Bearer {TOKEN}")).call()?.body_mut().read_to_string()?)
    }

    fn wait_for(&self, series: &str, value: usize) -> Result {
        let (line, start) = (format!("\n{series} {value}\n"), Instant::now());
        while !self.get("/metrics").is_ok_and(|metrics| metrics.contains(&line)) {
            if start.elapsed() > TIMEOUT {
                return Err(format!("{series} did not reach {value}").into());
            }
            sleep(Duration::from_millis(10));
        }
        Ok(())
    }
}
