//! A trace as JSON. Nothing in it is cut short.

use serde_json::{Map, Value, json};

use super::words;
use super::worker_groups::{GroupState, GroupStates};
use crate::config::Unit;
use crate::engine::trace::{Outcome, Step, Trace};

pub fn of(trace: &Trace, states: &GroupStates) -> Value {
    let field = |(name, values): &(String, Vec<String>)| match &values[..] {
        [] => (name.clone(), Value::Null),
        [value] => (name.clone(), json!(value)),
        values => (name.clone(), json!(values)),
    };
    let steps = trace.steps.iter().enumerate().map(|(place, it)| step(it, states.get(place)));
    let mut json = json!({
        "number": trace.number,
        "event": trace.content.text,
        "parsed": !trace.content.is_unparsed,
        "fields": Map::from_iter(trace.content.fields.iter().map(field)),
        "time": trace.time.map(|time| time.to_string()),
        "delayed_seconds": trace.delayed_for.map(|delay| delay.as_secs_f64()),
        "processors": Value::from_iter(steps),
        "added": Map::from_iter(trace.added.iter().map(|field| (field.dotted_name(), field.value.clone()))),
        "outcome": words::outcome(trace.disposition),
    });
    if let Some(by) = states.withheld_by(trace) {
        json["outcome_on_worker"] = json!(words::verdict_on_excess(by.overflow_action));
    }
    json
}

fn step(step @ Step { config, conditions, outcome }: &Step, state: Option<&GroupState>) -> Value {
    let mut json = json!({"id": config.id, "type": config.type_name, "verdict": words::verdict(step)});
    for it in conditions {
        json[words::condition_key(it.kind)] = json!({"query": it.query.source(), "matches": it.matches});
    }
    match outcome {
        Outcome::Disabled | Outcome::Spared => {}
        Outcome::Missing(fields) => json["missing"] = json!(fields),
        Outcome::Judged(judgement) => {
            let matched = words::matched_override(config, judgement)
                .map(|it| json!({"id": it.id, "include": it.include.source(), "emergency": it.is_emergency}));
            json["group"] = json!(judgement.group);
            json["past_max_groups"] = json!(judgement.is_past_max_groups);
            json["override"] = json!(matched);
            json["prefer"] = json!(judgement.preferred.as_ref().map(|query| query.source()));
            json["limit"] = json!(words::limit(config, judgement));
            json["gave_way"] = json!(judgement.gave_way);
            for (unit, amount) in &judgement.left {
                json[remaining_key(*unit)] = json!(amount);
            }
        }
    }
    if let Some(state) = state {
        json["worker"] = group_state(state);
    }
    json
}

fn group_state(state: &GroupState) -> Value {
    match state {
        GroupState::Limited { unit, remaining, excess, has_room } => {
            json!({"has_room": has_room, remaining_key(*unit): remaining, "excess": excess})
        }
        _ => json!({"has_room": null, "reason": words::group_state(state)}),
    }
}

fn remaining_key(unit: Unit) -> &'static str {
    if unit == Unit::Bytes { "remaining_bytes" } else { "remaining" }
}
