//! A log throttle. The crate's interface is the `logweir` binary; see the README.

mod cli;
mod config;
mod daemon;
mod engine;
mod event;
mod flow;
mod limit;
mod limits;
mod query;
mod sink;
mod source;
mod store;
#[cfg(test)]
mod testing;

pub use cli::main;
