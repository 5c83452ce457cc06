//! What keeps the flow of events in bounds and accounted for.

mod gate;
mod ledger;
mod memory;
mod report;
mod sink_states;
mod warning_limiter;

pub use gate::{Gate, Run, Runs};
pub use ledger::{Accounts, Ledger, Outcome};
pub use memory::{Charge, Memory, Overhead, SMALL_MESSAGE_BYTES, Unfinished};
pub use report::Report;
pub use sink_states::{SinkState, SinkStates, SinkStatus};
pub use warning_limiter::WarningLimiter;
