//! Takes a whole request's lines into the pipeline, unless it is a repeat, and waits for the sinks.

use std::net::SocketAddr;
use std::pin::pin;

use bytes::Bytes;
use hyper::StatusCode;
use serde_json::{Value, json};
use tokio::sync::mpsc::Permit;
use tokio::time::{Instant, timeout_at};

use super::Server;
use super::answer::Answer;
use crate::engine::ClassifiedBatch;
use crate::event::Framed;
use crate::source::ack::{AckTracker, Completion};
use crate::source::bounded_reader::Interruption;
use crate::source::context::InputStream;
use crate::source::dedup::Claim;
use crate::source::fingerprint::Fingerprint;
use crate::source::{overlong_lines, overlong_message};

enum Admission<'a> {
    New(Option<Claim>, Permit<'a, ClassifiedBatch>),
    /// Its `Idempotency-Key` and body are those of a request that was completed.
    Completed,
    /// Its body is that of a request whose sender left without the answer.
    CopyOf(Completion),
}

impl Server {
    /// `deadline` is for entering the pipeline. `departure` ends if the sender leaves.
    pub(super) async fn deliver(
        &self,
        lines: Bytes,
        key: Option<&[u8]>,
        deadline: Instant,
        peer: SocketAddr,
        departure: impl Future<Output = ()>,
    ) -> Result<Answer, Answer> {
        let mut departure = pin!(departure);
        let admission = tokio::select! {
            biased;
            admission = timeout_at(deadline, self.admit(&lines, key)) => admission.ok().flatten().ok_or(Interruption::Busy),
            () = &mut departure => Err(Interruption::SenderLeft),
        };
        let outcome = async |mut completion: Completion| {
            tokio::select! {
                biased;
                () = departure => {}
                is_complete = completion.wait() => return is_complete.then_some(()).ok_or("a sink failed"),
            }
            self.abandoned.insert(Fingerprint::of(&[], &lines), completion);
            Err("the connection was closed before the events were delivered")
        };
        let repeat = || {
            self.context.counters.count_repeat();
            json!({"received": 0, "repeated": true})
        };
        let (body, outcome) = match admission.map_err(|why| self.interrupted(peer, why))? {
            Admission::Completed => (repeat(), Ok(())),
            Admission::CopyOf(original) => (repeat(), self.abandoned.watch(outcome(original)).await),
            Admission::New(claim, place) => {
                let tracker = AckTracker::new(claim);
                let outcome = self.abandoned.watch(outcome(tracker.completion()));
                tokio::join!(biased; self.submit(lines.clone(), tracker, place, peer), outcome)
            }
        };
        let undelivered =
            |why| Answer::error(StatusCode::SERVICE_UNAVAILABLE, format!("{why}; send the request again"));
        outcome.map(|()| Answer::ok(body)).map_err(undelivered)
    }

    /// `None` if the engine has gone.
    async fn admit(&self, lines: &[u8], key: Option<&[u8]>) -> Option<Admission<'_>> {
        let take_original = || self.abandoned.take(|| Fingerprint::of(&[], lines));
        let mut claim = None;
        if let Some(key) = key {
            claim =
                self.dedup.claim(Fingerprint::of(&[self.address.to_string().as_bytes(), key], lines)).await;
            if claim.is_none() {
                // The original has had its copy now, and must not stand in for another.
                take_original();
                return Some(Admission::Completed);
            }
        }
        let place = self.context.admit(&self.abandoned).await?;
        Some(take_original().map_or(Admission::New(claim, place), Admission::CopyOf))
    }

    /// The first batch has its place in the queue, and the rest follow however long that takes.
    async fn submit(
        &self,
        mut lines: Bytes,
        tracker: AckTracker,
        place: Permit<'_, ClassifiedBatch>,
        peer: SocketAddr,
    ) -> Value {
        let (context, order, mut place) = (&self.context, InputStream::new(), Some(place));
        let (mut received, mut refused, mut first_refused) = (0, 0, None);
        let mut framer = self.decoding.framer(context.max_line_bytes);
        while let Some(Framed { batch, overlong }) = framer.frame_complete(&mut lines) {
            received += batch.len();
            refused += overlong.len();
            first_refused = first_refused.or(overlong.first().copied());
            if !batch.is_empty() {
                let classified = context.receive(batch, Some(&tracker));
                match place.take() {
                    Some(place) => place.send(order.attach(classified).await),
                    None => drop(context.send(&order, classified).await),
                }
            }
        }
        tracker.close();

        // A retry would bring an overlong line again, and its neighbours too. So the answer is still 200.
        let mut body = json!({"received": received});
        if let Some(first) = first_refused {
            self.acceptor.refuse(peer, refused, overlong_lines(context.max_line_bytes));
            body["refused"] = refused.into();
            body["error"] = overlong_message("the body", first, context.max_line_bytes).into();
        }
        body
    }
}
