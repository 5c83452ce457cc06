//! The emergency overrides of all workers.

use std::collections::BTreeMap;

use crate::cli::top::fleet::Fleet;

pub struct OverrideSum<'a> {
    pub processor: &'a str,
    pub name: &'a str,
    pub query: &'a str,
    /// As it was set: for each worker, unless it is shared.
    pub limit: String,
    pub is_shared: bool,
    pub matched: f64,
    /// Until it ends on the first worker.
    pub seconds_left: Option<f64>,
    pub reason: Option<&'a str>,
    pub workers: usize,
}

/// Overrides of one name that differ between workers stay apart.
pub fn sum(fleet: &Fleet) -> Vec<OverrideSum<'_>> {
    let mut sums = BTreeMap::new();
    for (_, reading) in fleet.readings() {
        for processor in &reading.settings {
            for each in &processor.emergency_overrides {
                let (limit, is_shared) = (each.limit_text(processor), processor.scope == "fleet");
                let key = (&processor.id, each.name(), &each.include, limit.clone(), is_shared);
                let sum = sums.entry(key).or_insert(OverrideSum {
                    processor: &processor.id,
                    name: each.name(),
                    query: &each.include,
                    limit,
                    is_shared,
                    matched: 0.0,
                    seconds_left: None,
                    reason: each.reason.as_deref(),
                    workers: 0,
                });
                let left = each.expires_in_seconds.map(|left| left - reading.taken.elapsed().as_secs_f64());
                sum.seconds_left = sum.seconds_left.into_iter().chain(left).reduce(f64::min);
                sum.matched += each.matched as f64;
                sum.workers += 1;
            }
        }
    }
    sums.into_values().collect()
}
