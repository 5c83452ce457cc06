//! What a worker knows of a fleet's limit, which it needs if it starts while the store is down.

use smallvec::SmallVec;

use crate::config::{ProcessorConfig, Scope};
use crate::limiter::{QuotaLimit, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShareKind {
    Throttle,
    Quota,
}

#[derive(Debug, PartialEq)]
pub struct FleetShare {
    pub kind: ShareKind,
    /// A throttle's id, or a quota's name.
    pub name: String,
    /// The lease holder in this process. It is not stored.
    pub holder: u64,
    pub workers: u64,
    /// Names the period that a quota's partitions count in.
    pub period: String,
    pub partitions: Vec<PartitionShare>,
}

#[derive(Debug, PartialEq)]
pub struct PartitionShare {
    pub key: SmallVec<[u8; 40]>,
    pub limit: QuotaLimit,
    /// What the store had on record for the whole fleet.
    pub recorded: Usage,
    /// What this worker may have spent beyond that.
    pub unreported: Usage,
}

impl FleetShare {
    pub fn new(kind: ShareKind, name: &str, holder: u64, workers: u64) -> Self {
        Self { kind, name: name.into(), holder, workers, period: String::new(), partitions: Vec::new() }
    }

    /// The kind and name under which a fleet shares the processor, if it does.
    pub fn identity(config: &ProcessorConfig) -> Option<(ShareKind, &str)> {
        let quota = config.quota().map(|quota| (ShareKind::Quota, &*quota.name));
        let throttle = config.throttle().map(|_| (ShareKind::Throttle, &*config.id));
        quota.or(throttle).filter(|_| config.scope == Scope::Fleet)
    }
}
