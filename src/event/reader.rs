//! Reads the wanted fields of each event in a batch, whatever its format.

use super::fields::{ROOT, Slot};
use super::json::{self, JsonReader};
use super::{Batch, Field, FieldSet, Value};

/// How a line's fields are written.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Json,
    Text,
}

/// Holds what is worth keeping between batches. Use it with one [`FieldSet`] only.
#[derive(Default)]
pub struct Reader {
    json: JsonReader,
}

impl Reader {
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
        let format = if fields.is_empty() { &Format::Text } else { batch.format() };
        if *format == Format::Json {
            self.json.prepare(batch.bytes());
        }
        for index in 0..batch.len() {
            let line = batch.span(index);
            event.values.fill(None);
            let is_whole = match format {
                Format::Json => self.json.read(fields, batch.bytes(), line.clone(), &mut event.values),
                Format::Text => false,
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
