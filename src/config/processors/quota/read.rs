//! Reads a quota's limit, its period and its overrides.

use super::{QuotaConfig, QuotaOverride};
use crate::config::processors::schema::{self, GroupingSchema, ProcessorContext, ProcessorSchema};
use crate::config::{Node, Result};
use crate::config::{OverflowAction, ProcessorKind, QuotaLimit, Unit};
use crate::event::Path;
use crate::limiter::{Percent, Period};

pub const SCHEMA: ProcessorSchema = ProcessorSchema {
    keys: &[
        "exclude",
        "scope",
        "name",
        "limit",
        "period",
        "time_zone",
        "warn_at",
        "overrides",
        "drop_events",
        "too_many_buckets_action",
    ],
    grouping: Some(GroupingSchema {
        group_by_key: "partition_fields",
        ignore_when_missing_key: "ignore_when_missing_partitions",
        default_max_groups: 100_000,
    }),
    prefers_fleet: true,
    read,
};

fn read(node: &Node, id: &str, context: ProcessorContext) -> Result<(ProcessorKind, OverflowAction)> {
    let action = |node: &Node| schema::immediate_action(node, "quota", context);
    let overflow_action = match (node.optional("drop_events", Node::boolean)?, node.get("overflow_action")) {
        (Some(_), Some(_)) => {
            let problem = "`overflow_action` also says what happens to the excess; keep one of the two";
            return Err(node.error_at("drop_events", problem));
        }
        (None, Some(node)) => action(&node)?,
        (Some(false), None) => OverflowAction::NoAction,
        (_, None) => OverflowAction::Drop,
    };
    let periods = Period::ALL.map(|period| (period.name(), period));
    let quota = QuotaConfig {
        name: node.optional("name", Node::name)?.unwrap_or_else(|| id.to_owned()),
        limit: limit(node)?,
        period: node.optional("period", |node| node.choice(&periods))?.unwrap_or(Period::Day),
        time_zone: node.optional("time_zone", Node::time_zone)?.unwrap_or_default(),
        warn_at: node.optional("warn_at", percents)?.unwrap_or_default(),
        overrides: node.list("overrides")?.iter().map(one_override).collect::<Result<_>>()?,
        too_many_buckets_action: node.optional("too_many_buckets_action", action)?.unwrap_or(overflow_action),
    };
    Ok((ProcessorKind::Quota(quota), overflow_action))
}

fn limit(owner: &Node) -> Result<QuotaLimit> {
    const EXAMPLE: &str = "{enforce: bytes, limit: 50GB}";
    let node = owner.required("limit", EXAMPLE)?;
    if node.entries().is_err() {
        return Err(node.error(format!("say what is counted, as in `limit: {EXAMPLE}`")));
    }
    node.allow_keys(&[&["enforce", "limit"]])?;
    let enforce =
        node.required("enforce", "bytes")?.choice(&[("bytes", Unit::Bytes), ("events", Unit::Events)])?;
    Ok(QuotaLimit { enforce, limit: node.required("limit", "1000000")?.amount(enforce)? })
}

fn percents(node: &Node) -> Result<Vec<Percent>> {
    let percent = |node: &Node| {
        Percent::new(node.percentage()?).ok_or_else(|| node.error("give a percentage above 0, such as 80"))
    };
    let mut percents = node.one_or_more()?.iter().map(percent).collect::<Result<Vec<_>>>()?;
    percents.sort();
    percents.dedup();
    Ok(percents)
}

fn one_override(node: &Node) -> Result<QuotaOverride> {
    node.allow_keys(&[&["fields", "limit", "unlimited"]])?;
    let fields = node.required("fields", "[{name: team, value: payments}]")?.items()?;
    if fields.is_empty() {
        return Err(
            node.error_at("fields", "the list is empty; add one like `{name: team, value: payments}`")
        );
    }
    let fields = fields.iter().map(field).collect::<Result<_>>()?;
    let is_limited = !schema::is_unlimited(node, &["limit"])?;
    Ok(QuotaOverride { fields, limit: is_limited.then(|| limit(node)).transpose()? })
}

fn field(node: &Node) -> Result<(Path, String)> {
    node.allow_keys(&[&["name", "value"]])?;
    Ok((node.required("name", "team")?.field()?, node.required("value", "payments")?.text()?))
}
