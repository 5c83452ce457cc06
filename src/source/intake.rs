//! The way into the engine. A source sifts its batches on its own thread and queues them here.

use std::cell::RefCell;
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::tab::{OpenTab, Tab};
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
    /// For a sender that wants no acknowledgement.
    pub(super) fn receive(&self, batch: Batch) -> Sifted {
        self.receive_on(None, batch)
    }

    /// The events count as received from here on.
    pub(super) fn receive_on(&self, tab: Option<&OpenTab>, batch: Batch) -> Sifted {
        self.ledger.receive(batch.len());
        let ticket = Ticket {
            _charge: self.memory.charge(batch.footprint()),
            tab: tab.map(|tab| tab.add(batch.len())),
        };
        self.sift(batch.with_receipt(ticket))
    }

    fn sift(&self, batch: Batch) -> Sifted {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let plan = self.plan.borrow().clone();
        SCRATCH.with_borrow_mut(|scratch| plan.sift(Arc::new(batch), Timestamp::now(), scratch))
    }
}

struct Ticket {
    _charge: Charge,
    tab: Option<Arc<Tab>>,
}

impl Receipt for Ticket {
    fn settle(&self, events: usize) {
        self.tab.iter().for_each(|tab| tab.settle(events));
    }
}
