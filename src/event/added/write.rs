//! Writes added fields into events of any layout.

use std::convert::Infallible;

use super::field::{AddedField, AddedFields};
use super::{annotation, container, json};
use crate::event::batch::{without_cr, without_leading_nuls};
use crate::event::container::Runtime;
use crate::event::{Batch, BatchBuilder, Format, Layout};

/// Which events of a layout have room for a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    /// All that are well formed.
    All,
    /// Only those that this describes.
    Only(&'static str),
    None,
}

impl Layout {
    pub fn added_field_support(&self) -> Support {
        match &self.format {
            _ if self.envelope => Support::All,
            Format::Json | Format::Records(_) | Format::Container(Runtime::Docker) => Support::All,
            Format::Container(Runtime::Cri) => Support::Only("JSON messages of one fragment"),
            Format::Text => Support::None,
            Format::Other(factory) => factory.editor.map_or(Support::None, |editor| editor.support()),
        }
    }
}

impl Batch {
    pub fn can_add(&self, index: usize, field: &AddedField) -> bool {
        self.layout().envelope || self.set(self.record(index), field).is_some()
    }

    /// A copy of these events with their fields written in, unless none has any. It takes over their acks. A
    /// field that an event [has no room for](Self::can_add) is left out, unless it is an annotation.
    pub fn with_fields(&self, events: &[u32], added: &AddedFields) -> Option<Self> {
        let fields = |&index: &u32| added.of(index as usize);
        if added.is_empty() || events.iter().map(fields).all(<[_]>::is_empty) {
            return None;
        }
        let envelopes = self.layout().envelope.then(|| self.to_lines(events)).flatten();
        let (source, mut builder) = (envelopes.as_ref().unwrap_or(self), BatchBuilder::default());
        let records = events
            .iter()
            .enumerate()
            .map(|(place, &index)| source.record(if envelopes.is_some() { place } else { index as usize }));
        builder.make_room(records.clone().map(|record| record.len() + 1).sum());
        for (record, fields) in records.zip(events.iter().map(fields)) {
            let set = |new: Option<Vec<u8>>, field: &AddedField| {
                let (event, format) = (new.as_deref().unwrap_or(record), &source.layout().format);
                let make_room =
                    || field.is_annotation().then(|| annotation::make_room(format, event, field))?;
                source.set(event, field).or_else(make_room).or(new)
            };
            let new = fields.iter().fold(None, set);
            let Ok(()) = builder.push_with::<_, Infallible>(|out| {
                out.extend_from_slice(new.as_deref().unwrap_or(record));
                Ok(())
            });
        }
        let mut copy = builder.finish(source.layout().clone());
        copy.payload = self.payload.as_ref().map(|payload| payload.subset_with_fields(events, added));
        Some(copy.with_acker(self.subset_acker(events)))
    }

    /// The same, for events that all have an annotation. Plain text has then become JSON.
    pub fn with_annotations(&self, events: &[u32], added: &AddedFields) -> Option<Self> {
        let copy = self.with_fields(events, added)?;
        let is_text = copy.layout().format == Format::Text;
        let as_json =
            is_text.then(|| Layout { format: Format::Json, unwrap: None, ..Layout::clone(copy.layout()) });
        Some(match as_json {
            Some(layout) => copy.with_layout(layout),
            None => copy,
        })
    }

    /// The text of a field that was added where queries do not look.
    pub fn hidden_field(&self, index: usize, keys: &[String]) -> Option<&[u8]> {
        match &self.layout().format {
            Format::Container(Runtime::Docker) => json::get(first_line(self.record(index)), keys),
            Format::Other(factory) => factory.editor?.hidden_field(first_line(self.record(index)), keys),
            _ => None,
        }
    }

    fn set(&self, event: &[u8], field: &AddedField) -> Option<Vec<u8>> {
        let line = first_line(event);
        let new = match &self.layout().format {
            Format::Records(codec) => return codec.set_field(event, field),
            Format::Json => json::set(line, field),
            Format::Text => None,
            Format::Container(runtime) => container::set(*runtime, line, field),
            Format::Other(factory) => factory.editor?.set(line, field),
        };
        Some(json::replace(event, line, &new?))
    }
}

/// The one with the event's fields.
fn first_line(event: &[u8]) -> &[u8] {
    without_cr(without_leading_nuls(&event[..memchr::memchr(b'\n', event).unwrap_or(event.len())]))
}
