//! A log throttle. The crate's interface is the `logweir` binary; see the README.

mod event;
mod limits;
mod query;
