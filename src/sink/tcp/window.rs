//! The requests on one connection that the receiver's program may not have read. It does no I/O.
//!
//! What the receiver's host has acknowledged can still lie unread in its buffer. A kernel sizes that
//! buffer by how fast the program reads, so the window keeps twice what the busiest second brought.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::fixed_limits::TCP_RESEND_BYTES;
use crate::sink::transport::{RequestId, Update};

/// How long after a write its reset may take to come back.
pub const RESET_WAIT: Duration = Duration::from_millis(200);
/// A receiver whose buffer has been full gets this long to empty it.
const DRAIN_WAIT: Duration = Duration::from_secs(1);
/// Twice Linux's default buffer. This much is kept however old it is, and more only for a while.
const LEAST_KEPT_BYTES: u64 = 256 << 10;
const LONGEST_KEPT: Duration = Duration::from_secs(60);
/// The kernel announces no acknowledgement, so it is asked: soon after progress, and then less often.
const POLL_INTERVALS: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(50));

pub struct Window {
    /// The stages that a request goes through, each oldest first.
    written: VecDeque<Entry>,
    received: VecDeque<Entry>,
    presumed: VecDeque<Entry>,
    acknowledged: u64,
    progress_at: Instant,
    /// When a request was last seen to have waited long for its acknowledgement.
    behind_at: Option<Instant>,
    /// When the current second began, and how much was acknowledged by then.
    second: (Instant, u64),
    busiest_second: u64,
}

struct Entry {
    id: RequestId,
    /// Where it ends in the stream.
    end: u64,
    /// When it was written, and later when it was received.
    since: Instant,
}

impl Window {
    pub fn new(now: Instant) -> Self {
        Self {
            written: VecDeque::new(),
            received: VecDeque::new(),
            presumed: VecDeque::new(),
            acknowledged: 0,
            progress_at: now,
            behind_at: None,
            second: (now, 0),
            busiest_second: 0,
        }
    }

    pub fn push(&mut self, id: RequestId, end: u64, now: Instant) {
        self.written.push_back(Entry { id, end, since: now });
        self.progress_at = now;
    }

    pub fn is_acknowledged(&self) -> bool {
        self.written.is_empty()
    }

    pub fn oldest(&self) -> Option<RequestId> {
        self.presumed.front().or(self.received.front()).or(self.written.front()).map(|entry| entry.id)
    }

    pub fn is_unused(&self) -> bool {
        self.acknowledged == 0
    }

    pub fn has_fallen_behind(&self) -> bool {
        self.behind_at.is_some()
    }

    pub fn into_requests(self) -> impl Iterator<Item = RequestId> {
        self.presumed.into_iter().chain(self.received).chain(self.written).map(|entry| entry.id)
    }

    /// `acknowledged` is how much of the stream the receiver's host has.
    pub fn advance(&mut self, acknowledged: u64, now: Instant) -> Vec<Update> {
        let mut updates = Vec::new();
        if self.written.front().is_some_and(|oldest| now >= oldest.since + RESET_WAIT) {
            self.behind_at = Some(now);
        }
        if acknowledged > self.acknowledged {
            if now >= self.second.0 + Duration::from_secs(1) {
                self.second = (now, self.acknowledged);
            }
            self.busiest_second = self.busiest_second.max(acknowledged - self.second.1);
            (self.acknowledged, self.progress_at) = (acknowledged, now);
            updates.push(Update::Progress);
        }
        while let Some(entry) = pop_if(&mut self.written, |entry| entry.end <= self.acknowledged) {
            updates.push(Update::Received(entry.id));
            self.received.push_back(Entry { since: now, ..entry });
        }
        let kept_bytes = (2 * self.busiest_second).clamp(LEAST_KEPT_BYTES, TCP_RESEND_BYTES as u64);
        let is_read = |entry: &Entry| {
            let kept_bytes = if now >= entry.since + LONGEST_KEPT { LEAST_KEPT_BYTES } else { kept_bytes };
            self.acknowledged - entry.end >= kept_bytes
        };
        for stage in [&mut self.presumed, &mut self.received] {
            updates.extend(
                std::iter::from_fn(|| pop_if(stage, is_read)).map(|entry| Update::Delivered(entry.id)),
            );
        }
        while self.next_presumed_at().is_some_and(|time| time <= now)
            && let Some(entry) = self.received.pop_front()
        {
            updates.push(Update::Presumed(entry.id));
            self.presumed.push_back(entry);
        }
        updates
    }

    /// When [`advance`](Self::advance) is next due.
    pub fn next_check(&self, now: Instant) -> Option<Instant> {
        let interval = ((now - self.progress_at) / 4).clamp(POLL_INTERVALS.0, POLL_INTERVALS.1);
        let poll = (!self.written.is_empty()).then(|| now + interval);
        let surplus = self.presumed.front().filter(|entry| self.acknowledged - entry.end >= LEAST_KEPT_BYTES);
        [poll, self.next_presumed_at(), surplus.map(|entry| entry.since + LONGEST_KEPT)]
            .into_iter()
            .flatten()
            .min()
    }

    fn next_presumed_at(&self) -> Option<Instant> {
        Some(self.received.front()?.since + RESET_WAIT).max(self.behind_at.map(|time| time + DRAIN_WAIT))
    }
}

fn pop_if(entries: &mut VecDeque<Entry>, is_due: impl Fn(&Entry) -> bool) -> Option<Entry> {
    if is_due(entries.front()?) { entries.pop_front() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn a_request_is_received_then_presumed_and_delivered_only_once_enough_has_followed_it() {
        let start = Instant::now();
        let (mut window, at) = (Window::new(start), |millis| start + Duration::from_millis(millis));
        window.push(1, MIB, at(0));
        assert_eq!(window.advance(MIB - 1, at(10)), [Update::Progress]);
        assert_eq!(window.advance(MIB, at(20)), [Update::Progress, Update::Received(1)]);
        assert_eq!(window.next_check(at(20)), Some(at(220)));
        assert_eq!(window.advance(MIB, at(220)), [Update::Presumed(1)]);
        assert_eq!(window.next_check(at(220)), None);
        for (id, is_first_read) in [(2, false), (3, true)] {
            window.push(id, id * MIB, at(2000 * id));
            assert_eq!(
                window.advance(id * MIB, at(2000 * id)).contains(&Update::Delivered(1)),
                is_first_read
            );
        }
        // With time, all go but the last, which may still be in a buffer of the usual size.
        assert!(window.advance(3 * MIB, at(100_000)).contains(&Update::Delivered(2)));
        assert_eq!(Vec::from_iter(window.into_requests()), [3]);
    }

    #[test]
    fn nothing_is_presumed_while_the_receiver_is_behind() {
        let start = Instant::now();
        let mut window = Window::new(start);
        window.push(1, 100, start);
        window.push(2, 200, start);
        window.advance(100, start);
        assert_eq!(window.advance(100, start + Duration::from_secs(9)), []);
        assert!(window.has_fallen_behind());
    }
}
