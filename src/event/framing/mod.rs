//! A framing says where one event ends and the next begins, whatever the transport and the format.

mod framer;
mod joiner;
mod newline;

use std::fmt;

pub use framer::{Framed, Framer};
use newline::NewlineFramer;

use super::{Format, LineRegex};

#[derive(Clone, Debug, PartialEq)]
pub enum Framing {
    /// With `multiline_start`, a line that does not match it joins the event before.
    Newline { multiline_start: Option<LineRegex> },
}

impl Default for Framing {
    fn default() -> Self {
        Self::Newline { multiline_start: None }
    }
}

/// How a source's bytes become events with fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decoding {
    pub framing: Framing,
    pub format: Format,
}

impl Decoding {
    /// A framer for one stream: a file, a connection or a request's body.
    pub fn framer(&self, max_line_bytes: usize) -> Box<dyn Framer> {
        let format = self.format.clone();
        match self.framing.clone() {
            Framing::Newline { multiline_start } => {
                Box::new(NewlineFramer::new(multiline_start, format, max_line_bytes))
            }
        }
    }
}

impl fmt::Display for Decoding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.format)?;
        if let Framing::Newline { multiline_start: Some(LineRegex(start)) } = &self.framing {
            write!(f, "; a line that does not match `{start}` joins the event before it")?;
        }
        Ok(())
    }
}
