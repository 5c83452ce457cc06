//! Reads what throttles and quotas share.

use std::collections::HashSet;
use std::time::Duration;

use super::ids::Ids;
use super::{Node, Result, quota, throttle, type_name};
use crate::config::error::shorten;
use crate::config::{Clock, OverflowAction, Pipeline, Processor, ProcessorKind, Scope};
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

/// What the rest of the pipeline allows a processor to do.
#[derive(Clone, Copy)]
pub struct ProcessorContext {
    pub clock: Clock,
    pub has_overflow_sinks: bool,
    pub syntax: Syntax,
    pub has_store: bool,
}

impl ProcessorContext {
    pub fn of(pipeline: &Pipeline) -> Self {
        Self {
            clock: pipeline.event_fields.clock,
            has_overflow_sinks: !pipeline.overflow.is_empty(),
            syntax: pipeline.syntax,
            has_store: pipeline.store.is_some(),
        }
    }
}

/// How one type of processor is written.
pub(super) struct Type {
    pub keys: &'static [&'static str],
    pub group_by_key: &'static str,
    pub ignore_when_missing_key: &'static str,
    pub default_max_groups: usize,
    pub read: fn(&Node, &str, ProcessorContext) -> Result<(ProcessorKind, OverflowAction)>,
}

pub fn all(nodes: &[Node], context: ProcessorContext) -> Result<Vec<Processor>> {
    let mut ids = Ids::reserve(nodes)?;
    let mut quota_names = HashSet::new();
    let read = |node| {
        let processor = one(node, ids.of(node, &type_name(node)?)?, context)?;
        if let ProcessorKind::Quota(quota) = &processor.kind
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

fn one(node: &Node, id: String, context: ProcessorContext) -> Result<Processor> {
    let types = [("throttle", &throttle::TYPE), ("quota", &quota::TYPE)];
    let of_type = node.required("type", "throttle")?.choice(&types)?;
    node.allow_keys(&[KEYS, of_type.keys, &[of_type.group_by_key, of_type.ignore_when_missing_key]])?;
    let (kind, overflow_action) = (of_type.read)(node, &id, context)?;
    let max_groups = node.optional("max_groups", |node| node.count(1..=fixed_limits::GROUPS as u64))?;
    Ok(Processor {
        id,
        display_name: node.optional("display_name", Node::text)?,
        enabled: node.optional("enabled", Node::boolean)?.unwrap_or(true),
        include: node
            .optional("include", |node| node.query(context.syntax))?
            .unwrap_or_else(Query::everything),
        exclude: node.optional("exclude", |node| exclusion(node, context.syntax))?.flatten(),
        group_by: node.optional(of_type.group_by_key, Node::fields)?.unwrap_or_default(),
        ignore_when_missing: node.optional(of_type.ignore_when_missing_key, Node::boolean)?.unwrap_or(false),
        max_groups: max_groups.map_or(of_type.default_max_groups, |groups| groups as usize),
        overflow_action,
        summary: node.optional("summary", summary)?,
        scope: scope(node, &kind, overflow_action, context)?,
        kind,
        written: node.entries()?.clone(),
    })
}

pub(super) fn action(node: &Node, context: ProcessorContext) -> Result<OverflowAction> {
    let action = node.choice(&OverflowAction::NAMES)?;
    if action == OverflowAction::OverflowRouting && !context.has_overflow_sinks {
        return Err(node.error(
            "overflow_routing has no sink to send to; add one at the top level, \
             as in `overflow: [{type: file, path: excess.log}]`",
        ));
    }
    Ok(action)
}

fn scope(
    node: &Node,
    kind: &ProcessorKind,
    action: OverflowAction,
    context: ProcessorContext,
) -> Result<Scope> {
    let is_quota = matches!(kind, ProcessorKind::Quota(_));
    let default = if is_quota && context.has_store { Scope::Fleet } else { Scope::Worker };
    let scope = node.optional("scope", |node| node.choice(&Scope::NAMES))?.unwrap_or(default);
    let problem = match kind {
        _ if scope == Scope::Worker => return Ok(scope),
        _ if !context.has_store => {
            "a fleet needs a store to share its limit in; add one at the top level, as in `store: redis://host:6379`"
        }
        ProcessorKind::Throttle(_) if action == OverflowAction::Delay => {
            "a fleet cannot pace events, so `scope: fleet` excludes `overflow_action: delay`; choose one of the two"
        }
        ProcessorKind::Throttle(throttle) if throttle.total.is_some() => {
            "a `total` is shared out within one worker, so `scope: fleet` excludes it; put it in a second throttle"
        }
        ProcessorKind::Throttle(_) if context.clock == Clock::Event => {
            "a fleet runs on the store's clock, so `scope: fleet` excludes event time (`clock: event`, --time-field)"
        }
        _ => return Ok(scope),
    };
    Err(node.error_at("scope", problem))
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
