//! Gives up events that the receiver will never take, to the dead-letter file if there is one.

use std::io::{self, IoSlice};

use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::backlog::Request;
use super::isolation::Trial;
use super::{Recovery, RetryDriver, backoff};
use crate::config::WhenDown;
use crate::sink::events::Events;
use crate::sink::finalizer::Loss;
use crate::sink::transport::{Failure, RequestId, Transport};
use crate::status::SinkStatus;

impl<T: Transport> RetryDriver<T> {
    pub(super) async fn reject(&mut self, request: Request, failure: &Failure) {
        self.end_trial(&request);
        self.recovery = Recovery::None;
        if request.trial == Some(Trial::Repeat) || request.events.is_empty() {
            return;
        }
        let count = request.events.len();
        let (events, loss) = self.write_dead_letters(request.events).await;
        let plural = if count == 1 { "" } else { "s" };
        self.warn_of_rejection(&format!("{count} event{plural}"), failure, loss, "");
        self.health.count_rejection();
        self.lose(events, loss);
    }

    /// The receiver does not say which `count` events it rejected, so the dead-letter file gets them all.
    pub(super) async fn reject_some(&mut self, id: RequestId, count: usize, failure: &Failure) {
        let Some(events) = self.take_delivered(id) else { return };
        if count == 0 {
            self.health.warn(&failure.cause, format_args!("took a request, but {failure}"));
            return events.deliver();
        }
        let (mut events, loss) = self.write_dead_letters(events).await;
        let which = format!("{count} of {} events", events.len());
        self.warn_of_rejection(&which, failure, loss, " with the rest of their request");
        self.lose(events.take(0, count), loss);
        events.deliver();
    }

    fn warn_of_rejection(&mut self, which: &str, failure: &Failure, loss: Loss, company: &str) {
        let disposition = match self.dead_letter.as_ref().filter(|_| loss == Loss::DeadLettered) {
            Some(file) => format!("Counted as undelivered, and kept in {}{company}", file.name()),
            None => "Counted as undelivered; `dead_letter` keeps such events".into(),
        };
        self.health.note_error(format_args!("rejected {which} for good: {}", failure.cause));
        self.health.warn(&failure.cause, format_args!("rejected {which} for good: {failure}. {disposition}"));
    }

    /// Writes rejected events to the dead-letter file. With `when_down: wait` it retries, since their senders
    /// are acknowledged next.
    async fn write_dead_letters(&mut self, events: Events) -> (Events, Loss) {
        let Some(file) = self.dead_letter.clone() else { return (events, Loss::Discarded) };
        let lines = bytes::Bytes::from(events.lines());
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
