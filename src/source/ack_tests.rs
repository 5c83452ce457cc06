//! When a request may be acknowledged. The sinks' side is in `sink/driver/ack_tests.rs`.

use std::ops::Range;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use super::ack::{AckTracker, Completion};
use super::dedup::DedupCache;
use super::fingerprint::Fingerprint;
use crate::event::Batch;
use crate::testing::batch;

fn add(tracker: &AckTracker, words: &str) -> Batch {
    let batch = batch(words);
    let acker = tracker.add(batch.len());
    batch.with_acker(Some(acker))
}

fn ack(batch: &Batch, events: Range<usize>) {
    batch.acker().unwrap().ack(events.len(), &mut events.map(|index| index as u32));
}

fn poll(completion: &mut Completion) -> Poll<bool> {
    pin!(completion.wait()).poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn a_request_completes_once_it_is_closed_and_every_event_is_acked_in_any_order() {
    for closes_first in [true, false] {
        let tracker = AckTracker::new(None);
        let (mut completion, first, second) =
            (tracker.completion(), add(&tracker, "a b c"), add(&tracker, "d"));
        let mut tracker = Some(tracker);
        tracker.take_if(|_| closes_first).into_iter().for_each(AckTracker::close);
        for (batch, events) in [(&second, 0..1), (&first, 1..3), (&first, 0..0), (&first, 0..1)] {
            assert_eq!(poll(&mut completion), Poll::Pending);
            ack(batch, events);
        }
        assert_eq!(poll(&mut completion).is_ready(), closes_first);
        tracker.into_iter().for_each(AckTracker::close);
        assert_eq!(poll(&mut completion), Poll::Ready(true));
    }
}

#[tokio::test]
async fn a_request_that_loses_an_event_or_is_never_closed_fails_and_its_retry_is_no_duplicate() {
    for (acked, is_closed, is_complete) in [(1, true, false), (2, false, false), (2, true, true)] {
        let (dedup, id) = (DedupCache::new(), Fingerprint::of(&[], b"a b"));
        let tracker = AckTracker::new(dedup.claim(id).await);
        let mut completion = tracker.completion();
        ack(&add(&tracker, "a b"), 0..acked);
        if is_closed {
            tracker.close()
        } else {
            drop(tracker)
        }
        assert_eq!(poll(&mut completion), Poll::Ready(is_complete));
        assert_eq!(dedup.claim(id).await.is_none(), is_complete);
    }
}
