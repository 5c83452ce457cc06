//! Settings that are allowed, but probably do not do what was meant.

use super::{Clock, OverflowAction, Pipeline, Processor, ProcessorKind, Scope, read};

pub fn warnings(pipeline: &Pipeline) -> Vec<String> {
    let Pipeline { event_fields, processors, overflow, .. } = pipeline;
    let mut warnings: Vec<_> = processors.iter().flat_map(query_warnings).collect();
    if event_fields.clock == Clock::Arrival {
        if event_fields.time_format.is_some() {
            warnings.push("the time format has no effect without --time-field or `clock: event`".into());
        }
        if event_fields.time_fields != read::default_time_fields() {
            warnings.push("`time_field` has no effect without `clock: event`".into());
        }
    }
    if !processors.iter().any(|processor| processor.enabled) {
        warnings.push("every processor is disabled, so nothing is limited".into());
    }
    if pipeline.store.is_some() && processors.iter().all(|processor| processor.scope == Scope::Worker) {
        warnings.push("`store` has no effect, since no processor has `scope: fleet`".into());
    }
    if !overflow.is_empty() && !processors.iter().any(routes_to_overflow) {
        warnings
            .push("the overflow sinks get nothing, since no processor's action is `overflow_routing`".into());
    }
    warnings
}

/// A dry run sounds as if it left no trace, but these processors keep their state outside the process.
pub fn dry_run_warnings(pipeline: &Pipeline) -> impl Iterator<Item = String> {
    pipeline.processors.iter().filter(|processor| processor.enabled).filter_map(|processor| {
        let spent = match (processor.scope, &processor.kind) {
            (Scope::Fleet, _) => "the limit that the fleet shares",
            (Scope::Worker, ProcessorKind::Quota(_)) => "today's quota",
            (Scope::Worker, ProcessorKind::Throttle(_)) => return None,
        };
        Some(format!("{}: a dry run still uses up {spent}; `logweir simulate` does not", processor.id))
    })
}

fn query_warnings(processor: &Processor) -> Vec<String> {
    let overrides = match &processor.kind {
        ProcessorKind::Throttle(throttle) => throttle.overrides.as_slice(),
        ProcessorKind::Quota(_) => &[],
    };
    let queries = [&processor.include].into_iter().chain(&processor.exclude);
    queries
        .chain(overrides.iter().map(|rule| &rule.include))
        .flat_map(|query| query.warnings())
        .map(|warning| format!("{}: {warning}", processor.id))
        .collect()
}

fn routes_to_overflow(processor: &Processor) -> bool {
    let routing = OverflowAction::OverflowRouting;
    processor.overflow_action == routing
        || matches!(&processor.kind, ProcessorKind::Quota(quota) if quota.too_many_buckets_action == routing)
}
