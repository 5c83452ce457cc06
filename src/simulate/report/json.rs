//! Writes the report as JSON: that of `run --report`, plus each processor's groups and suggestions.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::format::rate_flag;
use super::money::Cost;
use crate::engine::{Counts, Label};
use crate::simulate::Simulation;
use crate::simulate::stats::{Percentiles, ProcessorStats};
use crate::status::Totals;

#[derive(Serialize)]
struct ReportJson<'a> {
    #[serde(flatten)]
    totals: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Cost>,
    processors: Vec<ProcessorJson<'a>>,
}

#[derive(Serialize)]
struct ProcessorJson<'a> {
    id: &'a str,
    matched: u64,
    #[serde(flatten)]
    counts: Counts,
    peak_per_window: u64,
    #[serde(flatten)]
    percentiles: Percentiles,
    unmatched_overrides: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suggestions: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    best_fixed: Option<Value>,
    #[serde(serialize_with = "groups")]
    groups: &'a ProcessorStats,
}

#[derive(Serialize)]
struct GroupJson {
    group: Label,
    #[serde(flatten)]
    counts: Counts,
    peak_per_window: u64,
    #[serde(flatten)]
    percentiles: Percentiles,
    #[serde(flatten)]
    limits: Option<Value>,
}

pub fn write_json(simulation: &Simulation, out: &mut impl Write) -> io::Result<()> {
    let processors = simulation.processors.iter().map(processor).collect();
    serde_json::to_writer_pretty(
        &mut *out,
        &ReportJson { totals: simulation.totals, cost: simulation.cost(), processors },
    )?;
    writeln!(out)
}

fn processor(stats: &ProcessorStats) -> ProcessorJson<'_> {
    let suggestions = stats.suggestions().into_iter().map(|suggestion| {
        json!({
            "keep": suggestion.per_mille as f64 / 1000.0,
            "threshold": suggestion.threshold,
            "window": stats.window.as_secs_f64(),
            "flag": rate_flag(suggestion.threshold, stats.window),
            "most_excess": suggestion.lost,
        })
    });
    let best_fixed = stats.adapt.as_ref().and_then(|adapt| adapt.best_fixed()).map(|best| {
        json!({
            "threshold": best.threshold,
            "window": stats.window.as_secs_f64(),
            "flag": rate_flag(best.threshold, stats.window),
            "most_excess": best.most_excess,
        })
    });
    let unmatched = stats.unmatched_overrides.iter().map(|it| json!({"id": it.id, "include": it.include}));
    ProcessorJson {
        id: &stats.settings.id,
        matched: stats.whole.events(),
        counts: stats.whole.counts,
        peak_per_window: stats.whole.windows.peak,
        percentiles: stats.whole_percentiles(),
        unmatched_overrides: unmatched.collect(),
        suggestions: suggestions.collect(),
        best_fixed,
        groups: stats,
    }
}

/// Serializes the groups one at a time, since there may be a million.
fn groups<S: Serializer>(stats: &&ProcessorStats, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(stats.top(usize::MAX).into_iter().map(|group| {
        let totals = stats.group_totals(group);
        let limits = (stats.limits_of(group))
            .map(|it| json!({"limit": it.last, "lowest_limit": it.lowest, "highest_limit": it.highest}));
        GroupJson {
            group: stats.label(group),
            counts: totals.counts,
            peak_per_window: totals.windows.peak,
            percentiles: stats.percentiles(group),
            limits,
        }
    }))
}
