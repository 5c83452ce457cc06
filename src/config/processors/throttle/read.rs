//! Reads a throttle's limit and its overrides.

use std::time::Duration;

use super::{Adapt, Override, Priority, ThrottleConfig};
use crate::config::processors::schema::{
    GroupingSchema, ProcessorContext, ProcessorSchema, action, is_unlimited,
};
use crate::config::{Allowance, Clock, Limit, OverflowAction, ProcessorKind, Unit};
use crate::config::{Ids, Node, Result};
use crate::fixed_limits;
use crate::query::Syntax;

pub const SCHEMA: ProcessorSchema = ProcessorSchema {
    keys: &[
        "exclude",
        "scope",
        "threshold",
        "threshold_bytes",
        "window",
        "burst",
        "burst_bytes",
        "overrides",
        "max_delay_bytes",
        "total",
        "group_by_pattern",
        "adapt",
        "prefer",
        "sample_by",
    ],
    grouping: Some(GroupingSchema {
        group_by_key: "group_by",
        ignore_when_missing_key: "ignore_when_missing",
        default_max_groups: 1_000_000,
    }),
    prefers_fleet: false,
    read,
};
pub const OVERRIDE_KEYS: &[&str] =
    &["id", "include", "threshold", "threshold_bytes", "burst", "burst_bytes", "unlimited"];
const TOTAL_KEYS: &[&str] = &["threshold", "threshold_bytes", "window", "burst", "burst_bytes", "weights"];
const DEFAULT_MAX_DELAY_BYTES: usize = 64 << 20;

fn read(node: &Node, _id: &str, context: ProcessorContext) -> Result<(ProcessorKind, OverflowAction)> {
    let action = node.optional("overflow_action", |node| action(node, context))?;
    let action = action.unwrap_or(OverflowAction::Drop);
    if action == OverflowAction::Delay && context.clock == Clock::Event {
        let problem =
            "delay paces events as they arrive, so it cannot run on event time; choose one of the two";
        return Err(node.error_at("overflow_action", problem));
    }
    if action != OverflowAction::Delay && node.get("max_delay_bytes").is_some() {
        let problem = "nothing is held without `overflow_action: delay`; add that, or remove this key";
        return Err(node.error_at("max_delay_bytes", problem));
    }
    let max_delay_bytes = node.optional("max_delay_bytes", |node| node.size(1..=fixed_limits::THRESHOLD))?;
    let max_delay_bytes =
        max_delay_bytes.map_or(DEFAULT_MAX_DELAY_BYTES, |bytes| bytes.try_into().unwrap_or(usize::MAX));

    let own_window = node.optional("window", window)?;
    let total = node.optional("total", |node| {
        node.allow_keys(&[TOTAL_KEYS])?;
        own_limit(node, own_window, action)
    })?;
    let limit = match total {
        Some(total) if !has_threshold(node) => {
            limit(node, no_rate(own_window.unwrap_or(total.window)), action)?
        }
        _ => own_limit(node, None, action)?,
    };
    let group_by_pattern = node.optional("group_by_pattern", Node::boolean)?.unwrap_or(false);

    let has_groups =
        group_by_pattern || node.optional("group_by", Node::fields)?.is_some_and(|it| !it.is_empty());
    let priority = Priority::read(node, action, has_groups, context.syntax)?;

    let overrides = node.list("overrides")?;
    Ids::reserve(&overrides)?;
    let overrides = overrides
        .iter()
        .map(|node| read_override(node, limit, action, context.syntax))
        .collect::<Result<_>>()?;
    Ok((
        ProcessorKind::Throttle(ThrottleConfig {
            limit,
            total,
            group_by_pattern,
            overrides,
            max_delay_bytes,
            adapt: node.optional("adapt", |node| Adapt::read(node, &limit))?.flatten(),
            priority,
        }),
        action,
    ))
}

/// Reads one override of a throttle that has this limit and action.
pub fn read_override(
    node: &Node,
    throttle: Limit,
    action: OverflowAction,
    syntax: Syntax,
) -> Result<Override> {
    node.allow_keys(&[OVERRIDE_KEYS])?;
    let is_unlimited = is_unlimited(node, &["threshold", "threshold_bytes", "burst", "burst_bytes"])?;
    Ok(Override {
        id: node.optional("id", Node::name)?,
        is_emergency: false,
        include: node.required("include", "\"service:api\"")?.query(syntax)?,
        is_unlimited,
        limit: if is_unlimited { no_rate(throttle.window) } else { limit(node, throttle, action)? },
    })
}

/// A limit that must have a threshold, and a window unless there is a default.
fn own_limit(node: &Node, default_window: Option<Duration>, action: OverflowAction) -> Result<Limit> {
    if !has_threshold(node) {
        return Err(node.error("there is no limit; add `threshold: 1000`, `threshold_bytes: 10MB`, or both"));
    }
    let window = match default_window {
        Some(default) if node.get("window").is_none() => default,
        _ => window(&node.required("window", "1m")?)?,
    };
    limit(node, no_rate(window), action)
}

fn has_threshold(node: &Node) -> bool {
    node.get("threshold").is_some() || node.get("threshold_bytes").is_some()
}

fn window(node: &Node) -> Result<Duration> {
    match node.duration()? {
        Duration::ZERO => Err(node.error("the window must be longer than 0; give one such as 1s or 1m")),
        window => Ok(window),
    }
}

fn no_rate(window: Duration) -> Limit {
    Limit { window, events: None, bytes: None }
}

fn limit(node: &Node, inherited: Limit, action: OverflowAction) -> Result<Limit> {
    Ok(Limit {
        window: inherited.window,
        events: allowance(node, Unit::Events, inherited.events, action)?,
        bytes: allowance(node, Unit::Bytes, inherited.bytes, action)?,
    })
}

fn allowance(
    node: &Node,
    unit: Unit,
    inherited: Option<Allowance>,
    action: OverflowAction,
) -> Result<Option<Allowance>> {
    let (threshold_key, burst_key, units) = match unit {
        Unit::Events => ("threshold", "burst", "events"),
        Unit::Bytes => ("threshold_bytes", "burst_bytes", "bytes"),
    };
    let threshold = node.optional(threshold_key, |node| node.amount(unit))?;
    let burst = node.optional(burst_key, |node| node.amount(unit))?;
    if threshold == Some(0) && action == OverflowAction::Delay {
        let problem = "a limit of 0 would delay events for ever; raise it, or drop the excess instead";
        return Err(node.error_at(threshold_key, problem));
    }
    let own = threshold.map(|threshold| Allowance { threshold, burst: threshold });
    let problem = match (own.or(inherited).map(|allowance| allowance.threshold), burst) {
        (_, None) => return Ok(own.or(inherited)),
        (None, _) => {
            format!("a burst in {units} needs a threshold in {units}; add that rate, or remove the burst")
        }
        (Some(0), Some(1..)) => {
            "a threshold of 0 admits nothing, so it has no burst; remove the burst".into()
        }
        (Some(1..), Some(0)) => {
            "a burst of 0 would admit nothing; give at least 1, or a threshold of 0".into()
        }
        (Some(threshold), Some(burst)) => return Ok(Some(Allowance { threshold, burst })),
    };
    Err(node.error_at(burst_key, problem))
}
