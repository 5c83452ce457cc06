//! The settings of throttles and quotas.

use std::time::Duration;

use crate::event::Path;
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
    pub kind: ProcessorKind,
    /// The keys as they were given, with variables filled in.
    pub written: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProcessorKind {
    Throttle(Throttle),
    Quota(Quota),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverflowAction {
    Drop,
    NoAction,
    OverflowRouting,
    /// Throttles only.
    Delay,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Throttle {
    pub limit: Limit,
    pub overrides: Vec<Override>,
    pub max_delay_bytes: usize,
}

/// A rate in events, in bytes, or in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub window: Duration,
    pub events: Option<Allowance>,
    pub bytes: Option<Allowance>,
}

/// Either both numbers are 0 or neither is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub threshold: u64,
    pub burst: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub id: Option<String>,
    pub include: Query,
    /// With what the override left out taken from its throttle.
    pub limit: Limit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// What usage is stored under. No two quotas of a pipeline share it.
    pub name: String,
    pub limit: DailyLimit,
    pub overrides: Vec<QuotaOverride>,
    pub too_many_buckets_action: OverflowAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DailyLimit {
    pub enforce: Unit,
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Events,
    Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaOverride {
    /// Fields with the values that they must have, in which `*` is any run of characters.
    pub fields: Vec<(Path, String)>,
    pub limit: DailyLimit,
}
