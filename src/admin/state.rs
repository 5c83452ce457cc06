//! What the API can see of a running worker, and ask of it.

use std::sync::Arc;

use axum::extract::State;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::ApiRateLimiter;
use crate::config::Pipeline;
use crate::control::{ChangeRequest, LiveProcessors};
use crate::flow_control::FlowController;
use crate::status::{Counters, Readiness, Reloads, SinkStates, SnapshotReader};
use crate::store::RedisStore;

pub type Shared = State<Arc<AdminState>>;

pub struct AdminState {
    pub snapshots: SnapshotReader,
    pub processors: watch::Receiver<LiveProcessors>,
    pub changes: mpsc::Sender<ChangeRequest>,
    pub counters: Counters,
    pub flow_control: FlowController,
    pub sinks: SinkStates,
    pub rate_limiter: ApiRateLimiter,
    pub readiness: Readiness,
    pub reloads: Mutex<Reloads>,
    pub redis: Option<Arc<RedisStore>>,
    /// Watched for the API token, which a reload can change.
    pub pipeline: watch::Receiver<Arc<Pipeline>>,
}
