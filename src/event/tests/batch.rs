//! Copies of a batch's events keep their payload, and their identity towards the source.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::event::{Acker, Batch, BatchBuilder, Format, OwnedEvent, Payload};

/// A payload with one number for each event. Each `CODEC` is a type of its own.
#[derive(Default)]
struct Numbers<const CODEC: u8>(Vec<u32>);

impl<const CODEC: u8> Payload for Numbers<CODEC> {
    fn push_from(&mut self, other: &Self, index: usize) {
        self.0.push(other.0[index]);
    }

    fn event_size(&self, _index: usize) -> usize {
        4
    }

    fn footprint(&self) -> usize {
        4 * self.0.len()
    }
}

impl Acker for Mutex<Vec<u32>> {
    fn ack(&self, _count: usize, indexes: &mut dyn Iterator<Item = u32>) {
        self.lock().extend(indexes);
    }
}

fn batch<const CODEC: u8>() -> Batch {
    let mut builder = BatchBuilder::default();
    (0..100).for_each(|number| builder.push(number.to_string().as_bytes()));
    builder.finish(Format::Text).with_payload(Numbers::<CODEC>((0..100).collect()))
}

#[test]
fn a_compacted_batch_keeps_its_payload_and_acks_by_the_original_indexes() {
    let acked = Arc::new(Mutex::new(Vec::new()));
    let copy = batch::<0>().with_acker(Some(acked.clone())).compact(&[7, 40, 99]).unwrap();
    assert_eq!(copy.payload::<Numbers<0>>().unwrap().0, [7, 40, 99]);
    copy.acker().unwrap().ack(2, &mut (1..3));
    assert_eq!(*acked.lock(), [40, 99]);
}

#[test]
fn events_of_two_codecs_are_gathered_into_separate_batches() {
    let (one, other) = (batch::<0>(), batch::<1>());
    let events = [(&one, 5), (&one, 2), (&other, 9)].map(|(batch, index)| OwnedEvent::copy(batch, index));
    let gathered: Vec<_> = OwnedEvent::gather(events).collect();
    assert_eq!(gathered[0].payload::<Numbers<0>>().unwrap().0, [5, 2]);
    assert_eq!(gathered[1].payload::<Numbers<1>>().unwrap().0, [9]);
    assert!(gathered[1].payload::<Numbers<0>>().is_none());
}
