//! When the slices that sinks hold let a source acknowledge their events.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::event::Acker;
use crate::sink::finalizer::{Finalizer, Loss};
use crate::sink::slice::Slice;
use crate::status::{Counters, Outcome};
use crate::testing::batch;

#[derive(Default)]
struct FakeSource {
    counters: Counters,
    /// At each ack: the events acknowledged, and how many were counted as sent and as undelivered by then.
    acks: Mutex<Vec<(usize, u64, u64)>>,
}

impl Acker for FakeSource {
    fn ack(&self, events: usize, _: &mut dyn Iterator<Item = u32>) {
        let totals = self.counters.totals();
        self.acks.lock().push((events, totals.sent, totals.undelivered));
    }
}

/// Three events, as two sinks hold them.
fn two_slices() -> (Arc<FakeSource>, Slice, Slice) {
    let source = Arc::new(FakeSource::default());
    source.counters.receive(3);
    let finalizer = Finalizer::new(3, Some(Outcome::Sent), source.counters.clone());
    let slice = Slice::whole(batch("a b c").with_acker(Some(source.clone())), Some(finalizer));
    (source, slice.clone(), slice)
}

#[test]
fn the_ack_waits_for_every_part_in_every_sink_and_comes_after_the_counters() {
    let (source, first, mut second) = two_slices();
    first.deliver();
    second.split_to(2).deliver();
    assert_eq!(*source.acks.lock(), []);
    second.deliver();
    assert_eq!(*source.acks.lock(), [(3, 3, 0)]);
}

#[test]
fn events_that_sinks_give_up_for_good_are_acknowledged_and_counted_once() {
    let (source, mut first, mut second) = two_slices();
    first.split_to(1).lose(Loss::Discarded);
    second.split_to(2).lose(Loss::DeadLettered);
    [first, second].into_iter().for_each(Slice::deliver);
    assert_eq!(*source.acks.lock(), [(3, 1, 2)]);
}

#[test]
fn one_abandoned_event_withholds_the_ack() {
    let (source, first, mut second) = two_slices();
    drop(second.split_to(1));
    [first, second].into_iter().for_each(Slice::deliver);
    assert_eq!((source.acks.lock().len(), source.counters.totals().undelivered), (0, 1));
}

#[test]
fn a_sink_that_releases_the_ack_no_longer_delays_it() {
    let (source, first, mut slow) = two_slices();
    slow.release_ack();
    assert_eq!(*source.acks.lock(), []);
    first.deliver();
    assert_eq!(*source.acks.lock(), [(3, 0, 0)]);
}
