//! Counts the runs that were rejected, or closed for a queued one, and words the warnings about them.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::fixed_limits::{RECENT_REJECTIONS, SILENCE};
use crate::warning_limiter::WarningLimiter;

const WARNING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Serialize)]
pub struct Rejection {
    /// RFC 3339.
    pub time: String,
    pub peer: SocketAddr,
    /// Names the threshold.
    pub reason: String,
}

pub struct Rejections {
    count: u64,
    recent: VecDeque<Rejection>,
    warnings: WarningLimiter,
    closed: u64,
    closing_warnings: WarningLimiter,
}

impl Default for Rejections {
    fn default() -> Self {
        let [warnings, closing_warnings] = [WARNING_INTERVAL; 2].map(WarningLimiter::new);
        Self { count: 0, recent: VecDeque::new(), warnings, closed: 0, closing_warnings }
    }
}

impl Rejections {
    /// Also returns a warning to log, if the reason is new or the last warning is old.
    pub fn record(&mut self, peer: SocketAddr, reason: String) -> (Rejection, Option<String>) {
        self.count += 1;
        if self.recent.iter().all(|earlier| earlier.reason != reason) {
            self.warnings.reset();
        }
        let warning = self
            .warnings
            .admits("rejected")
            .then(|| format!("rejected {peer}: {reason}. Rejected so far: {}. See flow_control", self.count));
        let rejection = Rejection { time: format!("{:.3}", Timestamp::now()), peer, reason };
        if self.recent.len() == RECENT_REJECTIONS {
            self.recent.pop_front();
        }
        self.recent.push_back(rejection.clone());
        (rejection, warning)
    }

    /// Returns a warning to log, unless the last one is recent.
    pub fn record_closing(&mut self, peer: SocketAddr) -> Option<String> {
        if self.closed == 0 {
            self.closing_warnings.reset();
        }
        self.closed += 1;
        self.closing_warnings.admits("closed").then(|| {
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
