//! A pipeline file, or flags, become one validated [`Pipeline`].
//!
//! Both are first turned into a plain tree, and [`read`] is the only way from a tree to settings.
//! Its errors carry a [`KeyPath`], which the tree's maker turns into a line or the name of a flag.

mod api;
mod delivery;
mod error;
mod file;
mod network;
mod pipeline;
mod processor;
pub mod read;
pub mod scalar;
mod store_url;
#[cfg(test)]
mod tests;
pub mod units;
mod variables;
mod warnings;
mod yaml;

pub use api::*;
pub use delivery::*;
pub use error::{Error, KeyPath, shorten};
pub use file::{FileError, PipelineFile};
pub use network::*;
pub use pipeline::*;
pub use processor::*;
pub use store_url::StoreUrl;
pub use warnings::{dry_run_warnings, warnings};
