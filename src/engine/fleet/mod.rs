//! Limits that a fleet of workers shares through a store, and how each carries on without it.

mod outage_budget;
mod store_link;
mod throttle;

pub use outage_budget::OutageBudget;
pub use throttle::FleetThrottle;
