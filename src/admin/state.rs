//! What the API can see of a running worker, and ask of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{ApiError, ApiRateLimit};
use crate::config::Pipeline;
use crate::control::{Change, LiveProcessors};
use crate::engine::{Engine, Now};
use crate::flow_control::FlowController;
use crate::status::{Counters, SinkStates};
use crate::store::Redis;

pub struct AdminState {
    pub engine: EngineHandle,
    pub commands: mpsc::Sender<Command>,
    pub counters: Counters,
    pub flow_control: FlowController,
    pub sinks: SinkStates,
    pub quotas: ApiRateLimit,
    pub readiness: Readiness,
    pub reloads: Mutex<Reloads>,
    pub redis: Option<Arc<Redis>>,
    /// For the token, which a reload can change.
    pub pipeline: watch::Receiver<Arc<Pipeline>>,
}

/// Work for the task that owns the engine, which does it between batches.
pub type EngineRequest = Box<dyn FnOnce(&mut Engine, Now) + Send>;

pub struct EngineHandle(pub mpsc::Sender<EngineRequest>);

impl EngineHandle {
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, Now) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        call(&self.0, |reply| -> EngineRequest { Box::new(|engine, now| _ = reply.send(work(engine, now))) })
            .await
    }
}

/// For the task that owns the processors' settings.
pub enum Command {
    Show(oneshot::Sender<LiveProcessors>),
    /// The reply is the processor's settings, once they are in force.
    Change {
        id: String,
        change: Change,
        reply: oneshot::Sender<Result<Value, ApiError>>,
    },
}

pub(super) async fn call<Message, T>(
    queue: &mpsc::Sender<Message>,
    message: impl FnOnce(oneshot::Sender<T>) -> Message,
) -> Result<T, ApiError> {
    let (reply, answer) = oneshot::channel();
    // If nobody takes it, the reply is dropped with it.
    let _ = queue.send(message(reply)).await;
    answer.await.map_err(|_| ApiError::shutting_down())
}

pub struct Readiness {
    pub is_listening: AtomicBool,
    pub draining: CancellationToken,
    pub is_store_failing: Arc<AtomicBool>,
}

impl Readiness {
    /// Why the worker should not be sent logs, if it should not.
    pub fn obstacle(&self) -> Option<&'static str> {
        if self.draining.is_cancelled() {
            Some("draining")
        } else if !self.is_listening.load(Ordering::Relaxed) {
            Some("not listening yet")
        } else if self.is_store_failing.load(Ordering::Relaxed) {
            Some("quota usage cannot be written")
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Reloads {
    pub applied: u64,
    pub refused: u64,
    pub was_last_refused: bool,
}

impl Reloads {
    pub fn count(&mut self, is_applied: bool) {
        *(if is_applied { &mut self.applied } else { &mut self.refused }) += 1;
        self.was_last_refused = !is_applied;
    }
}
