//! Bounds the connections that have no request, since the gate does not see them. The oldest gives way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::fixed_limits::IDLE_HTTP_CONNECTIONS;
use crate::flow_control::FlowController;

/// Even when runs have all their descriptors, a few connections must get as far as their 429.
const FEWEST: usize = 16;

pub struct IdleConnections {
    flow_control: FlowController,
    next_place: AtomicU64,
    evictions: Mutex<BTreeMap<u64, CancellationToken>>,
}

impl IdleConnections {
    pub fn new(flow_control: FlowController) -> Arc<Self> {
        Arc::new(Self { flow_control, next_place: 0.into(), evictions: Mutex::default() })
    }

    pub fn admit(self: &Arc<Self>) -> IdleGuard {
        let most = self.flow_control.spare_descriptors().clamp(FEWEST, IDLE_HTTP_CONNECTIONS);
        let mut evictions = self.evictions.lock();
        while evictions.len() >= most {
            evictions.pop_first().inspect(|(_, eviction)| eviction.cancel());
        }
        drop(evictions);
        let idle_guard = IdleGuard { all: self.clone(), place: 0.into(), eviction: CancellationToken::new() };
        idle_guard.rest();
        idle_guard
    }
}

/// One connection.
pub struct IdleGuard {
    all: Arc<IdleConnections>,
    place: AtomicU64,
    eviction: CancellationToken,
}

impl IdleGuard {
    pub async fn until_evicted(&self, conversation: impl Future<Output = ()>) {
        self.eviction.run_until_cancelled(conversation).await;
    }

    /// The connection cannot be evicted during `request`.
    pub async fn while_busy<T>(&self, request: impl Future<Output = T>) -> T {
        if !self.leave() {
            // Evicted this very moment, so the request must not begin.
            return std::future::pending().await;
        }
        let answer = request.await;
        self.rest();
        answer
    }

    fn rest(&self) {
        let place = self.all.next_place.fetch_add(1, Ordering::Relaxed);
        self.place.store(place, Ordering::Relaxed);
        self.all.evictions.lock().insert(place, self.eviction.clone());
    }

    fn leave(&self) -> bool {
        self.all.evictions.lock().remove(&self.place.load(Ordering::Relaxed)).is_some()
    }
}

impl Drop for IdleGuard {
    fn drop(&mut self) {
        self.leave();
    }
}
