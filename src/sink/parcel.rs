//! Events on their way to the sinks. They are accounted for when the last sink lets go of them.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::outlet::Load;
use crate::event::Batch;
use crate::flow::{Ledger, Outcome};

pub struct Parcel {
    pub batch: Arc<Batch>,
    /// Indexes into the batch, in order.
    pub events: Vec<u32>,
    /// What delivery counts as; `None` for summary events.
    pub outcome: Option<Outcome>,
    pub ledger: Ledger,
    /// The places in `events` that some sink did not deliver.
    pub losses: Mutex<Vec<Range<usize>>>,
    pub _load: Load,
}

impl Drop for Parcel {
    fn drop(&mut self) {
        let losses = self.losses.get_mut();
        losses.sort_by_key(|loss| loss.start);
        let (mut lost, mut counted_to) = (0, 0);
        for loss in losses {
            lost += loss.end.saturating_sub(loss.start.max(counted_to));
            counted_to = counted_to.max(loss.end);
        }
        let delivered = self.events.len() - lost;
        match self.outcome {
            Some(outcome) => {
                self.ledger.settle(outcome, delivered);
                self.ledger.settle(Outcome::Undelivered, lost);
            }
            None => self.ledger.count_summaries(delivered),
        }
    }
}

/// One sink's copy of a parcel. Whatever it has not marked delivered when it is dropped is undelivered.
pub struct Consignment {
    parcel: Arc<Parcel>,
    done: usize,
}

impl Consignment {
    pub fn new(parcel: Arc<Parcel>) -> Self {
        Self { parcel, done: 0 }
    }

    /// The lines that are still to go, with adjacent ones as one slice.
    pub fn slices(&self) -> impl Iterator<Item = &[u8]> {
        let batch = &self.parcel.batch;
        let mut spans = self.parcel.events[self.done..]
            .iter()
            .map(|&event| batch.span_with_ending(event as usize))
            .peekable();
        std::iter::from_fn(move || {
            let mut run = spans.next()?;
            while let Some(next) = spans.next_if(|next| next.start == run.end) {
                run.end = next.end;
            }
            Some(&batch.bytes()[run])
        })
    }

    pub fn deliver_all(&mut self) {
        self.done = self.parcel.events.len();
    }

    /// Marks as delivered the lines that lie wholly within the first `bytes` of [`slices`](Self::slices).
    pub fn deliver_bytes(&mut self, mut bytes: usize) {
        while let Some(&event) = self.parcel.events.get(self.done)
            && let Some(left) = bytes.checked_sub(self.parcel.batch.line(event as usize).len())
        {
            bytes = left;
            self.done += 1;
        }
    }
}

impl Drop for Consignment {
    fn drop(&mut self) {
        if self.done < self.parcel.events.len() {
            self.parcel.losses.lock().push(self.done..self.parcel.events.len());
        }
    }
}
