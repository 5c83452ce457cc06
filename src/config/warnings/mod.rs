//! Settings that are allowed, but probably do not do what was meant.

mod queries;
mod warning;

use warning::{Owner, key};
pub use warning::{Warning, in_file};

use super::{Clock, OverflowAction, Pipeline, ProcessorConfig, Scope, ZoneSetting, read};
use crate::event::Support;

/// More would bury the first, and finding each one's line takes a reading of the file.
const MOST_WARNINGS: usize = 50;
const ACTION_KEYS: &[&str] = &["overflow_action", "drop_events", "too_many_buckets_action"];

pub fn warnings(pipeline: &Pipeline) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for place in 0..pipeline.processors.len() {
        if warnings.len() > MOST_WARNINGS {
            break;
        }
        warnings.extend(group_warnings(pipeline, place));
        warnings.extend(queries::of_processor(pipeline, place));
        warnings.extend(count_warnings(pipeline, place));
    }
    warnings.extend(pipeline_warnings(pipeline));
    if warnings.len() > MOST_WARNINGS {
        warnings.truncate(MOST_WARNINGS);
        let problem = format!("only the first {MOST_WARNINGS} warnings are shown; fix them to see the rest");
        warnings.push(Owner::Pipeline.warn(pipeline, Default::default(), problem));
    }
    warnings
}

fn pipeline_warnings(pipeline: &Pipeline) -> Vec<Warning> {
    let Pipeline { event_fields, processors, overflow, .. } = pipeline;
    let mut warnings = Vec::new();
    let mut warn = |name, rests_on, problem: &str| {
        warnings.push(Owner::Pipeline.warn(pipeline, key(name), problem).resting_on(rests_on));
    };
    if event_fields.clock == Clock::Arrival {
        if event_fields.time_format.is_some() {
            let problem = "the time format has no effect without --time-field or `clock: event`";
            warn("time_format", &["clock"], problem);
        }
        if event_fields.time_zone != ZoneSetting::default() {
            warn(
                "time_zone",
                &["clock"],
                "the time zone has no effect without --time-field or `clock: event`",
            );
        }
        if event_fields.finds_time_in_lines || event_fields.time_fields != read::default_time_fields() {
            warn("time_field", &["clock"], "`time_field` has no effect without `clock: event`");
        }
    }
    if !processors.iter().any(|processor| processor.enabled) {
        warn("processors", &["enabled"], "every processor is disabled, so nothing is limited");
    }
    if pipeline.store.is_some() && processors.iter().all(|processor| processor.scope == Scope::Worker) {
        warn("store", &["scope"], "`store` has no effect, since no processor has `scope: fleet`");
    }
    if !overflow.is_empty() && !processors.iter().any(|it| it.has_action(OverflowAction::OverflowRouting)) {
        let problem = "the overflow sinks get nothing, since no processor's action is `overflow_routing`";
        warn("overflow", ACTION_KEYS, problem);
    }
    warnings
}

/// A processor group's warnings come with its first processor.
fn group_warnings(pipeline: &Pipeline, place: usize) -> Vec<Warning> {
    let group = &pipeline.processors[place].processor_group;
    if pipeline.processors[..place].last().is_some_and(|previous| previous.processor_group == *group) {
        return Vec::new();
    }
    let mut warnings = queries::of_group(pipeline, place);
    warnings.extend(group.iter().filter(|group| group.is_branch).map(|group| {
        let problem = format!(
            "the processor group `{}` gets only what passes the groups listed before it, although its `inputs` \
             say otherwise; reorder the groups, or give each branch a pipeline of its own",
            group.id
        );
        Owner::GroupOf(place).warn(pipeline, key("inputs"), problem)
    }));
    warnings
}

fn count_warnings(pipeline: &Pipeline, place: usize) -> Vec<Warning> {
    let processor @ ProcessorConfig { count_field: Some(name), enabled: true, .. } =
        &pipeline.processors[place]
    else {
        return Vec::new();
    };
    let warn = |rests_on, problem: String| {
        Owner::Processor(place).warn(pipeline, key("count_field"), problem).resting_on(rests_on)
    };
    if !processor.has_action(OverflowAction::Drop) {
        return vec![warn(
            ACTION_KEYS,
            "`count_field` has no effect, since it counts only what is dropped".into(),
        )];
    }
    let mut warnings = Vec::new();
    for layout in pipeline.sources.iter().map(|source| &source.decoding.layout) {
        let problem = format!(
            "the format {} cannot carry the field {name}, so its events get no count; use `summary`, or \
             `envelope: true` on a file source",
            layout.format
        );
        let warning = warn(&["format", "envelope"], problem);
        if layout.added_field_support() == Support::None && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    let loses_counts = |later: &&ProcessorConfig| {
        later.enabled && later.has_action(OverflowAction::Drop) && later.count_field.as_ref() != Some(name)
    };
    warnings.extend(pipeline.processors[place + 1..].iter().filter(loses_counts).map(|later| {
        let problem = format!(
            "a count is lost if `{}` drops the event that carries it; put that processor first, or give it \
             `count_field: {name}` too",
            later.id
        );
        warn(&["enabled", "overflow_action", "drop_events", "count_field"], problem)
    }));
    warnings
}
