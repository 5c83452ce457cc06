//! Settings as a tree again, with the defaults filled in. Reading it gives the same settings.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{
    DailyLimit, Limit, OverflowAction, Override, Processor, ProcessorKind, Quota, Scope, Throttle, Unit,
};

pub fn processor(settings: &Processor) -> Value {
    let fields: Vec<_> = settings.group_by.iter().map(ToString::to_string).collect();
    let (type_name, particular) = match &settings.kind {
        ProcessorKind::Throttle(own) => ("throttle", throttle(own, settings, fields)),
        ProcessorKind::Quota(own) => ("quota", quota(own, settings, fields)),
    };
    let mut tree = join([
        json!({
            "id": settings.id,
            "type": type_name,
            "display_name": settings.display_name,
            "enabled": settings.enabled,
            "include": settings.include.source(),
            "exclude": settings.exclude.as_ref().map(|query| query.source()),
        }),
        particular,
        json!({
            "max_groups": settings.max_groups,
            "overflow_action": name_of(&OverflowAction::NAMES, settings.overflow_action),
            "scope": name_of(&Scope::NAMES, settings.scope),
            "summary": settings.summary.map(seconds),
        }),
    ]);
    // `overflow_action` has taken the place of `drop_events`. Any other key stands as it was written.
    for (key, value) in &settings.written {
        if key != "drop_events" && tree.get(key).is_none() && !value.is_null() {
            tree[key] = value.clone();
        }
    }
    tree
}

pub fn one_override(rule: &Override) -> Value {
    join([json!({"id": rule.id, "include": rule.include.source()}), allowances(&rule.limit)])
}

fn throttle(throttle: &Throttle, settings: &Processor, fields: Vec<String>) -> Value {
    let is_delaying = settings.overflow_action == OverflowAction::Delay;
    let rest = json!({
        "total": throttle.total.as_ref().map(limit),
        "group_by": fields,
        "group_by_pattern": throttle.group_by_pattern,
        "ignore_when_missing": settings.ignore_when_missing,
        "overrides": throttle.overrides.iter().map(one_override).collect::<Value>(),
        "max_delay_bytes": is_delaying.then_some(throttle.max_delay_bytes),
    });
    join([limit(&throttle.limit), rest])
}

fn limit(limit: &Limit) -> Value {
    join([allowances(limit), json!({"window": seconds(limit.window)})])
}

fn allowances(Limit { events, bytes, .. }: &Limit) -> Value {
    json!({
        "threshold": events.map(|events| events.threshold),
        "burst": events.map(|events| events.burst),
        "threshold_bytes": bytes.map(|bytes| bytes.threshold),
        "burst_bytes": bytes.map(|bytes| bytes.burst),
    })
}

fn quota(quota: &Quota, settings: &Processor, fields: Vec<String>) -> Value {
    let overrides = quota.overrides.iter().map(|rule| {
        let fields =
            rule.fields.iter().map(|(name, value)| json!({"name": name.to_string(), "value": value}));
        json!({"fields": fields.collect::<Value>(), "limit": daily_limit(rule.limit)})
    });
    json!({
        "name": quota.name,
        "limit": daily_limit(quota.limit),
        "partition_fields": fields,
        "ignore_when_missing_partitions": settings.ignore_when_missing,
        "overrides": overrides.collect::<Value>(),
        "too_many_buckets_action": name_of(&OverflowAction::NAMES, quota.too_many_buckets_action),
    })
}

fn daily_limit(DailyLimit { enforce, limit }: DailyLimit) -> Value {
    json!({"enforce": if enforce == Unit::Bytes { "bytes" } else { "events" }, "limit": limit})
}

fn name_of<T: PartialEq>(names: &[(&'static str, T)], choice: T) -> Option<&'static str> {
    names.iter().find(|(_, named)| *named == choice).map(|(name, _)| *name)
}

fn seconds(duration: Duration) -> Value {
    if duration.subsec_nanos() == 0 { duration.as_secs().into() } else { duration.as_secs_f64().into() }
}

/// One mapping of all their keys, except those that are null.
fn join<const N: usize>(mappings: [Value; N]) -> Value {
    let entries = mappings.into_iter().flat_map(|mapping| match mapping {
        Value::Object(entries) => entries,
        _ => Map::new(),
    });
    Value::Object(entries.filter(|(_, value)| !value.is_null()).collect())
}
