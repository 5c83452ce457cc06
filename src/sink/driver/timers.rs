//! What the driver does as time passes: it ends a pause, and notices a receiver that is silent or slow.

use std::time::Duration;

use tokio::time::Instant;

use super::RetryDriver;
use crate::config::WhenDown;
use crate::flow::SinkStatus;
use crate::limits::{HUNG_SINK, SINK_LAG, STALLED_SINK};
use crate::sink::transport::Transport;

/// How long a sink that drops, and is down, may hold up the sources to show that it is back.
const PROBATION: Duration = Duration::from_millis(500);

impl<T: Transport> RetryDriver<T> {
    pub(super) fn next_timer(&self) -> Option<Instant> {
        [self.paused_until, self.stalls_at(), self.lags_at(), self.last_chance()].into_iter().flatten().min()
    }

    pub(super) fn check_timers(&mut self) {
        let now = Instant::now();
        self.paused_until.take_if(|end| *end <= now);
        if self.lags_at().is_some_and(|time| time <= now) {
            self.set_lagging(true);
            self.backlog.release_acks();
        }
        if self.stalls_at().is_some_and(|time| time <= now) {
            let cause =
                format!("it has neither answered nor read anything for {}s", self.patience().as_secs());
            if self.health.is_up() || self.when_down == WhenDown::Wait {
                self.health.set_down(SinkStatus::Down, &cause, false);
            }
            (self.is_stalled, self.progress_at) = (true, now);
            if self.when_down == WhenDown::Drop {
                self.discard_backlog();
            }
        }
    }

    pub(super) fn set_lagging(&mut self, is_lagging: bool) {
        (self.is_lagging, self.is_shedding) = (is_lagging, self.is_shedding && is_lagging);
        self.context.queue.set_lagging(is_lagging);
    }

    fn lags_at(&self) -> Option<Instant> {
        if self.may_lag && !self.is_lagging { Some(self.backlog.oldest()? + SINK_LAG) } else { None }
    }

    fn stalls_at(&self) -> Option<Instant> {
        (!self.backlog.in_flight.is_empty()).then(|| self.progress_at + self.patience())
    }

    fn patience(&self) -> Duration {
        match self.when_down {
            // A receiver that is always slow is not down each time.
            WhenDown::Wait => STALLED_SINK.max(2 * self.last_latency),
            WhenDown::Drop if self.health.is_up() => HUNG_SINK,
            WhenDown::Drop => PROBATION,
        }
    }
}
