//! A log throttle. The crate's interface is the `logweir` binary; see the README.

mod config;
mod event;
mod limits;
mod query;
