//! Reads the keys that say how a source's events are framed and formatted.

use crate::config::{Node, Result};
use crate::event::{Decoding, Format, Framing, LineRegex, formats};
use crate::fixed_limits::REGEX_BYTES;

pub const DECODING_KEYS: &[&str] = &["format", "regex", "multiline_start"];

pub fn decoding(source: &Node) -> Result<Decoding> {
    Ok(Decoding { format: format(source)?, framing: framing(source)? })
}

fn framing(source: &Node) -> Result<Framing> {
    Ok(Framing::Newline { multiline_start: source.optional("multiline_start", regex)? })
}

fn format(source: &Node) -> Result<Format> {
    let named = source.optional("format", |node| node.choice(formats::BY_NAME))?.map(|new| new());
    match (source.optional("regex", captures)?, named) {
        (None, named) => Ok(named.unwrap_or_default()),
        (Some(regex), None | Some(Format::Text)) => Ok(formats::captures::format(regex)),
        (Some(_), Some(named)) => {
            let problem = format!("a regex and the format {named} each say what the fields are; keep one");
            Err(source.error_at("regex", problem))
        }
    }
}

fn captures(node: &Node) -> Result<LineRegex> {
    let problem = r"no capture has a name, so there would be no fields; name one, as in `^(?<ip>\S+)`";
    Some(regex(node)?).filter(LineRegex::has_named_captures).ok_or_else(|| node.error(problem))
}

fn regex(node: &Node) -> Result<LineRegex> {
    match node.text()?.as_str() {
        "" => Err(node.error("is empty; give a regular expression")),
        pattern if pattern.len() > REGEX_BYTES => {
            Err(node.error(format!("is longer than the limit of {} KiB", REGEX_BYTES >> 10)))
        }
        pattern => LineRegex::new(pattern).map_err(|error| node.error(error)),
    }
}
