//! A field to add, and which events of a batch get it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

/// It takes the place of a field with the same name.
#[derive(Clone, Debug, PartialEq)]
pub struct AddedField {
    /// The keys that lead to it, outermost first. There is at least one.
    pub keys: Arc<[String]>,
    pub value: Json,
}

impl AddedField {
    /// Its name in a format that does not nest.
    pub fn dotted_name(&self) -> String {
        self.keys.join(".")
    }

    /// The same field under one key with dots in it.
    pub fn flattened(&self) -> Self {
        Self { keys: [self.dotted_name()].into(), value: self.value.clone() }
    }

    /// An object with only this field, without the first `depth` keys.
    pub fn as_object(&self, depth: usize) -> Json {
        let nest = |value, key: &String| Json::Object([(key.clone(), value)].into_iter().collect());
        self.keys[depth..].iter().rev().fold(self.value.clone(), nest)
    }

    /// Dotted names with their text, for a format that does not nest. Nulls are left out.
    pub fn pairs(&self) -> Vec<(String, String)> {
        fn of(name: String, value: &Json) -> Vec<(String, String)> {
            match value {
                Json::Null => Vec::new(),
                Json::String(text) => vec![(name, text.clone())],
                Json::Object(members) => {
                    members.iter().flat_map(|(key, value)| of(format!("{name}.{key}"), value)).collect()
                }
                other => vec![(name, other.to_string())],
            }
        }
        of(self.dotted_name(), &self.value)
    }
}

/// By the index of their event in its batch.
#[derive(Clone, Default)]
pub struct AddedFields(BTreeMap<usize, Vec<AddedField>>);

impl AddedFields {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, event: usize) -> &[AddedField] {
        self.0.get(&event).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, event: usize, field: AddedField) {
        let fields = self.0.entry(event).or_insert_with(|| Vec::with_capacity(1));
        fields.retain(|earlier| earlier.keys != field.keys);
        fields.push(field);
    }

    pub fn extend(&mut self, event: usize, fields: impl IntoIterator<Item = AddedField>) {
        fields.into_iter().for_each(|field| self.add(event, field));
    }

    pub fn remove(&mut self, event: usize) -> Vec<AddedField> {
        self.0.remove(&event).unwrap_or_default()
    }

    /// Takes out those of the events before this one.
    pub fn take_before(&mut self, event: usize) -> Self {
        let later = self.0.split_off(&event);
        Self(std::mem::replace(&mut self.0, later))
    }
}
