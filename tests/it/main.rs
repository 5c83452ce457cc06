//! Behaviour, through the real binary.

mod config;
mod examples;
mod harness;
mod layers;
