//! How a source's events are written.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use regex::bytes::Regex;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Json,
    Logfmt,
    Syslog,
    Combined,
    /// The named captures are the fields.
    Regex(LineRegex),
    Text,
    Multiline(Arc<Multiline>),
}

/// Events that may go on for several lines.
#[derive(Debug, PartialEq)]
pub struct Multiline {
    pub start: LineRegex,
    pub first_line: Format,
}

impl Format {
    /// The format of the line that an event's fields come from.
    pub fn of_first_line(&self) -> &Self {
        match self {
            Self::Multiline(multiline) => &multiline.first_line,
            format => format,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Json => f.write_str("json"),
            Self::Logfmt => f.write_str("logfmt"),
            Self::Syslog => f.write_str("syslog"),
            Self::Combined => f.write_str("combined"),
            Self::Text => f.write_str("text"),
            Self::Regex(LineRegex(regex)) => {
                let names: Vec<_> = regex.capture_names().flatten().collect();
                write!(f, "text, with {} from `{regex}`", names.join(", "))
            }
            Self::Multiline(multiline) => {
                let Multiline { start: LineRegex(start), first_line } = &**multiline;
                write!(f, "{first_line}; a line that does not match `{start}` joins the event before it")
            }
        }
    }
}

/// A regular expression for one line. Cheap to clone.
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
    let mended = line
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| b'?')));
    mended.collect()
}
