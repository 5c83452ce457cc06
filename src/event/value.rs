//! A field's value, borrowed from its line.

use std::borrow::Cow;

use super::escape::unescape;

/// Holds bytes rather than `str`, so that a field with invalid UTF-8 can still be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// A string with no escapes, without its quotes.
    Text(&'a [u8]),
    /// A string that holds backslash escapes, without its quotes.
    Escaped(&'a [u8]),
    /// A JSON number, as it is written.
    Number(&'a [u8]),
    Bool(bool),
    Null,
    /// Valid JSON, with its brackets.
    Array(&'a [u8]),
    /// Valid JSON, with its braces.
    Object(&'a [u8]),
}

impl<'a> Value<'a> {
    /// A string's content, or any other value as it is written.
    #[inline]
    pub fn text(self) -> Cow<'a, [u8]> {
        Cow::Borrowed(match self {
            Self::Escaped(raw) => return Cow::Owned(unescape(raw)),
            Self::Text(raw) | Self::Number(raw) | Self::Array(raw) | Self::Object(raw) => raw,
            Self::Bool(true) => b"true",
            Self::Bool(false) => b"false",
            Self::Null => b"null",
        })
    }
}
