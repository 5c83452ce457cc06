//! A pipeline file, or flags, become one validated [`Pipeline`].

mod pipeline;
mod processor;

pub use pipeline::*;
pub use processor::*;
