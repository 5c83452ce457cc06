//! Tracks the events of one request, in however many batches, until it can be acknowledged.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::dedup::Claim;
use crate::event::Acker;

/// The source's handle. Dropping it without [`close`](Self::close) fails the request.
pub struct AckTracker(Arc<Shared>);

/// Shared by the request's batches. If the last of them drops it with events outstanding, the request failed.
struct Shared {
    /// Events not yet delivered or dropped, plus 1 until the request is fully read, so that it cannot
    /// reach 0 early.
    outstanding: AtomicUsize,
    claim: Mutex<Option<Claim>>,
    is_complete: watch::Sender<bool>,
}

/// Lets any number of tasks wait for the outcome of a request.
#[derive(Clone)]
pub struct Completion(watch::Receiver<bool>);

impl AckTracker {
    /// `claim` is the request's entry in the dedup cache. It is completed even if the sender has left.
    pub fn new(claim: Option<Claim>) -> Self {
        Self(Arc::new(Shared { outstanding: 1.into(), claim: claim.into(), is_complete: Default::default() }))
    }

    /// Adds a batch of this many events, and returns its acker.
    pub fn add(&self, events: usize) -> Arc<dyn Acker> {
        self.0.outstanding.fetch_add(events, Ordering::Relaxed);
        self.0.clone()
    }

    pub fn completion(&self) -> Completion {
        Completion(self.0.is_complete.subscribe())
    }

    /// Says that every event of the request has been added.
    pub fn close(self) {
        self.0.subtract(1);
    }
}

impl Acker for Shared {
    fn ack(&self, count: usize, _indexes: &mut dyn Iterator<Item = u32>) {
        self.subtract(count);
    }
}

impl Shared {
    fn subtract(&self, events: usize) {
        if events > 0 && self.outstanding.fetch_sub(events, Ordering::AcqRel) == events {
            self.claim.lock().take().into_iter().for_each(Claim::complete);
            self.is_complete.send_replace(true);
        }
    }
}

impl Completion {
    /// True once the request may be acknowledged, and false if a sink has abandoned any of its events.
    pub async fn wait(&mut self) -> bool {
        self.0.wait_for(|is_complete| *is_complete).await.is_ok()
    }
}
