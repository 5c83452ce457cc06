//! The processors of a running worker: the file's, as the API has changed them.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::history::Journal;
use super::overrides::{EmergencyOverrides, Places, Records};
use super::patches::{Patch, Patches};
use super::request::{Author, ChangeError, split_ttl};
use crate::config::{
    Error, Node, PROCESSOR_GROUP_KEY, Pipeline, ProcessorConfig, ProcessorContext, ProcessorEntry,
    read_processors, throttle,
};

const EMERGENCY_KEY: &str = "emergency_overrides";

/// A failed change may leave this half updated, so apply changes to a copy.
///
/// Every `now` is on the monotonic clock.
#[derive(Clone)]
pub struct LiveProcessors {
    context: ProcessorContext,
    file: Vec<ProcessorConfig>,
    patches: Patches,
    /// `file`, with `patches` over it.
    processors: Vec<ProcessorConfig>,
    pub overrides: EmergencyOverrides,
}

impl LiveProcessors {
    /// The overrides are in force from the first call of [`refresh`](Self::refresh).
    pub fn new(pipeline: &Pipeline, records: Records, places: Places) -> Self {
        Self {
            context: ProcessorContext::of(pipeline),
            file: pipeline.processors.clone(),
            patches: Patches::default(),
            processors: pipeline.processors.clone(),
            overrides: EmergencyOverrides::new(records, places),
        }
    }

    /// The syntax that an override's query is read in.
    pub fn syntax(&self) -> crate::query::Syntax {
        self.context.syntax
    }

    /// What the engine runs: each throttle with its emergency overrides before its own.
    pub fn in_force(&self) -> Vec<ProcessorConfig> {
        let mut processors = self.processors.clone();
        for processor in &mut processors {
            let overrides: Vec<_> =
                self.overrides.of(&processor.id).map(|each| each.settings.clone()).collect();
            if let Some(throttle) = processor.throttle_mut() {
                throttle.overrides.splice(..0, overrides);
            }
        }
        processors
    }

    pub fn show_all(&self, now: Duration) -> Vec<Value> {
        self.processors.iter().map(|processor| self.tree(processor, now)).collect()
    }

    pub fn show(&self, id: &str, now: Duration) -> Result<Value, ChangeError> {
        Ok(self.tree(self.processor(id)?, now))
    }

    /// Each processor's settings by its id, without the emergency overrides.
    pub fn settings(&self) -> Value {
        self.processors.iter().map(|processor| (processor.id.clone(), settings(processor))).collect()
    }

    pub fn put_override(
        &mut self,
        id: &str,
        name: &str,
        body: &Value,
        author: Author,
        now: Duration,
    ) -> Result<(), ChangeError> {
        let processor = self.processor(id)?.clone();
        self.overrides.put(&processor, name, body, self.context.syntax, author, now)
    }

    /// It works without the processor too, since a stored override can outlive that.
    pub fn delete_override(
        &mut self,
        id: &str,
        name: &str,
        author: Author,
        now: Duration,
    ) -> Result<(), ChangeError> {
        self.overrides
            .delete(id, name, author, now)
            .map_err(|error| self.processor(id).err().unwrap_or(error))
    }

    /// Puts in force the overrides that the records and the time call for.
    pub fn refresh(&mut self, now: Duration, journal: &mut Journal) {
        self.overrides.refresh(&self.processors, now, journal);
    }

    pub fn patch(
        &mut self,
        id: &str,
        body: &Value,
        author: Author,
        now: Duration,
        journal: &mut Journal,
    ) -> Result<(), ChangeError> {
        let old = settings(self.processor(id)?);
        let (mut keys, ttl) = split_ttl(body)?;
        remove_read_only_keys(&mut keys, &self.show(id, now)?)?;
        let patch = Patch { processor: Some(id.into()), keys, end: ttl.map(|ttl| now + ttl), author };
        self.patches.add(patch.clone());
        self.processors = self.patched_at(Duration::ZERO)?;
        for end in self.patches.ends() {
            let problem =
                |error| format!("this would be invalid once an earlier ttl or its own ends: {error}");
            self.patched_at(end).map_err(|error| ChangeError::Invalid(problem(error)))?;
        }
        self.overrides.check(self.processor(id)?)?;
        journal.entries.push(patch.made(ttl, &old, &settings(self.processor(id)?)));
        Ok(())
    }

