//! An event that outlives its batch. It is a copy, since one line must not pin a whole block.

use super::record::Records;
use super::{Batch, BatchBuilder, Format, Record};

const GATHERED_BYTES: usize = 1 << 20;

pub struct OwnedEvent {
    line: Box<[u8]>,
    format: Format,
    record: Option<Box<Records>>,
}

impl OwnedEvent {
    pub fn copy(batch: &Batch, index: usize) -> Self {
        let record = batch.record(index).map(|record| {
            let mut copy = Box::<Records>::default();
            copy.push(record);
            copy
        });
        Self { line: batch.line(index).into(), format: batch.format().clone(), record }
    }

    /// Puts events back into batches, in order.
    pub fn gather(events: impl IntoIterator<Item = Self>) -> impl Iterator<Item = Batch> {
        let mut events = events.into_iter().peekable();
        std::iter::from_fn(move || {
            let (format, has_records) =
                events.peek().map(|first| (first.format.clone(), first.record.is_some()))?;
            let is_alike = |event: &Self| event.format == format && event.record.is_some() == has_records;
            let mut builder = BatchBuilder::default();
            while let Some(event) = events.next_if(|event| is_alike(event) && builder.size() < GATHERED_BYTES)
            {
                builder.push(&event.line);
                event.record().into_iter().for_each(|record| builder.attach(record));
            }
            Some(builder.finish(format))
        })
    }

    /// The memory that its Forward record takes beside the line.
    pub fn record_footprint(&self) -> usize {
        self.record.as_ref().map_or(0, |record| size_of::<Records>() + record.footprint())
    }

    fn record(&self) -> Option<Record<'_>> {
        self.record.as_ref()?.get(0)
    }
}
