//! Sends a complete request's lines into the pipeline, unless it is a repeat, and waits for the sinks.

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

/// Whether a request is new, or repeats an earlier one.
enum Admission<'a> {
    New(Option<Claim>, Permit<'a, ClassifiedBatch>),
    /// Its `Idempotency-Key` and body are those of a request that was completed.
    Completed,
    /// Its body is that of a request whose sender left without the answer.
    RetryOf(Completion),
}

#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("a sink failed")]
    SinkFailed,
    #[error("the connection was closed before the events were delivered")]
    SenderLeft,
}

impl Server {
    /// `deadline` bounds only the wait for admission, not the wait for the sinks.
    pub(super) async fn deliver(
        &self,
        lines: Bytes,
        key: Option<&[u8]>,
        deadline: Instant,
        peer: SocketAddr,
        sender_left: impl Future<Output = ()>,
    ) -> Result<Answer, Answer> {
        let mut sender_left = pin!(sender_left);
        let admission = tokio::select! {
            biased;
            admission = timeout_at(deadline, self.admit(&lines, key)) => admission.ok().flatten().ok_or(Interruption::Busy),
            () = &mut sender_left => Err(Interruption::SenderLeft),
        };
        let outcome = async |mut completion: Completion| {
            tokio::select! {
                biased;
                () = sender_left => {}
                is_complete = completion.wait() => return if is_complete { Ok(()) } else { Err(DeliveryError::SinkFailed) },
            }
            self.abandoned.insert(Fingerprint::of(&[], &lines), completion);
            Err(DeliveryError::SenderLeft)
        };
        let repeat = || {
            self.context.counters.count_repeat();
            json!({"received": 0, "repeated": true})
        };
        let (body, outcome) = match admission.map_err(|why| self.interrupted(peer, why))? {
            Admission::Completed => (repeat(), Ok(())),
            Admission::RetryOf(original) => (repeat(), self.abandoned.watch(outcome(original)).await),
            Admission::New(claim, permit) => {
                let tracker = AckTracker::new(claim);
                let outcome = self.abandoned.watch(outcome(tracker.completion()));
                tokio::join!(biased; self.submit(lines.clone(), tracker, permit, peer), outcome)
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
                // This is the retry of an abandoned request, if there is one. A later equal body is new.
                take_original();
                return Some(Admission::Completed);
            }
        }
        let permit = self.context.admit(&self.abandoned).await?;
        Some(take_original().map_or(Admission::New(claim, permit), Admission::RetryOf))
    }

    /// Queues the events, and returns the answer's body. `permit` is for the first batch; the rest wait.
    async fn submit(
        &self,
        mut lines: Bytes,
        tracker: AckTracker,
        permit: Permit<'_, ClassifiedBatch>,
        peer: SocketAddr,
    ) -> Value {
        let (context, input_stream, mut permit) = (&self.context, InputStream::new(), Some(permit));
        let (mut received, mut refused, mut first_refused) = (0, 0, None);
        let mut framer = self.decoding.framer(context.max_line_bytes);
        while let Some(Framed { batch, overlong }) = framer.frame_complete(&mut lines) {
            received += batch.len();
            refused += overlong.len();
            first_refused = first_refused.or(overlong.first().copied());
            if !batch.is_empty() {
                let classified = context.receive(batch, Some(&tracker));
                match permit.take() {
                    Some(permit) => permit.send(input_stream.attach(classified).await),
                    None => drop(context.send(&input_stream, classified).await),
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
