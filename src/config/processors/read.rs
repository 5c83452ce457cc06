//! Reads the keys that every processor has, and hands the rest to its type.

use std::collections::HashSet;
use std::time::Duration;

use super::{OverflowAction, ProcessorConfig, ProcessorContext, ProcessorKind, Scope, TYPES};
use crate::config::shorten;
use crate::config::{Ids, Node, Result};
use crate::fixed_limits;
use crate::query::{Query, Syntax};

/// `inputs` wires processors together in Datadog's API. Here their order does, so it is ignored.
const KEYS: &[&str] = &[
    "type",
    "id",
    "display_name",
    "enabled",
    "inputs",
    "include",
    "exclude",
    "max_groups",
    "overflow_action",
    "summary",
    "scope",
];

pub fn read_processors(nodes: &[Node], context: ProcessorContext) -> Result<Vec<ProcessorConfig>> {
    let mut ids = Ids::reserve(nodes)?;
    let mut quota_names = HashSet::new();
    let read = |node| {
        let processor = one(node, ids.of(node, &node.type_name()?)?, context)?;
        if let Some(quota) = processor.quota()
            && !quota_names.insert(quota.name.clone())
        {
            let name = shorten(&quota.name);
            let problem = format!("two quotas are named `{name}`, and would share their usage; rename one");
            return Err(node.error_at("name", problem));
        }
        Ok(processor)
    };
    nodes.iter().map(read).collect()
}

fn one(node: &Node, id: String, context: ProcessorContext) -> Result<ProcessorConfig> {
    let (type_name, schema) =
        node.required("type", "throttle")?.choice(&TYPES.map(|entry| (entry.0, entry)))?;
    let default_scope = if schema.prefers_fleet && context.has_store { Scope::Fleet } else { Scope::Worker };
    node.allow_keys(&[KEYS, schema.keys, &[schema.group_by_key, schema.ignore_when_missing_key]])?;
    let (kind, overflow_action) = (schema.read)(node, &id, context)?;
    let max_groups = node.optional("max_groups", |node| node.count(1..=fixed_limits::GROUPS as u64))?;
    Ok(ProcessorConfig {
        id,
        type_name,
        display_name: node.optional("display_name", Node::text)?,
        enabled: node.optional("enabled", Node::boolean)?.unwrap_or(true),
        include: node
            .optional("include", |node| node.query(context.syntax))?
            .unwrap_or_else(Query::everything),
        exclude: node.optional("exclude", |node| exclusion(node, context.syntax))?.flatten(),
        group_by: node.optional(schema.group_by_key, Node::fields)?.unwrap_or_default(),
        ignore_when_missing: node.optional(schema.ignore_when_missing_key, Node::boolean)?.unwrap_or(false),
        max_groups: max_groups.map_or(schema.default_max_groups, |groups| groups as usize),
        overflow_action,
        summary: node.optional("summary", summary)?,
        scope: scope(node, default_scope, &kind, overflow_action, context)?,
        kind,
        written: node.entries()?.clone(),
    })
}

fn scope(
    node: &Node,
    default: Scope,
    kind: &ProcessorKind,
    action: OverflowAction,
    context: ProcessorContext,
) -> Result<Scope> {
    let scope = node.optional("scope", |node| node.choice(&Scope::NAMES))?.unwrap_or(default);
    let problem = match scope {
        Scope::Worker => None,
        Scope::Fleet if context.has_store => kind.settings().fleet_problem(action, context),
        Scope::Fleet => Some(
            "a fleet needs a store to share its limit in; add one at the top level, as in `store: redis://host:6379`",
        ),
    };
    problem.map_or(Ok(scope), |problem| Err(node.error_at("scope", problem)))
}

/// A blank query matches everything, so an empty variable would otherwise switch the limit off.
fn exclusion(node: &Node, syntax: Syntax) -> Result<Option<Query>> {
    if node.text().is_ok_and(|text| text.trim().is_empty()) { Ok(None) } else { node.query(syntax).map(Some) }
}

fn summary(node: &Node) -> Result<Duration> {
    match node.duration()? {
        interval if interval < Duration::from_millis(1) => {
            Err(node.error("the interval must be at least 1ms; leave it out to get no summaries"))
        }
        interval => Ok(interval),
    }
}
