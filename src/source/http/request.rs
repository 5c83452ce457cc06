//! One request. Its body is read whole before any of it enters, so a refusal costs the sender no capacity.

use std::net::SocketAddr;

use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_ENCODING};
use hyper::{Method, Request, StatusCode};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::answer::Answer;
use super::{Server, body};
use crate::event::{Framed, Framer};
use crate::limits::{MESSAGE_BYTES, REQUEST_WAIT};
use crate::source::reading::{Interruption, Reading};
use crate::source::repeats::Claim;
use crate::source::tab::OpenTab;
use crate::source::{overlong_lines, overlong_message};
use crate::wire::{Compression, Fault, is_msgpack};

impl Server {
    pub(super) async fn answer(&self, request: Request<Incoming>, peer: SocketAddr) -> Answer {
        match *request.method() {
            Method::POST | Method::PUT => self.take(request, peer).await.unwrap_or_else(|refusal| refusal),
            // Vector's health check is a HEAD that must get 200.
            Method::GET | Method::HEAD => {
                Answer::ok(json!({"message": "logweir is listening; POST logs here"}))
            }
            _ => Answer::error(StatusCode::METHOD_NOT_ALLOWED, "send logs with POST"),
        }
    }

    async fn take(&self, request: Request<Incoming>, peer: SocketAddr) -> Result<Answer, Answer> {
        let compression = self.check_head(&request, peer)?;
        let (head, body) = request.into_parts();
        let interrupted = |why| self.interrupted(peer, why);
        let busy = |_| interrupted(Interruption::Busy);

        let deadline = Instant::now() + REQUEST_WAIT;
        let run = self.intake.gate.enter(peer);
        let run = run.map_err(|rejection| Answer::error(StatusCode::TOO_MANY_REQUESTS, rejection.reason))?;
        timeout_at(deadline, run.started()).await.map_err(busy)?;
        let mut reading = Reading::new(run, &self.intake.memory).waiting_until(deadline);
        let body = body::read(body, compression, &mut reading).await.map_err(interrupted)?;
        let deadline = reading.deadline().unwrap_or(deadline);
        reading.hold_whole(body.footprint());

        let mut claim = None;
        if let Some(key) = head.headers.get("idempotency-key").filter(|key| !key.is_empty()) {
            let source = self.address.to_string();
            claim = timeout_at(deadline, self.repeats.claim(&[source.as_bytes(), key.as_bytes()]))
                .await
                .map_err(busy)?;
            if claim.is_none() {
                self.intake.ledger.count_repeat();
                return Ok(Answer::ok(json!({"received": 0, "repeated": true})));
            }
        }
        if is_msgpack(&body) {
            let fix = "give Fluent Bit's http output `format json`, or use a forward source";
            self.entrance.warn(peer, format!("a request's body is MessagePack, but is read as lines; {fix}"));
        }
        let lines = body::as_lines(body, &self.intake.memory);
        reading.finish_message();
        self.enter(lines, claim, deadline, peer).await
    }

    /// Refuses what the head alone shows to be wrong, and says how the body is compressed.
    fn check_head(
        &self,
        request: &Request<Incoming>,
        peer: SocketAddr,
    ) -> Result<Option<Compression>, Answer> {
        let header = |name| request.headers().get(name).map_or(&[][..], |value| value.as_bytes());
        if self.token.as_ref().is_some_and(|token| !token.is_borne_by(header(AUTHORIZATION))) {
            let why = "lacks the source's token; send it as `Authorization: Bearer …`";
            return Err(self.refuse(peer, StatusCode::UNAUTHORIZED, why));
        }
        if request.body().size_hint().lower() > MESSAGE_BYTES as u64 {
            return Err(self.interrupted(peer, Fault::TooLarge.into()));
        }
        Compression::named(header(CONTENT_ENCODING)).ok_or_else(|| {
            let why = "has a Content-Encoding that is not known; use gzip, zstd or none";
            self.refuse(peer, StatusCode::UNSUPPORTED_MEDIA_TYPE, why)
        })
    }

    /// Once the first batch has a place in the queue, the rest follow however long that takes.
    async fn enter(
        &self,
        lines: Bytes,
        claim: Option<Claim>,
        deadline: Instant,
        peer: SocketAddr,
    ) -> Result<Answer, Answer> {
        let intake = &self.intake;
        let place = timeout_at(deadline, intake.queue.reserve()).await.ok().and_then(Result::ok);
        let mut place = Some(place.ok_or_else(|| self.interrupted(peer, Interruption::Busy))?);
        let (tab, mut received, mut refused, mut first_refused) = (OpenTab::new(claim), 0, 0, None);
        for Framed { batch, overlong } in
            Framer::new(self.format.clone(), intake.max_line_bytes).frame_whole(lines)
        {
            received += batch.len();
            refused += overlong.len();
            first_refused = first_refused.or(overlong.first().copied());
            if !batch.is_empty() {
                let sifted = intake.receive_on(Some(&tab), batch);
                match place.take() {
                    Some(place) => place.send(sifted),
                    None => drop(intake.queue.send(sifted).await),
                }
            }
        }
        drop(place);

        // A retry would bring an overlong line again, and its neighbours too. So the answer is still 200.
        let mut body = json!({"received": received});
        if let Some(first) = first_refused {
            self.entrance.refuse(peer, refused, overlong_lines(intake.max_line_bytes));
            body["refused"] = refused.into();
            body["error"] = overlong_message("the body", first, intake.max_line_bytes).into();
        }
        let undelivered =
            |_| Answer::error(StatusCode::SERVICE_UNAVAILABLE, "a sink failed; send the request again");
        tab.close().await.map(|()| Answer::ok(body)).map_err(undelivered)
    }

    fn interrupted(&self, peer: SocketAddr, why: Interruption) -> Answer {
        let status = match why {
            Interruption::Busy => {
                self.entrance.warn(peer, format!("answered 503 to a request that {why}"));
                return Answer::error(StatusCode::SERVICE_UNAVAILABLE, format!("the request {why}"));
            }
            Interruption::Faulty(Fault::TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
            Interruption::Faulty(Fault::Malformed(_)) => StatusCode::BAD_REQUEST,
            Interruption::NoMemory => StatusCode::SERVICE_UNAVAILABLE,
            Interruption::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Interruption::Broken(_) if self.intake.stop.is_cancelled() => StatusCode::SERVICE_UNAVAILABLE,
            Interruption::Broken(_) => StatusCode::BAD_REQUEST,
        };
        self.refuse(peer, status, why)
    }

    fn refuse(&self, peer: SocketAddr, status: StatusCode, why: impl std::fmt::Display) -> Answer {
        self.entrance.refuse(peer, 1, format_args!("a request that {why}"));
        Answer::error(status, format!("the request {why}"))
    }
}
