//! What a processor tells about itself.

use serde::Serialize;

use super::Label;
use crate::config::OverflowAction;
use crate::limiter::Usage;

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ProcessorReport {
    pub id: String,
    pub matched: u64,
    #[serde(flatten)]
    pub counts: Counts,
    /// How many groups are in memory.
    #[serde(skip)]
    pub group_count: usize,
    #[serde(skip)]
    pub overflow_action: OverflowAction,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct GroupReport {
    pub group: Label,
    /// The label as text that no other group of the processor has.
    #[serde(skip)]
    pub unique_name: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// The room left under the limit that its last event came under.
    pub remaining: u64,
    #[serde(flatten)]
    pub quota: Option<QuotaStanding>,
}

/// In the unit that the quota enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct QuotaStanding {
    pub used: u64,
    pub limit: u64,
}
