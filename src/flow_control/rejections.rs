//! The record of runs that were rejected, or closed to make room.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::fixed_limits::{RECENT_REJECTIONS, SILENCE};

const BETWEEN_WARNINGS: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize)]
pub struct Rejection {
    /// RFC 3339.
    pub time: String,
    pub peer: SocketAddr,
    /// Names the threshold.
    pub reason: String,
}

#[derive(Default)]
pub struct Rejections {
    count: u64,
    recent: VecDeque<Rejection>,
    next_warning: Duration,
    closed: u64,
    next_closing_warning: Duration,
}

impl Rejections {
    /// Also gives a warning for the log, unless the last one is recent and has the same reason.
    pub fn record(&mut self, peer: SocketAddr, reason: String, now: Duration) -> (Rejection, Option<String>) {
        self.count += 1;
        let is_new = self.recent.iter().all(|earlier| earlier.reason != reason);
        let warning = (is_new || now >= self.next_warning).then(|| {
            self.next_warning = now + BETWEEN_WARNINGS;
            format!("rejected {peer}: {reason}. Rejected so far: {}. See flow_control", self.count)
        });
        let rejection = Rejection { time: format!("{:.3}", Timestamp::now()), peer, reason };
        if self.recent.len() == RECENT_REJECTIONS {
            self.recent.pop_front();
        }
        self.recent.push_back(rejection.clone());
        (rejection, warning)
    }

    /// Gives a warning for the log, unless the last one is recent.
    pub fn record_closing(&mut self, peer: SocketAddr, now: Duration) -> Option<String> {
        self.closed += 1;
        (now >= self.next_closing_warning).then(|| {
            self.next_closing_warning = now + BETWEEN_WARNINGS;
            format!(
                "closed {peer} after {SILENCE:?} of silence, to make room for a queued run. Closed so far: {}. \
                 See flow_control",
                self.closed
            )
        })
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn recent(&self) -> Vec<Rejection> {
        self.recent.iter().cloned().collect()
    }
}
