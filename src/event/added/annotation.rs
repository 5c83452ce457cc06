//! The `logweir` object, which says why an event is excess. Every event must take it, whatever its format.

use serde_json::Value as Json;

use super::field::AddedField;
use super::json;
use crate::event::batch::without_cr;
use crate::event::container::{Runtime, join_text};
use crate::event::formats::logfmt;
use crate::event::{Batch, Format, Value};

const KEY: &str = "logweir";

impl AddedField {
    /// The `logweir` field with these members, for one event. If the event has such a field already, its
    /// value is kept as `previous`.
    pub fn annotation(mut members: Json, batch: &Batch, event: usize) -> Self {
        if let Some(previous) = own_value(batch, event) {
            members["previous"] = previous;
        }
        Self { keys: [KEY.into()].into(), value: members }
    }

    pub fn is_annotation(&self) -> bool {
        *self.keys == [KEY] && self.value.is_object()
    }
}

fn own_value(batch: &Batch, event: usize) -> Option<Json> {
    let record = batch.line(event);
    // A key can be spelt with escapes.
    memchr::memmem::find(record, KEY.as_bytes()).or_else(|| memchr::memmem::find(record, br"\u00"))?;
    let read = |text: &[u8]| {
        let value = json::get(text.split(|&byte| byte == b'\n').next()?, &[KEY.into()])?;
        Some(serde_json::from_slice(value).unwrap_or_else(|_| String::from_utf8_lossy(value).into()))
    };
    match batch.layout().format {
        _ if batch.layout().envelope => None,
        Format::Records(_) => read(batch.to_lines(&[event as u32])?.record(0)),
        Format::Container(runtime) => read(record).or_else(|| {
            let mut text = Vec::new();
            join_text(runtime, record, &mut text, Value::append_with_colours)?;
            read(&text)
        }),
        Format::Text | Format::Json | Format::Other(_) => read(record),
    }
}

/// For an event that has no room for a field: a copy that has the annotation, and still fits its format.
pub fn make_room(format: &Format, event: &[u8], field: &AddedField) -> Option<Vec<u8>> {
    let text = without_cr(event);
    let new = match format {
        Format::Records(_) => return None,
        Format::Container(Runtime::Cri) => {
            in_one_fragment(event, field).or_else(|| as_object(text, field))?
        }
        Format::Json | Format::Text | Format::Container(Runtime::Docker) => as_object(text, field)?,
        Format::Other(_) => {
            let first = text.split(|&byte| byte == b'\n').next().map(without_cr)?;
            json::replace(text, first, &logfmt::with_pairs(first, field))
        }
    };
    Some(json::replace(event, text, &new))
}

/// The text with the field if it is a JSON object, and otherwise an object with it as the message.
fn as_object(text: &[u8], field: &AddedField) -> Option<Vec<u8>> {
    let set = (!text.contains(&b'\n')).then(|| json::set(text, field)).flatten();
    set.or_else(|| json::set(&[br#"{"message":"#, &*json::quoted(text), b"}"].concat(), field))
}

fn in_one_fragment(event: &[u8], field: &AddedField) -> Option<Vec<u8>> {
    let (lines, mut text) = ([event, b"\n"].concat(), Vec::new());
    let (first, _) = join_text(Runtime::Cri, &lines, &mut text, Value::append_with_colours)?;
    Some([first.timestamp, first.stream.name().as_bytes(), b"F", &as_object(&text, field)?].join(&b' '))
}
