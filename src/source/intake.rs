//! The way into the engine. A source sifts its batches on its own thread and queues them here.

use std::cell::RefCell;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::engine::{Plan, Scratch, Sifted};
use crate::event::{Batch, Receipt};
use crate::flow::{Charge, Gate, Ledger, Memory};

#[derive(Clone)]
pub struct Intake {
    pub plan: watch::Receiver<Arc<Plan>>,
    pub queue: mpsc::Sender<Sifted>,
    pub ledger: Ledger,
    pub gate: Gate,
    pub memory: Arc<Memory>,
    pub max_line_bytes: usize,
    /// Tells the sources to read what has arrived and close.
    pub stop: CancellationToken,
}

impl Intake {
    /// For a stream that cannot take its events back: they count as received from here on.
    pub(super) fn receive(&self, batch: Batch) -> Sifted {
        self.ledger.receive(batch.len());
        let charge = self.memory.charge(batch.footprint());
        self.sift(batch.with_receipt(charge))
    }

    fn sift(&self, batch: Batch) -> Sifted {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let plan = self.plan.borrow().clone();
        SCRATCH.with_borrow_mut(|scratch| plan.sift(Arc::new(batch), Timestamp::now(), scratch))
    }
}

impl Receipt for Charge {}
