//! Reads the keys that say how a source's events are written.

use super::{Node, Result};
use crate::event::{Format, LineRegex, Multiline};
use crate::fixed_limits::REGEX_BYTES;

pub const KEYS: &[&str] = &["format", "regex", "multiline_start"];

const FORMATS: &[(&str, Format)] = &[
    ("json", Format::Json),
    ("logfmt", Format::Logfmt),
    ("syslog", Format::Syslog),
    ("combined", Format::Combined),
    ("text", Format::Text),
];

pub fn format(source: &Node) -> Result<Format> {
    let named = source.optional("format", |node| node.choice(FORMATS))?;
    let first_line = match (source.optional("regex", captures)?, named) {
        (None, named) => named.unwrap_or_default(),
        (Some(regex), None | Some(Format::Text)) => Format::Regex(regex),
        (Some(_), Some(named)) => {
            let problem = format!("a regex and the format {named} each say what the fields are; keep one");
            return Err(source.error_at("regex", problem));
        }
    };
    Ok(match source.optional("multiline_start", regex)? {
        Some(start) => Format::Multiline(Multiline { start, first_line }.into()),
        None => first_line,
    })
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
