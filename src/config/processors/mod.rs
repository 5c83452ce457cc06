//! The settings of processors. What all types share is here, and each type has a folder that reads,
//! writes and describes its own.

mod describe;
mod quota;
mod read;
mod schema;
pub mod throttle;
mod write;

use std::time::Duration;

pub use quota::QuotaConfig;
#[cfg(test)]
pub use quota::QuotaOverride;
pub use read::read_processors;
pub use schema::ProcessorContext;
use schema::ProcessorSchema;
use serde_json::{Map, Value};
pub use throttle::{Override, ThrottleConfig};

use super::Pipeline;
use crate::event::Path;
pub use crate::limiter::{Allowance, DailyLimit, Limit, Unit};
use crate::query::Query;

/// Every processor `type`.
const TYPES: [(&str, &ProcessorSchema); 2] = [("throttle", &throttle::SCHEMA), ("quota", &quota::SCHEMA)];

#[derive(Clone, Debug, PartialEq)]
pub enum ProcessorKind {
    Throttle(ThrottleConfig),
    Quota(QuotaConfig),
}

impl ProcessorKind {
    pub fn settings(&self) -> &dyn ProcessorSettings {
        match self {
            Self::Throttle(settings) => settings,
            Self::Quota(settings) => settings,
        }
    }
}

/// The settings that only one type of processor has. `config` is the processor that they are part of.
pub trait ProcessorSettings {
    /// Its own keys as a mapping, with the defaults filled in.
    fn write(&self, config: &ProcessorConfig) -> Value;

    /// Its limits in words, a line each.
    fn describe(&self, config: &ProcessorConfig, pipeline: &Pipeline) -> Vec<String>;

    /// Each override's query, and a suffix for the group key if its events are counted apart from their
    /// group.
    fn overrides(&self, _config: &ProcessorConfig) -> Vec<(Query, Option<String>)> {
        Vec::new()
    }

    /// Why it cannot have `scope: fleet`, if it cannot.
    fn fleet_problem(&self, _: OverflowAction, _: ProcessorContext) -> Option<&'static str> {
        None
    }
}

/// One processor: which events it takes, how it groups them, and what happens to the excess.
#[derive(Clone, Debug, PartialEq)]
pub struct ProcessorConfig {
    pub id: String,
    /// The pipeline file's `type`.
    pub type_name: &'static str,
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
    pub written: Map<String, Value>,
}

impl ProcessorConfig {
    /// The throttle settings, if this is a throttle.
    pub fn throttle(&self) -> Option<&ThrottleConfig> {
        if let ProcessorKind::Throttle(throttle) = &self.kind { Some(throttle) } else { None }
    }

    pub fn throttle_mut(&mut self) -> Option<&mut ThrottleConfig> {
        if let ProcessorKind::Throttle(throttle) = &mut self.kind { Some(throttle) } else { None }
    }

    pub fn quota(&self) -> Option<&QuotaConfig> {
        if let ProcessorKind::Quota(quota) = &self.kind { Some(quota) } else { None }
    }

    /// Every query that decides how it treats an event.
    pub fn queries(&self) -> Vec<Query> {
        let overrides = self.kind.settings().overrides(self).into_iter().map(|(query, _)| query);
        [self.include.clone()].into_iter().chain(self.exclude.clone()).chain(overrides).collect()
    }

    pub fn group_by_names(&self) -> Vec<String> {
        self.group_by.iter().map(ToString::to_string).collect()
    }

    /// What it groups events by, in words.
    pub fn grouping(&self) -> Vec<String> {
        let pattern = self.groups_by_pattern().then(|| "message pattern".to_owned());
        self.group_by_names().into_iter().chain(pattern).collect()
    }

    pub fn has_groups(&self) -> bool {
        !self.group_by.is_empty() || self.groups_by_pattern()
    }

    pub fn groups_by_pattern(&self) -> bool {
        self.throttle().is_some_and(|throttle| throttle.group_by_pattern)
    }

    /// What happens to an excess event, which may be of a group past `max_groups`.
    #[inline]
    pub fn action_for(&self, is_past_max_groups: bool) -> OverflowAction {
        let quota = self.quota().filter(|_| is_past_max_groups);
        quota.map_or(self.overflow_action, |quota| quota.too_many_buckets_action)
    }
}

/// Whether a limit applies to one worker or to the whole fleet.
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
