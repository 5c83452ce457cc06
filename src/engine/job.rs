//! A run of a batch's events on their way through the processors.

use std::sync::Arc;

use super::{Sifted, StreamSlot};
use crate::event::Batch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// On to the next processor, and after the last to the sinks.
    Onward,
    Dropped,
    Overflowed,
    /// Copied into a hold, from which it comes back in a job of its own.
    Held,
}

pub struct Job {
    pub(super) sifted: Arc<Sifted>,
    /// The index in the batch of the event that `fates` begins with.
    pub first: usize,
    pub fates: Vec<Fate>,
    /// For each event of the batch, its time on the timeline. Empty on the arrival clock.
    pub(super) times: Arc<Vec<u64>>,
    slot: Option<Arc<StreamSlot>>,
}

impl Job {
    pub(super) fn new(mut sifted: Sifted, times: Vec<u64>) -> Self {
        let fates = vec![Fate::Onward; sifted.batch.len()];
        Self {
            slot: sifted.slot.take().map(Arc::new),
            sifted: Arc::new(sifted),
            first: 0,
            fates,
            times: Arc::new(times),
        }
    }

    pub(super) fn stream(&self) -> Option<usize> {
        self.slot.as_ref().map(|slot| slot.stream)
    }

    pub fn batch(&self) -> &Arc<Batch> {
        &self.sifted.batch
    }

    /// Splits off the events before `event`, so that they need not wait with it.
    pub(super) fn take_before(&mut self, event: usize) -> Self {
        let fates = self.fates.drain(..event - self.first).collect();
        let first = std::mem::replace(&mut self.first, event);
        Self { sifted: self.sifted.clone(), first, fates, times: self.times.clone(), slot: self.slot.clone() }
    }
}
