//! How a sink sizes, paces and gives up on its requests.

use std::path::PathBuf;

use crate::fixed_limits::SINK_MESSAGE_BYTES;

#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub when_down: WhenDown,
    pub concurrency: Concurrency,
    pub max_request: RequestSize,
    /// The file for events that the receiver rejects for good.
    pub dead_letter: Option<PathBuf>,
}

impl Default for Delivery {
    fn default() -> Self {
        Self {
            when_down: WhenDown::Wait,
            concurrency: Concurrency::Fixed(1),
            max_request: RequestSize { bytes: SINK_MESSAGE_BYTES, events: usize::MAX },
            dead_letter: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenDown {
    Wait,
    Drop,
}

/// How many requests may be in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concurrency {
    Fixed(usize),
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestSize {
    /// Before compression. An event that is larger goes alone.
    pub bytes: usize,
    pub events: usize,
}
