//! A processor's totals and top groups, for reports and the API.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use smallvec::SmallVec;

use super::{CurrentLimit, Label, OverrideReport};
use crate::config::ProcessorConfig;
use crate::limiter::{EventCounts, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub admitted: u64,
    pub excess: u64,
    pub admitted_bytes: u64,
    pub excess_bytes: u64,
}

impl Counts {
    pub fn new(admitted: Usage, excess: Usage) -> Self {
        Self {
            admitted: admitted.events,
            excess: excess.events,
            admitted_bytes: admitted.bytes,
            excess_bytes: excess.bytes,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ProcessorReport {
    pub id: String,
    pub matched: u64,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
    /// In the order in force.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<OverrideReport>,
    /// How many groups are in memory.
    #[serde(skip)]
    pub group_count: usize,
    #[serde(skip)]
    pub config: Arc<ProcessorConfig>,
}

/// The groups of one processor that get metrics of their own.
pub struct TopGroups {
    pub by_excess: Vec<GroupReport>,
    pub by_events: Vec<GroupReport>,
}

pub struct GroupList {
    /// The settings under which the keys were made.
    pub config: Arc<ProcessorConfig>,
    pub groups: Vec<GroupReport>,
}

#[derive(Default, Serialize)]
pub struct GroupReport {
    /// `None` for the groups past `max_groups`.
    #[serde(skip)]
    pub key: Option<SmallVec<[u8; 40]>>,
    #[serde(flatten)]
    pub counts: Counts,
    /// The events that `exclude` let by.
    pub excluded: u64,
    /// Which of the processor's limits its last event came under, if any was judged.
    #[serde(skip)]
    pub tier: Option<usize>,
    /// Its events in the last `RATE_SECONDS`.
    #[serde(skip)]
    pub recent: EventCounts,
    /// The room left under the limit that its last event came under, if there was one.
    pub remaining: Option<u64>,
    /// The override that its last event came under.
    #[serde(rename = "override")]
    pub override_name: Option<String>,
    #[serde(flatten)]
    pub adapted: Option<CurrentLimit>,
    #[serde(flatten)]
    pub quota: Option<QuotaUsage>,
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
}

impl GroupReport {
    pub fn label(&self, config: &ProcessorConfig) -> Label {
        Label::of_key(config, self.key.as_deref())
    }

    /// The label as text that no other group of the processor has.
    pub fn unique_name(&self, config: &ProcessorConfig) -> String {
        self.label(config).unique_name(self.key.as_deref().unwrap_or_default())
    }
}

/// In the unit that the quota enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct QuotaUsage {
    pub used: u64,
    pub limit: u64,
}

/// How long a quota's budget lasts at the present rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Forecast {
    /// `None` if it lasts the period, and the present time if it has run out.
    pub runs_out_at: Option<Timestamp>,
    pub period_ends_at: Timestamp,
}

impl Serialize for Forecast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let times = [("runs_out_at", self.runs_out_at), ("period_ends_at", Some(self.period_ends_at))];
        serializer.collect_map(times.map(|(name, time)| (name, time.map(|time| format!("{time:.0}")))))
    }
}
