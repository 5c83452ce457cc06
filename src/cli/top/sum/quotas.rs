//! The top partitions of all workers' quotas.

use std::collections::BTreeMap;

use super::limit::Scoped;
use crate::cli::top::fleet::Fleet;
use crate::cli::top::format;

#[derive(Default)]
pub struct QuotaSum<'a> {
    pub name: &'a str,
    pub partition: String,
    pub is_bytes: bool,
    pub is_shared: bool,
    pub used: Scoped,
    pub limit: Scoped,
    /// Seconds until it runs out on the first worker, if that is within the period.
    pub runs_out_in: Option<f64>,
    pub resets_in: f64,
    /// How many workers list it.
    pub workers: usize,
}

/// Those that run out first come first.
pub fn sum(fleet: &Fleet) -> Vec<QuotaSum<'_>> {
    let mut sums = BTreeMap::new();
    for (_, reading) in fleet.readings() {
        for quota in &reading.overview.quotas {
            let new = |partition, unit: &str| QuotaSum {
                name: &quota.name,
                partition,
                is_bytes: unit == "bytes",
                is_shared: quota.scope == "fleet",
                resets_in: reading.seconds_until(quota.period_ends_at),
                ..QuotaSum::default()
            };
            for each in &quota.partitions {
                let Some(limit) = each.limit else { continue };
                let (partition, unit) = (each.name(), each.unit.as_ref().unwrap_or(&quota.unit));
                let key = (&quota.name, &quota.period, &quota.scope, unit, partition.clone());
                let sum = sums.entry(key).or_insert_with(|| new(partition, unit));
                // Each worker of a fleet reports the whole usage, as it last heard it.
                sum.used.add(each.used, sum.is_shared, f64::max);
                sum.limit.add(limit, sum.is_shared, f64::min);
                let left = each.runs_out_at.map(|time| reading.seconds_until(time));
                sum.runs_out_in = sum.runs_out_in.into_iter().chain(left).reduce(f64::min);
                sum.workers += 1;
            }
        }
    }
    let mut sums: Vec<_> = sums.into_values().collect();
    let left = |sum: &QuotaSum| sum.runs_out_in.map_or(f64::MAX, |left| left.max(0.0));
    sums.sort_by(|a, b| left(a).total_cmp(&left(b)).then(b.share().total_cmp(&a.share())));
    sums
}

impl QuotaSum<'_> {
    pub fn share(&self) -> f64 {
        if self.limit.total() > 0.0 { self.used.total() / self.limit.total() } else { 1.0 }
    }

    pub fn is_used_up(&self) -> bool {
        self.runs_out_in.is_some_and(|left| left < 0.5)
    }

    pub fn runs_out_text(&self) -> String {
        match self.runs_out_in {
            _ if self.is_used_up() => "used up".into(),
            Some(left) => format!("in {}", format::span(left)),
            None => "-".into(),
        }
    }
}
