//! The format whose fields are the named captures of a regular expression.

use std::ops::Range;

use regex::bytes::{CaptureLocations, Regex};

use crate::event::fields::Slot;
use crate::event::format::LineParser;
use crate::event::line_regex::searchable;
use crate::event::{Format, LineRegex, Value};

pub fn format(LineRegex(regex): LineRegex) -> Format {
    let names: Vec<_> = regex.capture_names().flatten().collect();
    let description = format!("text, with {} from `{regex}`", names.join(", "));
    let source = regex.as_str().to_owned();
    Format::new(&description, move |fields| CaptureParser {
        regex: Regex::clone(&regex),
        locations: regex.capture_locations(),
        wanted: fields.slots_by_name(|name| regex.capture_names().position(|known| known == Some(name))),
    })
    .with_regex(&source)
}

struct CaptureParser {
    /// A copy for this thread, so that threads do not contend for the regex's scratch space.
    regex: Regex,
    locations: CaptureLocations,
    /// The numbers of the captures that the pipeline needs.
    wanted: Vec<(usize, Slot)>,
}

impl LineParser for CaptureParser {
    fn parse<'a>(&mut self, block: &'a [u8], line: Range<usize>, values: &mut [Option<Value<'a>>]) -> bool {
        let line = &block[line];
        if !self.wanted.is_empty()
            && self.regex.captures_read(&mut self.locations, &searchable(line)).is_some()
        {
            for &(capture, slot) in &self.wanted {
                values[slot] = self.locations.get(capture).map(|(start, end)| Value::Text(&line[start..end]));
            }
        }
        false
    }
}
