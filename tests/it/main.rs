//! Behaviour, through the real binary.

mod config;
mod examples;
mod failures;
mod harness;
mod layers;
mod lines;
mod query;
mod shutdown;
mod tcp;
mod throttle;
