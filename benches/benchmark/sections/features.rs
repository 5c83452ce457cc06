//! What a feature costs: storm with it, against storm without.

use serde_json::json;

use crate::harness::Target::AtMost;
use crate::harness::{Bench, Job, Result, Table};
use crate::workload::STORM;

pub fn run(bench: &Bench) -> Result {
    // Each with the most CPU it may take, as a multiple of storm's.
    let mut cases = vec![
        // 45 kB is about a hundred lines, so this does storm's work.
        ("byte limit", 1.15, bench.logweir().args(STORM.flags_at_rate("45kB/10h"))),
        // This does storm's work too, but so small a quota is leased from the disk in crumbs.
        ("quota of 100 events", 1.15, quota(bench, "events", STORM.threshold.into())?),
        // Loud services use this up and quiet ones do not, as on a real day.
        ("quota of 2 MB", 1.15, quota(bench, "bytes", 2_000_000)?),
        ("event time", 1.40, bench.workload(&STORM).args(["--time-field=timestamp"])),
        ("fair share by pattern", 3.0, bench.workload(&STORM).args(["--by-pattern", "--total=5000/10h"])),
        ("simulate", 4.0, bench.logweir().args(["simulate"]).args(STORM.flags())),
        (
            "simulate, suggesting",
            4.0,
            bench.logweir().args(["simulate", "--window=1m"]).args(STORM.selection()),
        ),
    ];
    cases.retain(|(name, ..)| bench.wants(name));
    if cases.is_empty() {
        return Ok(());
    }
    let storm = bench.workload(&STORM);
    let results = bench.measure([&storm].into_iter().chain(cases.iter().map(|(.., job)| job)))?;

    let mut table = Table::of_runs("Features", &["CPU against storm"]);
    table.run(STORM.name, results[0], &[String::new()]);
    for ((name, most, _), &result) in cases.iter().zip(&results[1..]) {
        table.run(name, result, &[bench.judge(result.usage.cpu / results[0].usage.cpu, AtMost(*most))]);
    }
    Ok(())
}

/// Storm with a daily quota in place of its throttle.
fn quota(bench: &Bench, unit: &str, limit: u64) -> Result<Job> {
    let config = bench.config(&json!({
        "data_dir": bench.state_dir(),
        "processors": [{
            "id": "daily",
            "type": "quota",
            "include": STORM.include.map(|include| include.query),
            "limit": {"enforce": unit, "limit": limit},
            "partition_fields": [STORM.group_by],
        }],
    }))?;
    Ok(bench.logweir().args(["--config"]).args([config]))
}
