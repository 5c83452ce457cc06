//! The last changes and reloads, for `/v1/history`.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::request::Author;
use crate::fixed_limits::{HISTORY_ENTRIES, HISTORY_VALUE_BYTES};

/// The newest entry is first.
#[derive(Default)]
pub struct History(VecDeque<Value>);

/// What a change has to tell. It is told only once the change is in force.
#[derive(Default)]
pub struct Journal {
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
}

pub struct Entry {
    pub action: Action,
    pub origin: Origin,
    pub processor: Option<String>,
    pub name: Option<String>,
    pub author: Author,
    pub old: Value,
    pub new: Value,
    /// As for stderr: with no capital and no full stop.
    pub message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    PutOverride,
    DeleteOverride,
    ExpireOverride,
    Patch,
    ExpirePatch,
    PatchLimits,
    Reload,
    ReloadRefused,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Api,
    Fleet,
    File,
    Ttl,
}

impl Entry {
    pub fn new(action: Action, origin: Origin, message: String) -> Self {
        let (author, old, new) = Default::default();
        Self { action, origin, processor: None, name: None, author, old, new, message }
    }

    /// Its line on stderr. A reload writes its own.
    pub fn log_line(&self) -> Option<String> {
        let new = if self.new.is_null() { String::new() } else { format!(": {:.500}", self.new.to_string()) };
        let reason =
            self.author.reason.as_ref().map(|reason| format!(" (reason: {reason})")).unwrap_or_default();
        (self.origin != Origin::File).then(|| format!("{}{new}{reason}", self.message))
    }
}

impl Journal {
    /// `old` and `new` are the settings before and after. `undone` names the PATCHes that no longer hold.
    pub fn reload(old: &Value, new: &Value, undone: &[String]) -> Self {
        let effect =
            if undone.is_empty() { String::new() } else { format!(", which undid {}", undone.join(" and ")) };
        let entry =
            Entry::new(Action::Reload, Origin::File, format!("the pipeline file was reloaded{effect}"));
        let (old, new) = nested_differences(old, new, 3);
        let warnings = undone.iter().map(|patch| format!("the reload has undone {patch}")).collect();
        Self { entries: vec![Entry { old, new, ..entry }], warnings }
    }

    pub fn refused_reload(cause: &str) -> Self {
        let entry =
            Entry::new(Action::ReloadRefused, Origin::File, format!("the reload was refused: {cause}"));
        Self { entries: vec![entry], warnings: Vec::new() }
    }
}

impl History {
    pub fn add(&mut self, entry: Entry, time: Timestamp) {
        let mut message = entry.message + ".";
        if let Some(first) = message.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        self.0.truncate(HISTORY_ENTRIES - 1);
        self.0.push_front(json!({
            "time": format!("{time:.3}"),
            "action": entry.action,
            "processor": entry.processor,
            "name": entry.name,
            "caller": entry.author.caller,
            "origin": entry.origin,
            "reason": entry.author.reason,
            "old": bounded(entry.old),
            "new": bounded(entry.new),
            "message": message,
        }));
    }

    pub fn show(&self) -> Value {
        json!({"history": self.0})
    }
}

fn bounded(value: Value) -> Value {
    match value.to_string().len() {
        ..=HISTORY_VALUE_BYTES => value,
        bytes => format!("({bytes} bytes, which is too long to keep)").into(),
    }
}

/// Like [`differences`], through this many levels of mappings.
fn nested_differences(old: &Value, new: &Value, levels: usize) -> (Value, Value) {
    if levels == 0 || !old.is_object() || !new.is_object() {
        return (old.clone(), new.clone());
    }
    let (mut old, mut new) = differences(old, new, |_| false);
    for (key, inner) in old.as_object_mut().into_iter().flatten() {
        (*inner, new[key]) = nested_differences(inner, &new[key], levels - 1);
    }
    (old, new)
}

/// Two mappings, cut down to the keys whose values differ and those that are `named`.
pub fn differences(old: &Value, new: &Value, named: impl Fn(&str) -> bool) -> (Value, Value) {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let keys: Vec<_> = keys.filter(|&key| old[key] != new[key] || named(key)).collect();
    let cut = |tree: &Value| keys.iter().map(|&key| (key.clone(), tree[key].clone())).collect();
    (cut(old), cut(new))
}
