//! What a sender is owed an acknowledgement for: the events of one request, in however many batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::oneshot;

use super::repeats::Claim;

/// Gives `Ok` once every event is settled, and an error if one was abandoned.
pub type Settled = oneshot::Receiver<()>;

/// Its batches share it, and the last to be dropped gives the verdict.
pub struct Tab {
    /// One more while it is open, so that half a request is never taken for all of it.
    unsettled: AtomicUsize,
    claim: Option<Claim>,
    verdict: Option<oneshot::Sender<()>>,
}

pub struct OpenTab {
    tab: Arc<Tab>,
    settled: Settled,
}

impl OpenTab {
    /// The claim is completed with the request, whether or not its sender is still there.
    pub fn new(claim: Option<Claim>) -> Self {
        let (verdict, settled) = oneshot::channel();
        Self { tab: Arc::new(Tab { unsettled: 1.into(), claim, verdict: Some(verdict) }), settled }
    }

    pub fn add(&self, events: usize) -> Arc<Tab> {
        self.tab.unsettled.fetch_add(events, Ordering::Relaxed);
        self.tab.clone()
    }

    pub fn close(self) -> Settled {
        self.tab.settle(1);
        self.settled
    }
}

impl Tab {
    pub fn settle(&self, events: usize) {
        self.unsettled.fetch_sub(events, Ordering::Relaxed);
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        if *self.unsettled.get_mut() == 0 {
            self.claim.take().into_iter().for_each(Claim::complete);
            self.verdict.take().map(|verdict| verdict.send(()));
        }
    }
}