    /// Takes the file's processors. Returns the PATCHes that this undoes, in words.
    pub fn reload(
        &mut self,
        file: &Pipeline,
        now: Duration,
        journal: &mut Journal,
    ) -> Result<Vec<String>, Error> {
        let (old, patches) = (self.settings(), std::mem::take(&mut self.patches));
        self.context.syntax = file.syntax;
        self.file.clone_from(&file.processors);
        // Validates the processors again, since the file's sinks and clock may differ from the running ones.
        self.processors = self.patched_at(now)?;
        self.overrides.end_unfit(&self.processors, now, journal);
        let (new, ids) = (self.settings(), old.as_object().into_iter().flat_map(Map::keys));
        Ok(ids.filter_map(|id| patches.undone(Some(id), &old[id], &new[id])).collect())
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        self.patches.ends().chain(self.overrides.next_expiry()).min()
    }

    pub fn expire_patches(&mut self, now: Duration, journal: &mut Journal) -> Result<(), ChangeError> {
        let (old, ended) = (self.settings(), self.patches.take_ended(now));
        if !ended.is_empty() {
            self.processors = self.patched_at(now)?;
        }
        let new = self.settings();
        for patch in ended {
            let id = patch.processor.as_deref().unwrap_or_default();
            journal.entries.push(patch.ended(&old[id], &new[id]));
        }
        Ok(())
    }

    /// Makes the PATCHes whose time is up hold until the next reload.
    pub fn keep_expired_patches(&mut self, now: Duration) {
        self.patches.keep_ended(now);
    }

    /// The file's processors, each in its processor group, with the PATCHes that still hold at `time`.
    fn patched_at(&self, time: Duration) -> Result<Vec<ProcessorConfig>, Error> {
        let patched = |processor: &ProcessorConfig| {
            let mut tree = processor.written.clone();
            // The id may have been generated.
            tree.insert("id".into(), json!(processor.id));
            self.patches.apply(Some(&processor.id), &mut tree, time);
            Value::Object(tree)
        };
        let trees: Vec<_> = self.file.iter().map(patched).collect();
        let entries = trees.iter().zip(&self.file).map(|(tree, processor)| ProcessorEntry {
            node: Node::root(tree),
            group: processor.processor_group.clone(),
        });
        let mut read = read_processors(&entries.collect::<Vec<_>>(), self.context)?;
        // No key holds this, since it comes from a flag.
        read.iter_mut().zip(&self.file).for_each(|(new, old)| new.marks = old.marks);
        Ok(read)
    }

    fn tree(&self, processor: &ProcessorConfig, now: Duration) -> Value {
        let mut tree = settings(processor);
        if processor.throttle().is_some() {
            tree[EMERGENCY_KEY] = self.overrides.show(&processor.id, now);
        }
        tree
    }

    fn processor(&self, id: &str) -> Result<&ProcessorConfig, ChangeError> {
        self.processors
            .iter()
            .find(|processor| processor.id == id)
            .ok_or_else(|| ChangeError::no_processor(id))
    }
}

fn settings(processor: &ProcessorConfig) -> Value {
    let mut tree = processor.to_tree();
    if let Some(group) = &processor.processor_group {
        tree[PROCESSOR_GROUP_KEY] = group.to_tree();
    }
    tree
}

/// Lets a client send back what it was `shown`, but change none of the keys that a PATCH cannot set.
fn remove_read_only_keys(keys: &mut Map<String, Value>, shown: &Value) -> Result<(), Error> {
    let root = Node::root(shown);
    for key in ["id", "type", PROCESSOR_GROUP_KEY] {
        if keys.shift_remove(key).is_some_and(|value| value != shown[key]) {
            return Err(root.error_at(key, "this cannot change here; edit the file and reload"));
        }
    }
    if keys.shift_remove(EMERGENCY_KEY).is_some_and(|value| !is_among(&value, &shown[EMERGENCY_KEY])) {
        return Err(
            root.error_at(EMERGENCY_KEY, "leave this key out, and use PUT or DELETE on …/overrides/{name}")
        );
    }
    // Only the answer to a PUT or a DELETE has these.
    keys.retain(|key, _| key != "warning" && key != "fleet_pending");
    Ok(())
}

/// Compares only the overrides' settings, since the rest of what is shown changes with time.
fn is_among(some: &Value, all: &Value) -> bool {
    let is_same =
        |one: &Value, other: &Value| throttle::OVERRIDE_KEYS.iter().all(|key| one[key] == other[key]);
    let lists = some.as_array().zip(all.as_array());
    lists.is_some_and(|(some, all)| some.iter().all(|one| all.iter().any(|other| is_same(one, other))))
}
