//! What a running pipeline tells about itself: its counts of events, and which sinks are up.

mod counters;
mod report;
mod sinks;

pub use counters::{Counters, Outcome, Totals};
pub use report::Report;
pub use sinks::{SinkState, SinkStates, SinkStatus};
