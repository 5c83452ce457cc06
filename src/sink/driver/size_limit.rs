//! How large a request may be: what was configured, or less once the receiver has refused that.

use crate::config::RequestSize;

/// After this many large requests in a row, a lowered limit rises by a quarter.
const SUCCESSES_UNTIL_GROWTH: u32 = 32;

pub struct SizeLimit {
    configured: RequestSize,
    bytes: usize,
    largest_delivered: usize,
    successes: u32,
}

impl SizeLimit {
    pub fn new(configured: RequestSize) -> Self {
        Self { configured, bytes: configured.bytes, largest_delivered: 0, successes: 0 }
    }

    pub fn get(&self) -> RequestSize {
        RequestSize { bytes: self.bytes, ..self.configured }
    }

    /// A request of several events was too large.
    pub fn halve(&mut self, refused_bytes: usize) {
        (self.bytes, self.successes) = (self.bytes.min(refused_bytes / 2), 0);
    }

    /// One event was too large by itself, which explains the refusals of the requests that held it.
    pub fn restore(&mut self) {
        self.bytes = self.bytes.max(self.largest_delivered).min(self.configured.bytes);
    }

    pub fn count_delivery(&mut self, bytes: usize) {
        self.largest_delivered = self.largest_delivered.max(bytes);
        self.successes += u32::from(bytes >= self.bytes / 2);
        if self.successes == SUCCESSES_UNTIL_GROWTH {
            (self.bytes, self.successes) = (self.configured.bytes.min(self.bytes + self.bytes / 4 + 1), 0);
        }
    }
}
