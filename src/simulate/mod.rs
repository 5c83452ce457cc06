//! Replays logs through the engine on their own timestamps, and reports what the pipeline would have done.

mod input;
mod replay;
pub mod report;
mod study;

use jiff::Timestamp;
use replay::Replay;
use study::{Series, Study};

use crate::config::{Clock, OverflowAction, Pipeline, Source, SourceKind};
use crate::event::Path;
use crate::status::Totals;

pub struct Simulation {
    pub totals: Totals,
    /// Every event that was read, whether or not a processor matched it.
    received: Series,
    received_bytes: u64,
    /// The earliest and the latest time, in nanoseconds since 1970.
    extremes: (i64, i64),
    /// One for each processor.
    studies: Vec<Study>,
}

/// Leaves the sources that can be replayed, and makes event time the clock.
pub fn adapt(pipeline: &mut Pipeline) {
    pipeline.event_fields.clock = Clock::Event;
    if pipeline.has_listener() {
        let first = pipeline.sources[0].clone();
        pipeline.sources.retain(|source| matches!(source.kind, SourceKind::Stdin | SourceKind::File { .. }));
        let instead = if pipeline.sources.is_empty() {
            pipeline.sources.push(Source { kind: SourceKind::Stdin, ..first });
            "reads stdin instead; or name the files to replay"
        } else {
            "reads only the others"
        };
        log::warn!("simulate opens no network source, and {instead}");
    }
}

/// `progress` is told how many more bytes have been read.
pub fn run(pipeline: &Pipeline, threads: usize, progress: impl Fn(u64) + Sync) -> Result<Simulation, String> {
    let now = Timestamp::now();
    let mut replay = Replay::new(pipeline, &without_side_effects(pipeline), now);
    let plan = replay.plan();
    let event_fields = input::Inputs::new(pipeline, &plan, now, &progress);
    let read = event_fields.merge(threads, |stretch| replay.take(stretch))?;
    let mut simulation = replay.finish();
    simulation.totals.refused = read.refused;
    simulation.totals.has_failed = read.has_failed;
    if simulation.received.is_empty() {
        return Err(no_time_message(pipeline, simulation.totals.received, read.unreadable_time));
    }
    simulation.received_bytes = read.bytes;
    let warnings = read.warnings.into_iter().chain(simulation.studies.iter().flat_map(Study::warnings));
    warnings.for_each(|warning| log::warn!("{warning}"));
    Ok(simulation)
}

/// Delayed events all go on in the end, so they go on at once, and are counted as excess.
fn without_side_effects(pipeline: &Pipeline) -> Pipeline {
    let mut pipeline = pipeline.clone();
    for processor in &mut pipeline.processors {
        processor.summary = None;
        if processor.overflow_action == OverflowAction::Delay {
            processor.overflow_action = OverflowAction::NoAction;
        }
    }
    pipeline
}

fn no_time_message(pipeline: &Pipeline, events: u64, unreadable: Option<String>) -> String {
    let fields: Vec<_> = pipeline.event_fields.time_fields.iter().map(Path::to_string).collect();
    let cause = match unreadable {
        _ if events == 0 => "there were no events; give logs that have a time (see --time-field)".into(),
        Some(text) => format!(
            "no event has a readable time, such as {text:?}; give its pattern with --time-format, \
             or name another field with --time-field"
        ),
        None => format!(
            "no event has a time in {} that is not in the future; name the field with --time-field",
            fields.join(", ")
        ),
    };
    format!("nothing to replay: {cause}")
}
