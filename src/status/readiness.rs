//! Whether the worker should be sent logs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

pub struct Readiness {
    pub is_listening: AtomicBool,
    pub draining: CancellationToken,
    pub is_store_failing: Arc<AtomicBool>,
}

impl Readiness {
    /// Why the worker should not be sent logs, if it should not.
    pub fn why_not_ready(&self) -> Option<&'static str> {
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
