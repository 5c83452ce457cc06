//! A user's regular expression, matched against lines that need not be UTF-8.

use std::borrow::Cow;
use std::sync::Arc;

use regex::bytes::Regex;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct LineRegex(pub(super) Arc<Regex>);

impl LineRegex {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        Ok(Self(Regex::new(pattern)?.into()))
    }

    pub fn has_named_captures(&self) -> bool {
        self.0.capture_names().flatten().next().is_some()
    }

    pub(super) fn is_match(&self, line: &[u8]) -> bool {
        self.0.is_match(&searchable(line))
    }
}

impl PartialEq for LineRegex {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

/// The line with a `?` for each byte that is not UTF-8, since `.` and `\S` would stop at one.
pub(super) fn searchable(line: &[u8]) -> Cow<'_, [u8]> {
    if line.is_ascii() || str::from_utf8(line).is_ok() {
        return line.into();
    }
    let valid = line
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| b'?')));
    valid.collect()
}
