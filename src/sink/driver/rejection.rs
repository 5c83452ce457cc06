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
use crate::sink::transport::{Failure, Transport};
use crate::status::SinkStatus;

impl<T: Transport> RetryDriver<T> {
    pub(super) async fn reject(&mut self, request: Request, Failure { cause, excerpt, .. }: &Failure) {
        self.end_trial(&request);
        self.recovery = Recovery::None;
        if request.trial == Some(Trial::Repeat) || request.events.is_empty() {
            return;
        }
        let count = request.events.len();
        let (events, loss) = self.write_dead_letters(request.events).await;
        let disposition = match self.dead_letter.as_ref().filter(|_| loss == Loss::DeadLettered) {
            Some(file) => format!("Counted as undelivered, and kept in {}", file.name()),
            None => "Counted as undelivered; `dead_letter` keeps such events".into(),
        };
        let plural = if count == 1 { "" } else { "s" };
        let answer = if excerpt.is_empty() { String::new() } else { format!(" ({excerpt})") };
        self.health.warn(
            cause,
            format_args!("rejected {count} event{plural} for good: {cause}{answer}. {disposition}"),
        );
        self.health.count_rejection();
        self.lose(events, loss);
    }

    /// Writes rejected events to the dead-letter file. With `when_down: wait` it retries, since their senders
    /// are acknowledged next.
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
