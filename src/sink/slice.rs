//! The events of one batch that a sink has to deliver, and what became of them.

use std::ops::Range;
use std::sync::Arc;

use tokio::time::Instant;

use super::finalizer::{AckGuard, Finalizer, Loss};
use crate::event::formats::grouped;
use crate::event::{Batch, Codec, Format, OwnedEvent, Payload, Stream};

/// Dropping a slice without calling `deliver` or `lose` counts its events as [`Loss::Abandoned`].
#[derive(Clone)]
pub struct Slice {
    batch: Arc<Batch>,
    /// Indexes into the batch, in order. This slice covers only `range` of them.
    indexes: Arc<Vec<u32>>,
    range: Range<usize>,
    /// This slice's share of the batch's memory.
    pub footprint: usize,
    pub queued_at: Instant,
    /// `None` once this sink has reported the events' outcome.
    finalizer: Option<Arc<Finalizer>>,
    /// Declared after the finalizer, so that the counters are updated before the sender gets its ack.
    ack: Option<Arc<AckGuard>>,
}

impl Slice {
    pub fn new(batch: Arc<Batch>, indexes: Vec<u32>, finalizer: Option<Finalizer>) -> Self {
        let indexes = Arc::new(indexes);
        Self {
            range: 0..indexes.len(),
            footprint: batch.footprint(),
            queued_at: Instant::now(),
            finalizer: finalizer.map(Arc::new),
            ack: batch.acker().map(|acker| AckGuard::new(acker.clone(), indexes.clone()).into()),
            indexes,
            batch,
        }
    }

    pub fn whole(batch: Batch, finalizer: Option<Finalizer>) -> Self {
        let indexes = (0..batch.len() as u32).collect();
        Self::new(Arc::new(batch), indexes, finalizer)
    }

    /// The same events as lines, if they are a codec's records or go in envelopes. Both copies must be
    /// reported, as by two sinks.
    pub fn to_lines(&self) -> Option<Self> {
        let lines = self.batch.to_lines(&self.indexes[self.range.clone()])?;
        // Losses are counted by place in `indexes`, so the places must not move.
        let indexes =
            (0..self.range.end).map(|place| place.saturating_sub(self.range.start) as u32).collect();
        let mut copy = self.clone();
        (copy.footprint, copy.batch, copy.indexes) = (lines.footprint(), lines.into(), Arc::new(indexes));
        Some(copy)
    }

    /// The same events as another batch has them, at the same indexes. Both copies must be reported.
    pub fn in_batch(&self, batch: Batch) -> Self {
        let mut copy = self.clone();
        (copy.footprint, copy.batch) = (batch.footprint(), batch.into());
        copy
    }

    /// Appends the lines with their endings, making them first if the events are a codec's records.
    pub fn write_lines(&self, out: &mut Vec<u8>) {
        match self.batch.to_lines(&self.indexes[self.range.clone()]) {
            Some(lines) => out.extend_from_slice(lines.bytes()),
            None => self.line_runs().for_each(|run| out.extend_from_slice(run)),
        }
    }

    pub fn codec(&self) -> Option<&'static dyn Codec> {
        self.batch.layout().format.codec()
    }

    pub fn len(&self) -> usize {
        self.range.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Event<'_>> {
        self.indexes[self.range.clone()]
            .iter()
            .map(|&index| Event { batch: &self.batch, index: index as usize })
    }

    /// The batch, and the events' indexes in it.
    pub fn places(&self) -> (&Batch, &[u32]) {
        (&self.batch, &self.indexes[self.range.clone()])
    }

    /// Which output of a wrapped command the events came from.
    pub fn stream(&self) -> Option<Stream> {
        self.batch.layout().origin.stream
    }

    /// The lines with their endings. Those that are adjacent in the batch come as one piece.
    pub fn line_runs(&self) -> impl Iterator<Item = &[u8]> {
        let mut spans = self.iter().map(|event| self.batch.span_with_ending(event.index)).peekable();
        std::iter::from_fn(move || {
            let mut run = spans.next()?;
            while let Some(next) = spans.next_if(|next| next.start == run.end) {
                run.end = next.end;
            }
            Some(&self.batch.bytes()[run])
        })
    }

    /// Splits off the first `count` events.
    pub fn split_to(&mut self, count: usize) -> Self {
        let mut first = self.clone();
        (first.range.end, first.footprint) = (self.range.start + count, self.footprint * count / self.len());
        (self.range.start, self.footprint) = (first.range.end, self.footprint - first.footprint);
        first
    }

    /// Whether this sink has yet to report the events' outcome.
    pub fn is_pending(&self) -> bool {
        self.finalizer.is_some()
    }

    /// Lets the events' sender be acknowledged without waiting for this sink.
    pub fn release_ack(&mut self) {
        self.ack = None;
    }

    pub fn deliver(mut self) {
        self.finalizer = None;
    }

    pub fn lose(mut self, loss: Loss) {
        self.record_loss(loss);
    }

    fn record_loss(&mut self, loss: Loss) {
        if let Some(finalizer) = self.finalizer.take().filter(|_| !self.range.is_empty()) {
            finalizer.record(self.range.clone(), loss);
            self.ack.iter().filter(|_| loss == Loss::Abandoned).for_each(|ack| ack.withhold());
        }
    }
}

impl Drop for Slice {
    fn drop(&mut self) {
        self.record_loss(Loss::Abandoned);
    }
}

/// One event of a slice.
pub struct Event<'a> {
    batch: &'a Batch,
    index: usize,
}

impl<'a> Event<'a> {
    pub fn line(&self) -> &'a [u8] {
        &self.batch.bytes()[self.batch.span(self.index)]
    }

    pub fn line_with_ending(&self) -> &'a [u8] {
        self.batch.line(self.index)
    }

    /// Whether its source reads lines as JSON.
    pub fn is_json(&self) -> bool {
        let format = &self.batch.layout().format;
        *format == Format::Json || *format == *grouped::FORMAT
    }

    /// The batch's payload, if its codec is `P`, and this event's index in it.
    pub fn payload<P: Payload>(&self) -> Option<(&'a P, usize)> {
        Some((self.batch.payload()?, self.index))
    }

    /// The batch and the index, for the encoder of a codec.
    pub fn place(&self) -> (&'a Batch, usize) {
        (self.batch, self.index)
    }

    pub fn copy(&self) -> OwnedEvent {
        OwnedEvent::copy(self.batch, self.index)
    }
}
