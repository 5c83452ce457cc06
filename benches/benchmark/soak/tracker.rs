//! Which numbered events were acknowledged, and which arrived.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

#[derive(Default)]
pub struct DeliveryTracker {
    next_id: AtomicU64,
    acknowledged: Mutex<Vec<Range<u64>>>,
    has_arrived: Mutex<Vec<bool>>,
}

impl DeliveryTracker {
    pub fn new_ids(&self, count: u64) -> Range<u64> {
        let first = self.next_id.fetch_add(count, Ordering::Relaxed);
        first..first + count
    }

    pub fn acknowledge(&self, ids: Range<u64>) {
        self.acknowledged.lock().push(ids);
    }

    pub fn record_arrivals(&self, ids: impl Iterator<Item = u64>) {
        let mut has_arrived = self.has_arrived.lock();
        has_arrived.resize(self.next_id.load(Ordering::Relaxed) as usize, false);
        ids.for_each(|id| has_arrived[id as usize] = true);
    }

    /// How many were acknowledged, and how many of those are missing.
    pub fn count_missing(&self) -> (usize, usize) {
        let (acknowledged, has_arrived) = (self.acknowledged.lock(), self.has_arrived.lock());
        let ids = || acknowledged.iter().cloned().flatten();
        (ids().count(), ids().filter(|&id| has_arrived.get(id as usize) != Some(&true)).count())
    }
}
