//! Behaviour, through the real binary.

mod api;
mod client;
mod config;
mod delay;
mod event_time;
mod examples;
mod failures;
mod fair_share;
mod formats;
mod harness;
mod layers;
mod limits;
mod lines;
mod metrics;
mod multiline;
mod overflow;
mod query;
mod quota;
mod quota_store;
mod reload;
mod shutdown;
mod simulate;
mod summary;
mod tcp;
mod throttle;
