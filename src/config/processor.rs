//! The settings of throttles and quotas.

use std::time::Duration;

use crate::event::Path;
pub use crate::limiter::{Allowance, DailyLimit, Limit, Unit};
use crate::query::Query;

/// What throttles and quotas share: which events they take, how they group them, and what
/// happens to the excess.
#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    pub id: String,
    pub display_name: Option<String>,
    pub enabled: bool,
    pub include: Query,
    pub exclude: Option<Query>,
    /// A throttle's `group_by`, or a quota's `partition_fields`.
    pub group_by: Vec<Path>,
    pub ignore_when_missing: bool,
    pub max_groups: usize,
    pub overflow_action: OverflowAction,
    pub summary: Option<Duration>,
    pub scope: Scope,
    pub kind: ProcessorKind,
    /// The keys as they were given, with variables filled in.
    pub written: serde_json::Map<String, serde_json::Value>,
}

impl Processor {
    /// For what only a throttle has, such as emergency overrides.
    pub fn throttle(&self) -> Option<&Throttle> {
        if let ProcessorKind::Throttle(throttle) = &self.kind { Some(throttle) } else { None }
    }

    pub fn throttle_mut(&mut self) -> Option<&mut Throttle> {
        if let ProcessorKind::Throttle(throttle) = &mut self.kind { Some(throttle) } else { None }
    }

    pub fn quota(&self) -> Option<&Quota> {
        if let ProcessorKind::Quota(quota) = &self.kind { Some(quota) } else { None }
    }

    /// The name in the pipeline file's `type`.
    pub fn type_name(&self) -> &'static str {
        if self.quota().is_some() { "quota" } else { "throttle" }
    }

    /// Every query that decides how it treats an event.
    pub fn queries(&self) -> Vec<Query> {
        let overrides: Vec<Query> = match &self.kind {
            ProcessorKind::Throttle(throttle) => {
                throttle.overrides.iter().map(|it| it.include.clone()).collect()
            }
            ProcessorKind::Quota(quota) => {
                quota.overrides.iter().map(|it| Query::fields_fit(&it.fields)).collect()
            }
        };
        [self.include.clone()].into_iter().chain(self.exclude.clone()).chain(overrides).collect()
    }

    pub fn has_groups(&self) -> bool {
        !self.group_by.is_empty() || self.groups_by_pattern()
    }

    pub fn groups_by_pattern(&self) -> bool {
        matches!(self.kind, ProcessorKind::Throttle(Throttle { group_by_pattern: true, .. }))
    }

    /// What happens to an excess event, which may be of a group past `max_groups`.
    #[inline]
    pub fn action_for(&self, is_past_max_groups: bool) -> OverflowAction {
        match &self.kind {
            ProcessorKind::Quota(quota) if is_past_max_groups => quota.too_many_buckets_action,
            _ => self.overflow_action,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProcessorKind {
    Throttle(Throttle),
    Quota(Quota),
}

/// Whom a limit counts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Worker,
    /// All workers with the same store.
    Fleet,
}

impl Scope {
    pub const NAMES: [(&str, Self); 2] = [("worker", Self::Worker), ("fleet", Self::Fleet)];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverflowAction {
    Drop,
    NoAction,
    OverflowRouting,
    /// Throttles only.
    Delay,
}

impl OverflowAction {
    pub const NAMES: [(&str, Self); 4] = [
        ("drop", Self::Drop),
        ("no_action", Self::NoAction),
        ("overflow_routing", Self::OverflowRouting),
        ("delay", Self::Delay),
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Throttle {
    /// For each group. Beside a `total` it may have no threshold.
    pub limit: Limit,
    pub total: Option<Limit>,
    pub group_by_pattern: bool,
    pub overrides: Vec<Override>,
    pub max_delay_bytes: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub id: Option<String>,
    /// Set through the API, so its id may be that of one in the file.
    pub is_emergency: bool,
    pub include: Query,
    /// With what the override left out taken from its throttle.
    pub limit: Limit,
}

impl Override {
    /// What it is known by across reloads and workers. Redis keys are made from it, so a change here
    /// needs a new format version there.
    pub fn identity(&self) -> String {
        match &self.id {
            Some(id) if self.is_emergency => format!("emergency:{id}"),
            Some(id) => format!("id:{id}"),
            None => format!("query:{}", self.include.source()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// What usage is stored under. No two quotas of a pipeline share it.
    pub name: String,
    pub limit: DailyLimit,
    pub overrides: Vec<QuotaOverride>,
    pub too_many_buckets_action: OverflowAction,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaOverride {
    /// Fields with the values that they must have, in which `*` is any run of characters.
    pub fields: Vec<(Path, String)>,
    pub limit: DailyLimit,
}
