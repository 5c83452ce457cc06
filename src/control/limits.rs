//! The adjustable limits of a running worker: the file's, as the API has changed them.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::history::Journal;
use super::patches::{Patch, Patches};
use super::request::{Author, split_ttl};
use crate::config::{
    ApiRateLimits, Error, FLOW_CONTROL_KEYS, FlowControl, Node, Pipeline, RATE_LIMIT_KEYS, adjusted,
};

pub struct LiveLimits {
    file: (FlowControl, ApiRateLimits),
    patches: Patches,
}

impl LiveLimits {
    pub fn new(pipeline: &Pipeline) -> Self {
        let requests = pipeline.api.as_ref().map(|api| api.rate_limits).unwrap_or_default();
        Self { file: (pipeline.flow_control, requests), patches: Patches::default() }
    }

    pub fn in_force(&self) -> (FlowControl, ApiRateLimits) {
        let mut keys = Map::new();
        self.patches.apply(None, &mut keys, Duration::ZERO);
        // Each key was checked when it was set, and none depends on another.
        adjusted(self.file.0, self.file.1, &Node::root(&keys.into())).unwrap_or(self.file)
    }

    pub fn tree(&self) -> Value {
        let (runs, requests) = self.in_force();
        let of_runs = [runs.launch_threshold, runs.runs_threshold, runs.backlog].map(|value| json!(value));
        let of_requests = [requests.reads_per_minute, requests.writes_per_minute].map(|value| json!(value));
        FLOW_CONTROL_KEYS
            .into_iter()
            .zip(of_runs)
            .chain(RATE_LIMIT_KEYS.into_iter().zip(of_requests))
            .collect()
    }

    pub fn patch(
        &mut self,
        body: &Value,
        author: Author,
        now: Duration,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        let (keys, ttl) = split_ttl(body)?;
        adjusted(self.file.0, self.file.1, &Node::root(&keys.clone().into()))?;
        let in_full = |key: String| {
            let full = RATE_LIMIT_KEYS.into_iter().find(|full| full.strip_prefix("api.") == Some(&key));
            full.map_or(key, String::from)
        };
        let keys = keys.into_iter().map(|(key, value)| (in_full(key), value)).collect();
        let (patch, old) =
            (Patch { processor: None, keys, end: ttl.map(|ttl| now + ttl), author }, self.tree());
        self.patches.add(patch.clone());
        journal.entries.push(patch.made(ttl, &old, &self.tree()));
        Ok(())
    }

    /// Takes the file's limits. Returns the PATCH that this undoes, in words.
    pub fn reload(&mut self, file: &Pipeline) -> Option<String> {
        let old = self.tree();
        self.file = (file.flow_control, file.api.as_ref().map_or(self.file.1, |api| api.rate_limits));
        std::mem::take(&mut self.patches).undone(None, &old, &self.tree())
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        self.patches.ends().min()
    }

    pub fn expire(&mut self, now: Duration, journal: &mut Journal) {
        let (old, ended) = (self.tree(), self.patches.take_ended(now));
        journal.entries.extend(ended.iter().map(|patch| patch.ended(&old, &self.tree())));
    }
}
