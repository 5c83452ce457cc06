//! What the API can see of a running worker, and ask of it.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::{ApiRateLimiter, Timeline};
use crate::config::Pipeline;
use crate::control::{ChangeRequest, History, Journal, LiveProcessors};
use crate::flow_control::FlowController;
use crate::status::{Counters, Readiness, Reloads, SinkStates, SnapshotReader};
use crate::store::RedisStore;

pub type Shared = State<Arc<AdminState>>;

pub struct AdminState {
    pub snapshots: SnapshotReader,
    pub processors: watch::Receiver<LiveProcessors>,
    /// When the monotonic clock of `processors` was 0.
    pub started: Instant,
    pub history: Mutex<History>,
    pub changes: mpsc::Sender<ChangeRequest>,
    pub counters: Counters,
    pub timeline: Timeline,
    pub flow_control: FlowController,
    pub sinks: SinkStates,
    pub rate_limiter: ApiRateLimiter,
    pub readiness: Readiness,
    pub reloads: Mutex<Reloads>,
    pub redis: Option<Arc<RedisStore>>,
    /// Watched for the API token, which a reload can change.
    pub pipeline: watch::Receiver<Arc<Pipeline>>,
}

impl AdminState {
    /// Tells of changes that are in force, on stderr and in the history.
    pub fn record(&self, journal: Journal) {
        let lines: Vec<_> = journal.entries.iter().filter_map(|entry| entry.log_line()).collect();
        for entry in journal.entries {
            self.history.lock().add(entry, jiff::Timestamp::now());
        }
        lines.iter().for_each(|line| log::info!("{line}"));
        journal.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    }
}
