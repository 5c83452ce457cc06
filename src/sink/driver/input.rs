//! Takes events from the sink's queue, or with `when_down: drop` turns them away.

use tokio::time::Instant;

use super::{Lag, Recovery, RetryDriver, Silence};
use crate::config::WhenDown;
use crate::fixed_limits::HUNG_SINK;
use crate::sink::finalizer::Loss;
use crate::sink::queue::Pace;
use crate::sink::slice::Slice;
use crate::sink::transport::Transport;

impl<T: Transport> RetryDriver<T> {
    pub(super) fn accept(&mut self, mut slice: Slice) {
        self.queued_bytes += slice.footprint;
        if self.is_dropping() {
            return slice.lose(Loss::Discarded);
        }
        if self.lag >= Some(Lag::Behind) && self.backlog.waiting.footprint() >= self.context.queue.capacity()
        {
            if self.lag.replace(Lag::Shedding) != Some(Lag::Shedding) {
                let effect = "so the events that it has no room for are dropped, and count as undelivered";
                self.health.warn("slow", format_args!("is slower than the other sinks, {effect}"));
            }
            return slice.lose(Loss::Discarded);
        }
        if self.lag >= Some(Lag::Late) {
            slice.release_ack();
        }
        self.backlog.waiting.push(slice);
    }

    fn is_dropping(&self) -> bool {
        matches!(self.recovery, Recovery::MustConnect | Recovery::Connecting)
            || (self.silence == Silence::Stalled && self.when_down == WhenDown::Drop)
    }

    /// Makes room in the queue for as much as has left the waiting events.
    pub(super) fn release_queue(&mut self) {
        self.context.queue.set_pace(match self.lag >= Some(Lag::Behind) {
            _ if self.is_dropping() => Pace::Dropping,
            true => Pace::Behind,
            false => Pace::Backpressure,
        });
        let released = self.queued_bytes.saturating_sub(self.backlog.waiting.footprint());
        if released > 0 {
            self.queued_bytes -= released;
            self.context.queue.release(released);
        }
    }

    /// Drops the backlog, for `when_down: drop`.
    pub(super) fn discard_backlog(&mut self) {
        let events = self.backlog.take_undelivered();
        self.isolation = None;
        self.lose(events, Loss::Discarded);
    }

    /// Called once the input has ended. Returns whether the sink is done.
    pub(super) fn wind_down(&mut self) -> bool {
        if self.is_dropping() || self.exit_deadline().is_some_and(|end| end <= Instant::now()) {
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
    pub(super) fn exit_deadline(&self) -> Option<Instant> {
        self.input_ended_at.filter(|_| self.lag == Some(Lag::Shedding)).map(|end| end + HUNG_SINK)
    }
}
