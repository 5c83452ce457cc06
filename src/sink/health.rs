//! Whether a sink is up, for the metrics and for stderr.

use std::time::Duration;

use crate::config::WhenDown;
use crate::status::{SinkState, SinkStatus};
use crate::warning_limiter::WarningLimiter;

/// A flapping sink warns about each cause only once in this interval.
const BETWEEN_WARNINGS: Duration = Duration::from_secs(10);
/// After this many rejected requests in a row, a sink shows as down.
const REJECTIONS_UNTIL_DOWN: u32 = 10;

pub struct Health {
    id: String,
    /// Where the sink sends.
    pub target: String,
    when_down: WhenDown,
    is_buffered: bool,
    state: SinkState,
    limiter: WarningLimiter,
    /// The causes that stderr has given for this outage.
    announced: Vec<String>,
    last_cause: String,
    rejections: u32,
}

impl Health {
    pub fn new(id: &str, target: String, when_down: WhenDown, state: SinkState) -> Self {
        Self {
            id: id.to_owned(),
            target,
            when_down,
            is_buffered: false,
            state,
            limiter: WarningLimiter::new(BETWEEN_WARNINGS),
            announced: Vec::new(),
            last_cause: String::new(),
            rejections: 0,
        }
    }

    pub fn with_buffer(self, is_buffered: bool) -> Self {
        Self { is_buffered, ..self }
    }

    pub fn is_up(&self) -> bool {
        self.state.is_up()
    }

    pub fn set_up(&mut self) {
        self.rejections = 0;
        self.state.set(SinkStatus::Up);
        self.last_cause.clear();
        if !std::mem::take(&mut self.announced).is_empty() {
            log::info!("sink {} is sending to {} again", self.id, self.target);
        }
    }

    /// Marks the sink down. Logs an outage's first cause, any that needs an operator, and any that comes
    /// twice in a row.
    pub fn set_down(&mut self, status: SinkStatus, cause: &str, needs_mending: bool) {
        let (status, effect) = match self.when_down {
            _ if self.is_buffered => (status, "meanwhile its events wait in its buffer"),
            WhenDown::Wait => (status, "the sources wait"),
            WhenDown::Drop => {
                (SinkStatus::Down, "meanwhile its events are dropped, and count as undelivered")
            }
        };
        self.state.set_error(cause);
        let is_repeated = std::mem::replace(&mut self.last_cause, cause.to_owned()) == cause;
        let is_news = !self.announced.contains(&self.last_cause);
        if is_news
            && (self.announced.is_empty() || needs_mending || is_repeated)
            && self.limiter.admits(cause)
        {
            self.announced.push(cause.to_owned());
            log::warn!("sink {} cannot send to {}: {cause}. Retrying; {effect}", self.id, self.target);
        }
        self.state.set(status);
    }

    pub fn set_overdue(&mut self, is_overdue: bool) {
        if self.is_up() {
            self.state.set(if is_overdue { SinkStatus::Overdue } else { SinkStatus::Up });
        }
    }

    /// The receiver answers, though it has taken nothing yet, so new input need not wait for it.
    pub fn stop_blocking(&mut self) {
        if !self.is_up() {
            self.state.set(SinkStatus::Down);
        }
    }

    /// The receiver has rejected a request for good, which shows that it can be reached.
    pub fn count_rejection(&mut self) {
        let rejections = self.rejections.saturating_add(1);
        self.state.set(if rejections < REJECTIONS_UNTIL_DOWN { SinkStatus::Up } else { SinkStatus::Down });
        if rejections == REJECTIONS_UNTIL_DOWN {
            let Self { id, target, .. } = self;
            log::warn!("sink {id} is down: {target} has rejected its last {rejections} requests");
            self.announced.push("rejections".into());
        }
        self.rejections = rejections;
    }

    /// Records a failure that leaves the sink up. `cause` must not quote the receiver.
    pub fn note_error(&self, cause: impl ToString) {
        self.state.set_error(cause);
    }

    /// `message` completes a sentence about the receiver.
    pub fn inform(&self, message: impl std::fmt::Display) {
        log::info!("sink {}: {} {message}", self.id, self.target);
    }

    /// `message` completes a sentence about the receiver. It is left out if its `kind` has come lately.
    pub fn warn(&mut self, kind: &str, message: impl std::fmt::Display) {
        if self.limiter.admits(kind) {
            log::warn!("sink {}: {} {message}", self.id, self.target);
        }
    }
}
