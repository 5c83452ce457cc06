//! How a source learns which of a batch's events it may acknowledge to their sender.

use std::sync::Arc;

pub trait Acker: Send + Sync {
    /// Reports `count` more events that need not be sent again. `indexes` yields their indexes in the
    /// batch, in rising order. It is lazy, so an acker that only counts pays nothing for it.
    fn ack(&self, count: usize, indexes: &mut dyn Iterator<Item = u32>);
}

/// The acker of a copy of some of a batch's events. It reports them by their original indexes.
pub(super) struct SubsetAcker {
    pub original: Arc<dyn Acker>,
    pub original_indexes: Box<[u32]>,
}

impl Acker for SubsetAcker {
    fn ack(&self, count: usize, indexes: &mut dyn Iterator<Item = u32>) {
        self.original.ack(count, &mut indexes.map(|index| self.original_indexes[index as usize]));
    }
}
