//! Reads the named captures of a regular expression.

use regex::bytes::{CaptureLocations, Regex};

use super::fields::Slot;
use super::format::searchable;
use super::{FieldSet, LineRegex, Value};

pub struct CaptureReader {
    /// A copy for this thread, so that none waits for another's scratch space.
    regex: Regex,
    locations: CaptureLocations,
    /// The numbers of the captures that the pipeline needs.
    wanted: Vec<(usize, Slot)>,
}

impl CaptureReader {
    pub fn new(LineRegex(regex): &LineRegex, fields: &FieldSet) -> Self {
        let names: Vec<_> = regex.capture_names().collect();
        let wanted = fields.slots_by_name(|name| names.iter().position(|&known| known == Some(name)));
        Self { regex: Regex::clone(regex), locations: regex.capture_locations(), wanted }
    }

    pub fn is_for(&self, LineRegex(regex): &LineRegex) -> bool {
        self.regex.as_str() == regex.as_str()
    }

    pub fn read<'a>(&mut self, line: &'a [u8], values: &mut [Option<Value<'a>>]) {
        if !self.wanted.is_empty()
            && self.regex.captures_read(&mut self.locations, &searchable(line)).is_some()
        {
            for &(capture, slot) in &self.wanted {
                values[slot] = self.locations.get(capture).map(|(start, end)| Value::Text(&line[start..end]));
            }
        }
    }
}
