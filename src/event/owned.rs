//! An event that outlives its batch. It is a copy, since one line must not pin a whole block.

use super::{Batch, BatchBuilder, Format};

const GATHERED_BYTES: usize = 1 << 20;

pub struct OwnedEvent {
    line: Box<[u8]>,
    format: Format,
}

impl OwnedEvent {
    pub fn copy(batch: &Batch, index: usize) -> Self {
        Self { line: batch.line(index).into(), format: batch.format().clone() }
    }

    /// Puts events back into batches, in order.
    pub fn gather(events: impl IntoIterator<Item = Self>) -> impl Iterator<Item = Batch> {
        let mut events = events.into_iter().peekable();
        std::iter::from_fn(move || {
            let format = events.peek()?.format.clone();
            let (mut builder, mut bytes) = (BatchBuilder::default(), 0);
            while let Some(event) = events.next_if(|event| event.format == format && bytes < GATHERED_BYTES) {
                bytes += event.line.len();
                builder.push(&event.line);
            }
            Some(builder.finish(format))
        })
    }
}
