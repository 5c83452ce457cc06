//! Limits that a fleet of workers shares through a store, and how each carries on without it.

mod contact;
mod rations;
mod throttle;

pub use rations::Rations;
pub use throttle::FleetThrottle;
