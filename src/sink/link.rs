//! A sink's ties to the pipeline.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::parcel::Consignment;
use crate::flow::{Ledger, SinkState};

/// A sink ends by dropping this. What is still queued for it then counts as undelivered.
pub struct Link {
    pub id: String,
    pub consignments: mpsc::UnboundedReceiver<Consignment>,
    pub ledger: Ledger,
    pub state: SinkState,
    /// Stops the sources.
    pub stop: CancellationToken,
    /// Stops them once every sink that shares it has ended.
    pub _stop_on_end: Option<Arc<DropGuard>>,
    pub _task: TaskTrackerToken,
}
