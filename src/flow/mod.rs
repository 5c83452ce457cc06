//! What keeps the flow of events in bounds and accounted for.

mod ledger;
mod memory;

pub use ledger::{Accounts, Ledger, Outcome};
pub use memory::{Charge, Memory};
