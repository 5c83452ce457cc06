//! Batches of lines, and the fields that are read out of them.

mod acker;
mod batch;
mod buffer;
mod captures;
mod combined;
mod cursor;
mod fields;
mod format;
mod framer;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod joiner;
mod json;
mod logfmt;
mod marks;
mod owned;
mod path;
mod pattern;
mod payload;
mod reader;
mod syslog;
#[cfg(test)]
mod tests;
mod time;
mod value;

pub use acker::Acker;
pub use batch::{Batch, BatchBuilder};
pub use buffer::Buffer;
pub use fields::{Field, FieldSet};
pub use format::{Format, LineRegex, Multiline};
pub use framer::{Framed, Framer};
pub use json::{JsonReader, Stops, scalar_end, unescape_into};
pub use owned::OwnedEvent;
pub use path::Path;
pub use pattern::write_pattern;
pub use payload::Payload;
pub use reader::{Event, Reader};
pub use time::read_time;
pub use value::Value;
