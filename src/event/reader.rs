//! Reads the wanted fields of each event in a batch, whatever its format.

use std::ops::Range;

use super::batch::without_cr;
use super::captures::CaptureReader;
use super::fields::{ROOT, Slot};
use super::json::{self, JsonReader};
use super::logfmt::LogfmtReader;
use super::{Batch, Field, FieldSet, Format, Value, combined, syslog};

/// Holds what is worth keeping between batches. Use it with one [`FieldSet`] only.
#[derive(Default)]
pub struct Reader {
    json: JsonReader,
    logfmt: Option<LogfmtReader>,
    captures: Vec<CaptureReader>,
}

/// The reader of one format, ready for one batch.
enum LineReader<'r> {
    Json(&'r mut JsonReader),
    Logfmt(&'r LogfmtReader),
    /// With the places, among the format's names, of the fields that are needed.
    Syslog(Vec<(usize, Slot)>),
    Combined(Vec<(usize, Slot)>),
    Captures(&'r mut CaptureReader),
    Text,
}

impl Reader {
    fn prepare(&mut self, fields: &FieldSet, batch: &Batch) -> LineReader<'_> {
        let places =
            |names: &[&str]| fields.slots_by_name(|name| names.iter().position(|&known| known == name));
        match batch.format().of_first_line() {
            _ if fields.is_empty() => LineReader::Text,
            Format::Json => {
                self.json.prepare(batch.bytes());
                LineReader::Json(&mut self.json)
            }
            Format::Logfmt => {
                let reader = self.logfmt.get_or_insert_with(|| LogfmtReader::new(fields));
                reader.prepare(batch.bytes());
                LineReader::Logfmt(reader)
            }
            Format::Syslog => LineReader::Syslog(places(&syslog::NAMES)),
            Format::Combined => LineReader::Combined(places(&combined::NAMES)),
            Format::Regex(regex) => {
                let index =
                    self.captures.iter().position(|reader| reader.is_for(regex)).unwrap_or_else(|| {
                        self.captures.push(CaptureReader::new(regex, fields));
                        self.captures.len() - 1
                    });
                LineReader::Captures(&mut self.captures[index])
            }
            Format::Text | Format::Multiline(_) => LineReader::Text,
        }
    }

    /// Calls `visit` with each event of the batch and its index.
    #[inline]
    pub fn read<'a>(
        &mut self,
        fields: &'a FieldSet,
        batch: &'a Batch,
        mut visit: impl FnMut(usize, &Event<'a>),
    ) {
        let mut event = Event { fields, values: vec![None; fields.nodes.len()], whole_line: None };
        let message_key = fields.child(ROOT, b"message");
        let is_multiline = matches!(batch.format(), Format::Multiline(_));
        let mut reader = self.prepare(fields, batch);
        for index in 0..batch.len() {
            let line = if is_multiline { first_line(batch, index) } else { batch.span(index) };
            event.values.fill(None);
            let is_whole = match &mut reader {
                LineReader::Json(json) => json.read(fields, batch.bytes(), line.clone(), &mut event.values),
                other => other.read(batch.bytes(), line.clone(), &mut event.values),
            };
            event.whole_line = None;
            if !is_whole && event.message().is_none() {
                event.whole_line = Some(Value::Text(&batch.bytes()[line]));
                if let Some(slot) = message_key {
                    event.values[slot] = event.values[slot].or(event.whole_line);
                }
            }
            visit(index, &event);
        }
    }
}

impl LineReader<'_> {
    /// False means that the whole line is the message, unless a field is. Kept out of JSON's loop.
    #[inline(never)]
    fn read<'a>(&mut self, block: &'a [u8], line: Range<usize>, values: &mut [Option<Value<'a>>]) -> bool {
        let mut keep = |wanted: &[(usize, Slot)], found: &[Option<Value<'a>>]| {
            wanted.iter().for_each(|&(place, slot)| values[slot] = found[place]);
        };
        match self {
            Self::Logfmt(reader) => return reader.read(block, line, values),
            Self::Syslog(wanted) => {
                return syslog::read(&block[line]).map(|found| keep(wanted, &found)).is_some();
            }
            Self::Combined(wanted) => {
                combined::read(&block[line]).iter().for_each(|found| keep(wanted, found))
            }
            Self::Captures(reader) => reader.read(&block[line], values),
            Self::Json(_) | Self::Text => {}
        }
        false
    }
}

fn first_line(batch: &Batch, index: usize) -> Range<usize> {
    let (start, event) = (batch.span_with_ending(index).start, batch.line(index));
    start..start + without_cr(&event[..memchr::memchr(b'\n', event).unwrap_or_default()]).len()
}

/// The fields of one line.
pub struct Event<'a> {
    fields: &'a FieldSet,
    values: Vec<Option<Value<'a>>>,
    /// The message of a plain-text line, or of a damaged one that shows no other.
    whole_line: Option<Value<'a>>,
}

impl<'a> Event<'a> {
    /// Tests each value at the field. There are several only if the path leads through an array.
    #[inline]
    pub fn any(&self, field: Field, mut test: impl FnMut(Value<'a>) -> bool) -> bool {
        match self.values[field.slot] {
            Some(value) => test(value),
            None => self.any_elsewhere(field, &mut test),
        }
    }

    #[inline]
    pub fn first(&self, field: Field) -> Option<Value<'a>> {
        let mut first = None;
        self.any(field, |value| {
            first = Some(value);
            true
        });
        first
    }

    /// The value at the field, unless its path leads through an array.
    pub fn outside_arrays(&self, field: Field) -> Option<Value<'a>> {
        self.values[field.slot]
    }

    /// The first message field that the event has.
    #[inline]
    pub fn message(&self) -> Option<Value<'a>> {
        self.whole_line.or_else(|| self.fields.message.iter().find_map(|&field| self.first(field)))
    }

    fn any_elsewhere(&self, field: Field, test: &mut dyn FnMut(Value<'a>) -> bool) -> bool {
        match field.fallback {
            Some(slot) if !self.any_in_array(field.slot, &mut |_| true) => {
                self.any(Field { slot, fallback: None }, test)
            }
            _ => self.any_in_array(field.slot, test),
        }
    }

    /// Readers stop at an array, so that a slot holds one value. The rest of the path is walked here.
    fn any_in_array(&self, slot: Slot, test: &mut dyn FnMut(Value<'a>) -> bool) -> bool {
        let node = &self.fields.nodes[slot];
        node.ancestors.iter().enumerate().any(|(depth, &ancestor)| match self.values[ancestor] {
            Some(Value::Array(raw)) => json::any_in_array(raw, &node.keys[depth + 1..], test),
            _ => false,
        })
    }
}
