//! The processors of a running worker: the file's, as the API has changed them.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::emergency::EmergencyOverride;
use crate::config::Node;
use crate::config::{
    Error, PROCESSOR_GROUP_KEY, Pipeline, ProcessorConfig, ProcessorContext, ProcessorEntry, read_processors,
    shorten,
};
use crate::fixed_limits::EMERGENCY_OVERRIDES;

const EMERGENCY_KEY: &str = "emergency_overrides";
/// Pairs of spellings of one setting, so that either replaces the other.
const SYNONYMS: [[&str; 2]; 2] = [["overflow_action", "drop_events"], ["percentage", "rate"]];

/// A failed change may leave this half updated, so apply changes to a copy.
#[derive(Clone)]
pub struct LiveProcessors {
    context: ProcessorContext,
    processors: Vec<ProcessorConfig>,
    /// In the order in which they are tried: the newest first.
    emergencies: Vec<EmergencyOverride>,
}

pub enum Change {
    /// Sets these keys. Null removes one.
    Patch(Value),
    PutOverride {
        name: String,
        body: Value,
    },
    DeleteOverride {
        name: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("the worker is shutting down")]
    ShuttingDown,
}

impl From<Error> for ChangeError {
    fn from(error: Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl ChangeError {
    pub fn no_processor(id: &str) -> Self {
        Self::NotFound(format!("there is no processor `{}`; /v1/processors lists them", shorten(id)))
    }
}

impl LiveProcessors {
    pub fn new(pipeline: &Pipeline) -> Self {
        let processors = pipeline.processors.clone();
        Self { context: ProcessorContext::of(pipeline), processors, emergencies: Vec::new() }
    }

    /// What the engine runs: each throttle with its emergency overrides before its own.
    pub fn in_force(&self) -> Vec<ProcessorConfig> {
        let mut processors = self.processors.clone();
        for processor in &mut processors {
            let overrides: Vec<_> =
                self.emergencies_of(&processor.id).map(|each| each.settings.clone()).collect();
            if let Some(throttle) = processor.throttle_mut() {
                throttle.overrides.splice(..0, overrides);
            }
        }
        processors
    }

    pub fn show_all(&self) -> Vec<Value> {
        self.processors.iter().map(|processor| self.tree(processor)).collect()
    }

    pub fn show(&self, id: &str) -> Result<Value, ChangeError> {
        Ok(self.tree(&self.processors[self.place_of(id)?]))
    }

    /// `now` is on the monotonic clock, from any origin.
    pub fn change(
        &mut self,
        id: &str,
        change: Change,
        now: Duration,
        wall: Timestamp,
    ) -> Result<(), ChangeError> {
        let place = self.place_of(id)?;
        match change {
            Change::Patch(keys) => self.patch(place, &keys)?,
            Change::PutOverride { name, body } => {
                let emergency = EmergencyOverride::new(
                    &self.processors[place],
                    &name,
                    &body,
                    self.context.syntax,
                    now,
                    wall,
                )?;
                self.remove_emergency(id, &name);
                self.emergencies.insert(0, emergency);
                if self.emergencies_of(id).count() > EMERGENCY_OVERRIDES {
                    let problem =
                        format!("the limit is {EMERGENCY_OVERRIDES} emergency overrides; delete one");
                    return Err(ChangeError::Invalid(problem));
                }
            }
            Change::DeleteOverride { name } => {
                let missing = || format!("`{id}` has no emergency override `{}`", shorten(&name));
                self.remove_emergency(id, &name).ok_or_else(|| ChangeError::NotFound(missing()))?;
            }
        }
        Ok(())
    }

    /// Takes the file's processors. Returns a message for each emergency override that this ends.
    pub fn reload(&mut self, file: &Pipeline) -> Result<Vec<String>, Error> {
        self.context.syntax = file.syntax;
        // Validates the processors again, since the file's sinks and clock may differ from the running ones.
        self.processors = self.read(&file.processors, file.processors.iter().map(written))?;
        let mut ended = Vec::new();
        self.emergencies.retain_mut(|emergency| {
            let outcome = match self.processors.iter().find(|each| each.id == emergency.processor) {
                Some(processor) => emergency.reread(processor).map_err(|error| error.to_string()),
                None => Err("its processor is gone".into()),
            };
            outcome.map_err(|cause| ended.push(format!("{emergency} has ended: {cause}"))).is_ok()
        });
        Ok(ended)
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        self.emergencies.iter().filter_map(EmergencyOverride::end).min()
    }

    /// Ends the emergency overrides whose time is up, and returns a message for each.
    pub fn expire(&mut self, now: Duration) -> Vec<String> {
        let expired = self.emergencies.extract_if(.., |each| each.end().is_some_and(|end| end <= now));
        expired.map(|emergency| format!("{emergency} has reached its ttl")).collect()
    }

    fn patch(&mut self, place: usize, keys: &Value) -> Result<(), ChangeError> {
        let (node, current) = (Node::root(keys), self.tree(&self.processors[place]));
        let mut trees: Vec<_> = self.processors.iter().map(written).collect();
        let tree = &mut trees[place];
        let keys = node.entries()?;
        for pair in SYNONYMS.iter().filter(|pair| pair.iter().any(|&key| keys.contains_key(key))) {
            tree.retain(|key, _| !pair.contains(&key.as_str()));
        }
        for (key, value) in keys {
            match key.as_str() {
                "id" | "type" | PROCESSOR_GROUP_KEY if *value != current[key] => {
                    return Err(node
                        .error_at(key, "this cannot change here; edit the file and reload")
                        .into());
                }
                EMERGENCY_KEY if !is_among(value, &current[key]) => {
                    let problem = "leave this key out, and use PUT or DELETE on …/overrides/{name}";
                    return Err(node.error_at(key, problem).into());
                }
                EMERGENCY_KEY | PROCESSOR_GROUP_KEY => {}
                // Null stays, so that a misspelt key is still found. The reader takes it as left out.
                _ => _ = tree.insert(key.clone(), value.clone()),
            }
        }
        self.processors = self.read(&self.processors, trees)?;
        let processor = &self.processors[place];
        for emergency in self.emergencies.iter_mut().filter(|each| each.processor == processor.id) {
            let outcome = emergency.reread(processor);
            outcome
                .map_err(|error| ChangeError::Invalid(format!("this would break {emergency}: {error}")))?;
        }
        Ok(())
    }

    /// Reads a tree for each of `processors`, which stays in its processor group.
    fn read(
        &self,
        processors: &[ProcessorConfig],
        trees: impl IntoIterator<Item = Map<String, Value>>,
    ) -> Result<Vec<ProcessorConfig>, Error> {
        let trees: Vec<_> = trees.into_iter().map(Value::Object).collect();
        let entries = trees.iter().zip(processors).map(|(tree, processor)| ProcessorEntry {
            node: Node::root(tree),
            group: processor.processor_group.clone(),
        });
        let mut read = read_processors(&entries.collect::<Vec<_>>(), self.context)?;
        // No key holds this, since it comes from a flag.
        read.iter_mut().zip(processors).for_each(|(new, old)| new.marks = old.marks);
        Ok(read)
    }

    fn tree(&self, processor: &ProcessorConfig) -> Value {
        let mut tree = processor.to_tree();
        if let Some(group) = &processor.processor_group {
            tree[PROCESSOR_GROUP_KEY] = group.to_tree();
        }
        if processor.throttle().is_some() {
            tree[EMERGENCY_KEY] = self.emergencies_of(&processor.id).map(EmergencyOverride::tree).collect();
        }
        tree
    }

    fn place_of(&self, id: &str) -> Result<usize, ChangeError> {
        self.processors
            .iter()
            .position(|processor| processor.id == id)
            .ok_or_else(|| ChangeError::no_processor(id))
    }

    fn emergencies_of(&self, id: &str) -> impl Iterator<Item = &EmergencyOverride> {
        self.emergencies.iter().filter(move |emergency| emergency.processor == id)
    }

    fn remove_emergency(&mut self, id: &str, name: &str) -> Option<EmergencyOverride> {
        let place = self.emergencies.iter().position(|each| each.processor == id && each.name == name)?;
        Some(self.emergencies.remove(place))
    }
}

/// The processor's keys as written, plus its id, which may have been generated.
fn written(processor: &ProcessorConfig) -> Map<String, Value> {
    let mut tree = processor.written.clone();
    tree.insert("id".into(), json!(processor.id));
    tree
}

fn is_among(some: &Value, all: &Value) -> bool {
    some.as_array().zip(all.as_array()).is_some_and(|(some, all)| some.iter().all(|one| all.contains(one)))
}
