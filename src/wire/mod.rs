//! What Forward messages and HTTP bodies look like, in both directions. It does no I/O.

mod compression;
pub mod forward;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod json;
mod msgpack;
mod sniff;

use bytesize::ByteSize;
pub use compression::{Compression, Inflater};
pub use sniff::{Protocol, SNIFFED_BYTES, is_msgpack};

use crate::fixed_limits::MESSAGE_BYTES;

/// Why a message is refused whole.
#[derive(Debug, PartialEq)]
pub enum DecodeError {
    TooLarge,
    /// Completes "a message that…".
    Malformed(String),
}

impl DecodeError {
    fn malformed(how: &str) -> Self {
        Self::Malformed(how.to_owned())
    }
}

/// Completes "a message that…".
impl std::fmt::Display for DecodeError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::TooLarge => {
                write!(
                    f,
                    "is larger than the limit of {}; send smaller batches",
                    ByteSize(MESSAGE_BYTES as u64)
                )
            }
            Self::Malformed(how) => f.write_str(how),
        }
    }
}
