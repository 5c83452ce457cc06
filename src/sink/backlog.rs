//! The events that a sink has taken from its queue, and not yet settled.

use std::collections::VecDeque;

use super::parcel::{Consignment, Outgoing};

#[derive(Default)]
pub struct Backlog(VecDeque<Consignment>);

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, consignment: Consignment) {
        self.0.push_back(consignment);
    }

    pub fn events(&self) -> impl Iterator<Item = Outgoing<'_>> {
        self.0.iter().flat_map(Consignment::events)
    }

    /// Takes off the first `events`, or all if there are fewer.
    pub fn settle(&mut self, mut events: usize, how: fn(&mut Consignment, usize)) {
        while events > 0
            && let Some(first) = self.0.front_mut()
        {
            let count = events.min(first.left());
            how(first, count);
            events -= count;
            if first.left() == 0 {
                self.0.pop_front();
            }
        }
    }
}
