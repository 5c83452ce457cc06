//! Takes events from the sink's queue, or with `when_down: drop` turns them away.

use tokio::time::Instant;

use super::{Recovery, RetryDriver};
use crate::config::WhenDown;
use crate::limits::HUNG_SINK;
use crate::sink::finalizer::Loss;
use crate::sink::slice::Slice;
use crate::sink::transport::Transport;

impl<T: Transport> RetryDriver<T> {
    pub(super) fn accept(&mut self, mut slice: Slice) {
        self.unreleased += slice.footprint;
        if self.is_dropping() {
            return slice.lose(Loss::Discarded);
        }
        if self.is_lagging && self.backlog.waiting.footprint() >= self.context.queue.capacity() {
            if !std::mem::replace(&mut self.is_shedding, true) {
                let effect = "so the events that it has no room for are dropped, and count as undelivered";
                self.health.warn("slow", format_args!("is slower than the other sinks, {effect}"));
            }
            return slice.lose(Loss::Discarded);
        }
        if self.is_lagging {
            slice.release_ack();
        }
        self.backlog.waiting.push(slice);
    }

    fn is_dropping(&self) -> bool {
        matches!(self.recovery, Recovery::MustConnect | Recovery::Connecting)
            || (self.is_stalled && self.when_down == WhenDown::Drop)
    }

    /// Makes room in the queue for as much as has left the waiting events.
    pub(super) fn release_queue(&mut self) {
        let released = self.unreleased.saturating_sub(self.backlog.waiting.footprint());
        if released > 0 {
            self.unreleased -= released;
            self.context.queue.release(released);
        }
    }

    /// For `when_down: drop`.
    pub(super) fn discard_backlog(&mut self) {
        let events = self.backlog.take_undelivered();
        self.isolation = None;
        if events.copies() > 0 {
            let Self { context, health, .. } = self;
            log::error!(
                "sink {}: {} events in doubt cannot go to {} again",
                context.id,
                events.copies(),
                health.target
            );
            context.ledger.fail();
        }
        events.lose(Loss::Discarded);
    }

    /// Called once the input has ended. Returns whether the sink is done.
    pub(super) fn wind_down(&mut self) -> bool {
        if self.is_dropping() || self.last_chance().is_some_and(|end| end <= Instant::now()) {
            self.discard_backlog();
            self.report_doubt("it is down or too slow");
            std::mem::take(&mut self.backlog.received)
                .into_values()
                .for_each(|request| request.events.deliver());
            return true;
        }
        if !self.backlog.has_unsent() {
            self.transport.finish();
        }
        self.backlog.is_empty()
    }

    /// A sink that is already dropping events for being slow does not hold up the exit for the rest.
    pub(super) fn last_chance(&self) -> Option<Instant> {
        self.input_ended_at.filter(|_| self.is_shedding).map(|end| end + HUNG_SINK)
    }
}
