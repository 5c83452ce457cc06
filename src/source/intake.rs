//! The way into the engine. A source sifts its batches on its own thread and queues them here.

use std::cell::RefCell;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::mpsc::Permit;
use tokio::sync::{Semaphore, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::abandoned::AbandonedRequests;
use super::ack::AckTracker;
use crate::engine::{Plan, Scratch, Sifted, StreamSlot};
use crate::event::Batch;
use crate::flow::{Gate, Ledger, Memory, SinkStates};

/// Enough to keep the engine busy. The rest wait with their sources.
pub const QUEUED_BATCHES: usize = 4;

#[derive(Clone)]
pub struct Intake {
    pub plan: watch::Receiver<Arc<Plan>>,
    pub queue: mpsc::Sender<Sifted>,
    pub ledger: Ledger,
    pub gate: Gate,
    pub memory: Arc<Memory>,
    pub sinks: SinkStates,
    pub max_line_bytes: usize,
    /// Tells the sources to read what has arrived and close.
    pub stop: CancellationToken,
}

impl Intake {
    /// The events count as received from here on. `tracker` is for a sender that wants an acknowledgement.
    pub(super) fn receive(&self, batch: Batch, tracker: Option<&AckTracker>) -> Sifted {
        self.ledger.receive(batch.len());
        let (charge, receipt) =
            (self.memory.charge(batch.footprint()), tracker.map(|it| it.add(batch.len())));
        self.sift(batch.with_receipt(receipt).with_guard(charge))
    }

    /// Returns false if the engine has gone.
    pub(super) async fn send(&self, stream: &InputStream, sifted: Sifted) -> bool {
        self.queue.send(stream.attach(sifted).await).await.is_ok()
    }

    /// A place in the queue for a request whose sender will retry. None is given while a sink is out:
    /// the sender would give up, and each new attempt would be charged to the limits.
    pub(super) async fn admit(&self, abandoned: &AbandonedRequests) -> Option<Permit<'_, Sifted>> {
        self.stop.run_until_cancelled(self.sinks.unblocked(!abandoned.is_empty())).await;
        self.queue.reserve().await.ok()
    }

    fn sift(&self, batch: Batch) -> Sifted {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let plan = self.plan.borrow().clone();
        SCRATCH.with_borrow_mut(|scratch| plan.sift(Arc::new(batch), Timestamp::now(), scratch))
    }
}

/// Batches that stay in order: a file's, a connection's or a request's. Only a few may be unjudged at
/// a time, so a stream that waits for a lease stops reading, and leaves the engine to the others.
pub struct InputStream(Arc<Semaphore>);

impl InputStream {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(QUEUED_BATCHES + 1)))
    }

    pub async fn attach(&self, sifted: Sifted) -> Sifted {
        let permit = self.0.clone().acquire_owned().await.expect("it is never closed");
        // The permit keeps the semaphore alive, so no other stream can get its address.
        sifted.in_stream(StreamSlot { stream: Arc::as_ptr(&self.0) as usize, _permit: Box::new(permit) })
    }
}
