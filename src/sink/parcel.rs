//! Events on their way to the sinks. They are accounted for when the last sink lets go of them.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::outlet::Load;
use crate::event::{Batch, Format, Record};
use crate::flow::{Ledger, Outcome};

pub struct Parcel {
    pub batch: Arc<Batch>,
    /// Indexes into the batch, in order.
    pub events: Vec<u32>,
    /// What delivery counts as; `None` for summary events.
    pub outcome: Option<Outcome>,
    pub ledger: Ledger,
    pub losses: Mutex<Losses>,
    pub _load: Load,
}

#[derive(Default)]
pub struct Losses {
    /// The places in `events` that some sink did not deliver.
    places: Vec<Range<usize>>,
    /// Some were lost by accident rather than by policy, so their sender must not be told to forget them.
    is_abandoned: bool,
}

impl Drop for Parcel {
    fn drop(&mut self) {
        let Losses { places: losses, is_abandoned } = self.losses.get_mut();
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
        if !*is_abandoned {
            self.batch.settle(self.events.len());
        }
    }
}

/// One sink's copy of a parcel. What is left of it when it is dropped is abandoned.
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

    /// The events that are still to go.
    pub fn events(&self) -> impl Iterator<Item = Outgoing<'_>> {
        let Parcel { batch, events, .. } = &*self.parcel;
        events[self.done..].iter().map(|&index| Outgoing { batch, index: index as usize })
    }

    pub fn left(&self) -> usize {
        self.parcel.events.len() - self.done
    }

    pub fn deliver(&mut self, events: usize) {
        self.done += events;
    }

    /// Loses the next `events` by policy. They are undelivered, but sending them again would not help.
    pub fn give_up(&mut self, events: usize) {
        self.parcel.losses.lock().places.push(self.done..self.done + events);
        self.done += events;
        if self.parcel.outcome.is_some() {
            self.parcel.ledger.fail();
        }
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
        if self.left() > 0 {
            let mut losses = self.parcel.losses.lock();
            losses.places.push(self.done..self.parcel.events.len());
            losses.is_abandoned = true;
        }
    }
}

/// One event of a consignment.
pub struct Outgoing<'a> {
    batch: &'a Batch,
    index: usize,
}

impl<'a> Outgoing<'a> {
    pub fn line(&self) -> &'a [u8] {
        &self.batch.bytes()[self.batch.span(self.index)]
    }

    pub fn line_with_ending(&self) -> &'a [u8] {
        self.batch.line(self.index)
    }

    /// Whether its source reads lines as JSON.
    pub fn is_json(&self) -> bool {
        *self.batch.format().of_first_line() == Format::Json
    }

    pub fn record(&self) -> Option<Record<'a>> {
        self.batch.record(self.index)
    }
}
