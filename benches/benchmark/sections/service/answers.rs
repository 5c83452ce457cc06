//! How long the API takes to answer while a flood fills the table of groups, and then overflows it.

use std::io::{self, BufWriter, Write};
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use super::Api;
use crate::harness::Target::AtMost;
use crate::harness::{Bench, Result, Table};

/// The default `max_groups`.
const GROUPS: usize = 1_000_000;
const ROUNDS: usize = 5;
const ROUTES: [&str; 2] = ["/healthz", "/metrics"];

pub fn run(bench: &Bench) -> Result {
    let (api, (reader, writer)) = (Api::new(), io::pipe()?);
    let job = bench.logweir().args(["--rate=2/10h", "--group-by=trace_id", "--api", &api.0]);
    let worker = job.start(reader, Stdio::null())?;
    api.wait_for("logweir_ready", 1)?;
    let flood = thread::spawn(move || {
        let mut input = BufWriter::with_capacity(1 << 18, writer);
        for id in (0..ROUNDS).flat_map(|_| 0..GROUPS + GROUPS / 10) {
            writeln!(input, r#"{{"trace_id":"{id:032x}"}}"#)?;
        }
        input.flush().map(|()| input)
    });
    let mut times = ROUTES.map(|_| Vec::new());
    while !flood.is_finished() {
        for (route, times) in ROUTES.iter().zip(&mut times) {
            let start = Instant::now();
            api.get(route)?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        sleep(Duration::from_millis(2));
    }
    let input = flood.join().expect("writing does not panic")?;
    api.wait_for(r#"logweir_groups{processor="throttle"}"#, GROUPS)?;
    drop(input);
    worker.wait()?;

    let mut table = Table::new(
        "The API in a flood of a million groups",
        &["Route", "Requests", "Median ms", "Slowest ms"],
    );
    for (route, mut times) in ROUTES.into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
        table.row(
            route,
            &[times.len().to_string(), format!("{median:.2}"), bench.judge(slowest, AtMost(100.0))],
        );
    }
    Ok(())
}
