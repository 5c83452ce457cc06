//! Batches of lines, and the fields that are read out of them.

mod batch;
mod block;
mod fields;
mod framer;
mod json;
mod path;
mod reader;
mod value;

pub use batch::{Batch, BatchBuilder, Receipt};
pub use fields::{Field, FieldSet};
pub use framer::{Framed, Framer};
pub use json::unescape_into;
pub use path::Path;
pub use reader::{Event, Format, Reader};
pub use value::Value;
