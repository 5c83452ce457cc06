//! Notices the fields that a pipeline names and no event has, since a typo makes a limit look harmless.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::config::{Pipeline, ProcessorConfig};
use crate::event::{Batch, Field, FieldSet, Path, Reader, Value};
use crate::query::Query;

pub struct UnseenFields {
    fields: FieldSet,
    named: Vec<NamedField>,
}

struct NamedField {
    /// `None` stands for the message.
    field: Option<Field>,
    is_seen: AtomicBool,
    warning: String,
}

impl UnseenFields {
    pub fn new(pipeline: &Pipeline) -> Self {
        let mut fields = FieldSet::new(&pipeline.event_fields.message_fields);
        let mut named = Vec::new();
        let mut add = |field, warning| named.push(NamedField { field, is_seen: false.into(), warning });
        for processor @ ProcessorConfig { id, group_by, .. } in
            pipeline.processors.iter().filter(|it| it.enabled)
        {
            for (verb, paths) in [("matches on", &queried_paths(processor)), ("groups by", group_by)] {
                for path in paths {
                    let advice = "Check the field's spelling and the format";
                    add(Some(fields.add(path)), format!("{id} {verb} {path}, which no event has. {advice}"));
                }
            }
            if processor.groups_by_pattern() {
                fields.add_message();
                let advice = "Name its field with --message-field (message_field)";
                let problem = format!("{id} groups by the message's pattern, but no event has a message");
                add(None, format!("{problem}. {advice}"));
            }
        }
        Self { fields, named }
    }

    /// Costs nothing once every field has turned up.
    pub fn observe(&self, batch: &Batch, reader: &mut Reader) {
        let mut unseen: Vec<_> = self.named.iter().filter(|it| !it.is_seen.load(Relaxed)).collect();
        if unseen.is_empty() {
            return;
        }
        reader.read(&self.fields, batch, |_, event| {
            unseen.retain(|named| {
                let is_there = match named.field {
                    Some(field) => event.any(field, |value| value != Value::Null),
                    None => event.message().is_some(),
                };
                if is_there {
                    named.is_seen.store(true, Relaxed);
                }
                !is_there
            });
        });
    }

    pub fn warnings(self) -> Vec<String> {
        self.named.into_iter().filter(|it| !it.is_seen.load(Relaxed)).map(|it| it.warning).collect()
    }
}

fn queried_paths(processor: &ProcessorConfig) -> Vec<Path> {
    let mut seen = hashbrown::HashSet::new();
    processor.queries().iter().flat_map(Query::paths).filter(|path| seen.insert(path.clone())).collect()
}
