//! Behaviour, through the real binary.

mod config;
mod harness;
