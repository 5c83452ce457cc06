//! How large a request may be: what was configured, or less once the receiver has refused that.

use crate::config::RequestSize;

/// After this many large requests in a row, a lowered limit rises by a quarter.
const SUCCESSES_UNTIL_GROWTH: u32 = 32;

pub struct SizeLimit {
    configured: RequestSize,
    bytes: usize,
    successes: u32,
    /// The last refusals were one event's fault, so the limit doubles with each large request.
    is_recovering: bool,
}

impl SizeLimit {
    pub fn new(configured: RequestSize) -> Self {
        Self { configured, bytes: configured.bytes, successes: 0, is_recovering: false }
    }

    pub fn get(&self) -> RequestSize {
        RequestSize { bytes: self.bytes, ..self.configured }
    }

    /// A request of several events was too large.
    pub fn halve(&mut self, refused_bytes: usize) {
        (self.bytes, self.successes, self.is_recovering) = (self.bytes.min(refused_bytes / 2), 0, false);
    }

    /// One event was too large by itself, which explains the refusals of the requests that held it.
    pub fn recover(&mut self) {
        self.is_recovering = true;
    }

    pub fn count_delivery(&mut self, bytes: usize) {
        self.successes += u32::from(bytes >= self.bytes / 2);
        if self.is_recovering || self.successes == SUCCESSES_UNTIL_GROWTH {
            let growth = if self.is_recovering { bytes } else { self.bytes / 4 + 1 };
            (self.bytes, self.successes) = (self.configured.bytes.min(self.bytes + growth), 0);
        }
    }
}
