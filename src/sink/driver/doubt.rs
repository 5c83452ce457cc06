//! Events that a receiver without acknowledgements may not have read.

use super::RetryDriver;
use crate::sink::events::Events;
use crate::sink::finalizer::Loss;
use crate::sink::transport::Transport;
use crate::status::Outcome;

impl<T: Transport> RetryDriver<T> {
    /// The receiver did not answer our close, and its events are about to count as sent.
    pub(super) fn on_unconfirmed(&mut self, had_fallen_behind: bool) {
        let cause = "it did not close the connection after us";
        if !self.backlog.in_flight.is_empty() {
            // That is a trial, so the receiver has failed on these events before.
            self.backlog.received.append(&mut self.backlog.in_flight);
            self.context.counters.fail();
        } else if !had_fallen_behind {
            // Some receivers never close, so one that has kept up gets no warning.
            let count = self.count_doubt();
            self.health.inform(format_args!("has not confirmed the last {count} events by closing after us"));
        }
        self.report_doubt(cause);
    }

    /// Counts what the receiver's host had, and its program may not have read.
    fn count_doubt(&mut self) -> usize {
        let fresh = self.backlog.received.values_mut().filter(|request| !request.is_in_doubt);
        let count = fresh.fold(0, |count, request| {
            request.is_in_doubt = true;
            count + request.events.len()
        });
        self.context.counters.count_in_doubt(count);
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

    /// Gives events up. Those that were presumed delivered are taken out of `sent` again.
    pub(super) fn lose(&self, events: Events, loss: Loss) {
        if let presumed @ 1.. = events.presumed() {
            let is_overflow =
                self.context.pipeline.borrow().overflow.iter().any(|sink| sink.id == self.context.id);
            let outcome = if is_overflow { Outcome::Overflowed } else { Outcome::Sent };
            self.context.counters.retract(outcome, presumed, loss == Loss::DeadLettered);
        }
        events.lose(loss);
    }
}
