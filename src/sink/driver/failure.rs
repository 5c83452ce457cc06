//! What the driver does when a request fails: send it again, split it, or give its events up.

use std::io::{self, IoSlice};
use std::mem::take;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::backlog::Request;
use super::isolation::{Isolation, Trial};
use super::{Recovery, RetryDriver, backoff};
use crate::config::WhenDown;
use crate::flow::SinkStatus;
use crate::sink::events::Events;
use crate::sink::finalizer::Loss;
use crate::sink::transport::{Failure, FailureKind, RequestId, Transport};

/// A request's events are isolated after three broken connections, or ten answers of 500.
const SUSPICION_LIMIT: u32 = 30;

fn suspicion(kind: FailureKind) -> u32 {
    match kind {
        FailureKind::Broken => SUSPICION_LIMIT / 3,
        FailureKind::InternalError => SUSPICION_LIMIT / 10,
        _ => 0,
    }
}

impl<T: Transport> RetryDriver<T> {
    /// All go again in order. Only the oldest takes the blame, since the rest had no chance.
    pub(super) async fn on_disconnected(&mut self, failure: Failure) {
        self.report_doubt(&failure.cause);
        let mut failed = take(&mut self.backlog.received);
        failed.append(&mut self.backlog.in_flight);
        let Some((id, oldest)) = failed.pop_first() else {
            if self.recovery == Recovery::Connecting {
                self.back_off(0, &failure);
            }
            return;
        };
        self.backlog.retries.extend(failed.into_iter().filter(|(_, request)| !request.events.is_empty()));
        self.backlog.in_flight.insert(id, oldest);
        self.on_failed(id, failure).await;
    }

    /// Counts what the receiver's host had, and its program may not have read.
    pub(super) fn count_doubt(&mut self) -> usize {
        let fresh = self.backlog.received.values_mut().filter(|request| !request.is_in_doubt);
        let count = fresh.fold(0, |count, request| {
            request.is_in_doubt = true;
            count + request.events.len()
        });
        self.context.ledger.count_in_doubt(count);
        count
    }

    pub(super) fn report_doubt(&mut self, cause: &str) {
        if let count @ 1.. = self.count_doubt() {
            self.health.warn(
                "doubt",
                format_args!("may not have read the last events, so {count} are in doubt: {cause}"),
            );
        }
    }

    pub(super) async fn on_failed(&mut self, id: RequestId, failure: Failure) {
        let Some(mut request) = self.backlog.in_flight.remove(&id) else { return };
        (self.progress_at, self.is_stalled) = (Instant::now(), false);
        match failure.kind {
            FailureKind::Stale => self.retry(id, request),
            FailureKind::TooLarge if request.events.len() > 1 => {
                self.size_limit.halve(request.bytes);
                self.backlog.waiting.insert(0, request.events);
                self.recovery = Recovery::None;
                self.health.set_reachable();
            }
            FailureKind::TooLarge | FailureKind::Rejected => {
                if failure.kind == FailureKind::TooLarge {
                    self.size_limit.restore();
                }
                self.reject(request, &failure).await;
            }
            _ if request.trial.is_some() && suspicion(failure.kind) > 0 => {
                self.fail_trial(request, &failure).await
            }
            kind => {
                (request.failures, request.suspicion) =
                    (request.failures + 1, request.suspicion + suspicion(kind));
                if kind == FailureKind::Overloaded {
                    self.concurrency.count_overload(request.stamp);
                }
                let (failures, is_suspect) = (request.failures, request.suspicion >= SUSPICION_LIMIT);
                if is_suspect {
                    self.isolate(request)
                } else {
                    self.retry(id, request)
                }
                self.back_off(failures, &failure);
            }
        }
    }

    fn retry(&mut self, id: RequestId, request: Request) {
        if !request.events.is_empty() {
            self.backlog.retries.insert(id, request);
        }
    }

