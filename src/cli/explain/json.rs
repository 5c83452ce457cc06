//! A trace as JSON. Nothing in it is cut short.

use serde_json::{Map, Value, json};

use super::words;
use crate::config::Unit;
use crate::engine::trace::{Outcome, Step, Trace};

pub fn of(trace: &Trace) -> Value {
    let field = |(name, values): &(String, Vec<String>)| match &values[..] {
        [] => (name.clone(), Value::Null),
        [value] => (name.clone(), json!(value)),
        values => (name.clone(), json!(values)),
    };
    json!({
        "number": trace.number,
        "event": trace.content.text,
        "parsed": !trace.content.is_unparsed,
        "fields": Map::from_iter(trace.content.fields.iter().map(field)),
        "time": trace.time.map(|time| time.to_string()),
        "delayed_seconds": trace.delayed_for.map(|delay| delay.as_secs_f64()),
        "processors": Value::from_iter(trace.steps.iter().map(step)),
        "added": Map::from_iter(trace.added.iter().map(|field| (field.dotted_name(), field.value.clone()))),
        "outcome": words::outcome(trace.disposition),
    })
}

fn step(step @ Step { config, conditions, outcome }: &Step) -> Value {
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
                json[if *unit == Unit::Bytes { "remaining_bytes" } else { "remaining" }] = json!(amount);
            }
        }
    }
    json
}
