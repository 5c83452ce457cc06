//! How many requests may be in flight. With `auto`, the receiver's answers move the limit.
//!
//! It works in rounds. A round judges only requests that were sent in it, so each change is seen to
//! take effect before the next is made.

use std::time::Duration;

use crate::config::Concurrency;
use crate::fixed_limits::SINK_CONCURRENCY;

const FIRST_LIMIT: usize = 4;
/// A response is slow if it takes 1.5 times the usual latency, plus this.
const LATENCY_NOISE: Duration = Duration::from_millis(10);
/// How many answers come before a ceiling is tried again. It doubles each time that the ceiling holds.
const ANSWERS_BEFORE_PROBE: (usize, usize) = (100, 3200);

pub struct ConcurrencyLimit {
    limit: usize,
    is_fixed: bool,
    /// What the next good round adds. It doubles with each.
    step: usize,
    round: Round,
    /// The latency of a receiver that has no queue.
    usual_latency: Option<Duration>,
    /// The latency of the last round, if that was slow.
    slow_latency: Option<Duration>,
    /// The most that the receiver is known to take, and the answers until more is tried.
    ceiling: Option<(usize, usize)>,
    answers_before_probe: usize,
    was_overloaded: bool,
}

#[derive(Default)]
struct Round {
    number: u64,
    answers: usize,
    total_latency: Duration,
    had_backlog: bool,
}

/// The circumstances in which a request was sent.
#[derive(Clone, Copy, Default)]
pub struct SendRecord {
    round: u64,
    others_in_flight: usize,
}

impl ConcurrencyLimit {
    pub fn new(setting: Concurrency) -> Self {
        Self {
            limit: if let Concurrency::Fixed(limit) = setting { limit } else { FIRST_LIMIT },
            is_fixed: setting != Concurrency::Auto,
            step: FIRST_LIMIT,
            round: Round::default(),
            usual_latency: None,
            slow_latency: None,
            ceiling: None,
            answers_before_probe: ANSWERS_BEFORE_PROBE.0,
            was_overloaded: false,
        }
    }

    pub fn get(&self) -> usize {
        self.limit
    }

    pub fn record_send(&self, others_in_flight: usize) -> SendRecord {
        SendRecord { round: self.round.number, others_in_flight }
    }

    /// Starts afresh after an outage, since the receiver may now be a different one.
    pub fn restart(&mut self) {
        if !self.is_fixed {
            *self = Self { round: self.round.next(), ..Self::new(Concurrency::Auto) };
        }
    }

    /// `has_backlog` means that a full request is waiting. Without one, a higher limit would gain nothing.
    pub fn count_answer(&mut self, sent: SendRecord, latency: Duration, has_backlog: bool) {
        self.ceiling = self.ceiling.and_then(|(most, answers)| Some((most, answers.checked_sub(1)?)));
        if self.is_fixed || sent.round != self.round.number {
            return;
        }
        self.round.answers += 1;
        self.round.total_latency += latency;
        self.round.had_backlog |= has_backlog;
        if self.round.answers >= self.limit.div_ceil(2) {
            if self.round.had_backlog {
                self.adjust(self.round.total_latency / self.round.answers as u32);
            }
            (self.round, self.was_overloaded) = (self.round.next(), false);
        }
    }

    /// The receiver has answered 429 or 503.
    pub fn count_overload(&mut self, sent: SendRecord) {
        if self.is_fixed || sent.round != self.round.number {
            return;
        }
        // The receiver had room for the requests that were in flight before this one. If it also refused
        // in the last round, that estimate has failed, and the limit is halved.
        let taken = if self.was_overloaded { 0 } else { sent.others_in_flight };
        self.limit = taken.clamp(self.limit / 2, self.limit - 1).max(1);
        let most = if self.was_overloaded { sent.others_in_flight.max(self.limit) } else { self.limit };
        self.ceiling = Some((most, self.answers_before_probe));
        // A refusal after little growth means that the ceiling is where it was.
        self.answers_before_probe = if self.step <= 4 {
            (2 * self.answers_before_probe).min(ANSWERS_BEFORE_PROBE.1)
        } else {
            ANSWERS_BEFORE_PROBE.0
        };
        (self.round, self.step, self.was_overloaded) = (self.round.next(), 1, true);
    }

    fn adjust(&mut self, latency: Duration) {
        let usual = *self.usual_latency.get_or_insert(latency);
        let slow_before = self.slow_latency.take();
        if latency <= usual.mul_f64(1.5) + LATENCY_NOISE {
            // Gradually, so that one lucky round does not make all the others look slow.
            self.usual_latency = Some(usual.min((3 * usual + latency) / 4));
            let most = self.ceiling.map_or(SINK_CONCURRENCY, |(most, _)| most);
            let grown = (self.limit + self.step).min(most);
            (self.step, self.limit) = ((2 * (grown - self.limit)).max(1), grown);
        } else if slow_before.is_some_and(|before| latency > before.mul_f64(0.9)) {
            // Sending fewer has not helped, so the receiver is slower whatever it gets.
            self.usual_latency = Some(latency);
        } else {
            // By Little's law, this many keep the receiver as busy without a queue.
            let enough = (self.limit as f64 * usual.div_duration_f64(latency)).ceil() as usize;
            (self.limit, self.step, self.slow_latency) =
                (enough.max(self.limit / 2).max(1), 1, Some(latency));
        }
    }
}

impl Round {
    fn next(&self) -> Self {
        Self { number: self.number + 1, ..Self::default() }
    }
}
