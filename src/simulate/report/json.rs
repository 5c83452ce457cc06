//! The document of `run --report`, with each processor's groups and suggestions added.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::words::rate_flag;
use crate::engine::{Counts, Label};
use crate::simulate::Simulation;
use crate::simulate::study::Study;
use crate::status::Totals;

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    totals: Totals,
    processors: Vec<Processor<'a>>,
}

#[derive(Serialize)]
struct Processor<'a> {
    id: &'a str,
    matched: u64,
    #[serde(flatten)]
    counts: Counts,
    peak_per_window: u64,
    p99_per_window: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suggestions: Vec<Suggestion>,
    #[serde(serialize_with = "groups")]
    groups: &'a Study,
}

#[derive(Serialize)]
struct Suggestion {
    keep: f64,
    threshold: u64,
    window: f64,
    flag: String,
    most_excess: u64,
}

#[derive(Serialize)]
struct Group {
    group: Label,
    #[serde(flatten)]
    counts: Counts,
    peak_per_window: u64,
}

pub fn write_json(simulation: &Simulation, out: &mut impl Write) -> io::Result<()> {
    let processors = simulation.studies.iter().map(processor).collect();
    serde_json::to_writer_pretty(&mut *out, &Document { totals: simulation.totals, processors })?;
    writeln!(out)
}

fn processor(study: &Study) -> Processor<'_> {
    let suggestions = study.suggestions().into_iter().map(|suggestion| Suggestion {
        keep: suggestion.per_mille as f64 / 1000.0,
        threshold: suggestion.threshold,
        window: study.window.as_secs_f64(),
        flag: rate_flag(suggestion.threshold, study.window),
        most_excess: suggestion.lost,
    });
    Processor {
        id: &study.settings.id,
        matched: study.whole.events(),
        counts: study.whole.counts,
        peak_per_window: study.whole.windows.peak,
        p99_per_window: study.profile.p99(study.whole.windows),
        suggestions: suggestions.collect(),
        groups: study,
    }
}

/// One at a time, since there may be a million.
fn groups<S: Serializer>(study: &&Study, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(study.top(usize::MAX).into_iter().map(|group| {
        let record = study.record(group);
        Group { group: study.label(group), counts: record.counts, peak_per_window: record.windows.peak }
    }))
}