    fn back_off(&mut self, failures: u32, failure: &Failure) {
        self.failures = self.failures.saturating_add(1);
        let failures = if self.when_down == WhenDown::Drop { self.failures } else { failures };
        let pause = backoff::pause(failures, failure.retry_after);
        self.paused_until = self.paused_until.max(Some(Instant::now() + pause));
        // A receiver that turns one request away while it works on others is busy, not down.
        if failure.kind == FailureKind::Overloaded && !self.backlog.in_flight.is_empty() {
            return;
        }
        if self.recovery == Recovery::None {
            self.recovery = Recovery::Probing(None);
        }
        // One broken connection is no reason to drop events.
        if self.when_down == WhenDown::Drop
            && failure.kind == FailureKind::Broken
            && failures == 1
            && self.health.is_up()
        {
            return;
        }
        // A search may need new events as its controls.
        let is_blocking = failure.kind != FailureKind::Broken && self.isolation.is_none();
        let status = if is_blocking { SinkStatus::Blocking } else { SinkStatus::Down };
        self.health.set_down(status, &failure.cause, failure.kind == FailureKind::Misconfigured);
        if self.when_down == WhenDown::Drop {
            self.discard_backlog();
            self.recovery = Recovery::MustConnect;
        }
    }

    fn isolate(&mut self, request: Request) {
        // Its halves passed last time and the next whole one fails, so the fault is in the size.
        if std::mem::replace(&mut self.was_search_futile, true) && self.isolation.is_none() {
            self.size_limit.halve(request.bytes);
        }
        let suspects = request.events.len();
        let others = self.backlog.unpack_retries() + self.isolation.as_ref().map_or(0, Isolation::remaining);
        self.backlog.waiting.insert(0, request.events);
        self.isolation = Some(Isolation::new(suspects + others, suspects)).filter(|_| suspects + others > 0);
    }

    async fn fail_trial(&mut self, request: Request, failure: &Failure) {
        let Some((isolation, trial)) = self.isolation.as_mut().zip(request.trial) else { return };
        if isolation.fail(trial, request.events.len()) {
            self.was_search_futile = false;
            let cause = format!("it takes others, but each time this one comes, {}", failure.cause);
            return self.reject(request, &Failure { cause, ..failure.clone() }).await;
        }
        let failures = isolation.failures_in_a_row();
        match trial {
            Trial::First(_) => self.backlog.waiting.insert(0, request.events),
            Trial::Later(place) => self.backlog.waiting.insert(place, request.events),
            Trial::Repeat => {}
        }
        self.back_off(failures, failure);
    }

    async fn reject(&mut self, request: Request, Failure { cause, excerpt, .. }: &Failure) {
        self.end_trial(&request);
        self.recovery = Recovery::None;
        if request.trial == Some(Trial::Repeat) || request.events.is_empty() {
            return;
        }
        let (count, has_copies) = (request.events.len(), request.events.copies() > 0);
        let (events, loss) = self.write_dead_letters(request.events).await;
        let fate = match self.dead_letter.as_ref().filter(|_| loss == Loss::DeadLettered) {
            Some(file) => format!("They count as undelivered, and are in {}", file.name()),
            None => "They count as undelivered; `dead_letter` would keep them".into(),
        };
        let answer = if excerpt.is_empty() { String::new() } else { format!(" ({excerpt})") };
        self.health.warn(cause, format_args!("rejected {count} events for good: {cause}{answer}. {fate}"));
        self.health.count_rejection();
        if has_copies {
            self.context.ledger.fail();
        }
        events.lose(loss);
    }

    /// Their senders are about to be told that they may forget them, so a sink that waits keeps trying.
    async fn write_dead_letters(&mut self, events: Events) -> (Events, Loss) {
        let Some(file) = self.dead_letter.clone() else { return (events, Loss::Discarded) };
        let lines: bytes::Bytes = events.iter().flat_map(|event| event.line_with_ending()).copied().collect();
        for failures in 1.. {
            let (name, file, lines) = (file.name(), file.clone(), lines.clone());
            let written = spawn_blocking(move || file.append(&mut [IoSlice::new(&lines)], &mut 0)).await;
            let Err(error) = written.map_err(io::Error::from).flatten() else {
                return (events, Loss::DeadLettered);
            };
            let cause = format!("the events that it rejects cannot be written to {name}: {error}");
            self.health.set_down(SinkStatus::Blocking, &cause, true);
            if self.when_down == WhenDown::Drop {
                break;
            }
            sleep(backoff::pause(failures, None)).await;
        }
        (events, Loss::Discarded)
    }
}
