//! In an outage a worker saves what it is about to spend before it spends it, so that a crash cannot give it
//! its share a second time. Amounts are totals of the meter, in the enforced unit.

use hashbrown::HashMap;

use crate::limiter::{GroupId, PerGroup};

/// A crash forfeits what was reserved, so a step follows the spending between these parts of the budget.
const FEWEST_STEPS: u64 = 8;
const MOST_STEPS: u64 = 128;
/// Each step costs a write, so it has room for at least this many events.
const LEAST_EVENTS: u64 = 16;

#[derive(Default)]
pub struct Reservations {
    wanted: HashMap<GroupId, u64>,
    saving: HashMap<GroupId, u64>,
    saved: PerGroup<u64>,
}

impl Reservations {
    /// Whether the disk has a reservation for this cost. If not, the next save makes one.
    pub fn reserve(&mut self, group: GroupId, spent: u64, cost: u64, budget: u64) -> bool {
        if spent + cost > self.amount(group) {
            let step = spent.clamp(budget / MOST_STEPS, budget / FEWEST_STEPS).max(cost * LEAST_EVENTS);
            let wanted = self.wanted.entry(group).or_default();
            *wanted = budget.min(spent + step).max(*wanted);
        }
        spent + cost <= self.saved.get(group)
    }

    pub fn is_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// What is saved or being saved.
    pub fn amount(&self, group: GroupId) -> u64 {
        self.saving.get(&group).copied().unwrap_or_else(|| self.saved.get(group))
    }

    pub fn start_saving(&mut self) {
        self.saving = std::mem::take(&mut self.wanted);
    }

    pub fn finish_saving(&mut self) {
        self.saving.drain().for_each(|(group, amount)| *self.saved.get_mut(group) = amount);
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
