//! A log throttle. The crate's interface is the `logweir` binary; see the README.

mod admin;
mod cli;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod config;
mod daemon;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod engine;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod event;
mod flow;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod limit;
mod limits;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod query;
mod simulate;
mod sink;
mod source;
mod store;
#[cfg(test)]
mod testing;
mod tls;
#[deny(clippy::disallowed_methods, clippy::disallowed_types)]
mod wire;

pub use cli::main;
