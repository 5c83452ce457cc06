//! Overrides that were set through the API. They outlive reloads, may end by themselves, and are shared.

mod emergency;
mod record;
mod records;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::time::Duration;

pub use emergency::Places;
use emergency::{EmergencyOverride, read_settings};
use hashbrown::HashSet;
pub use record::Record;
pub use records::Records;
use serde_json::{Value, json};

use super::history::{Action, Entry, Journal, Origin};
use super::request::{Author, ChangeError, split_ttl};
use crate::config::{Node, ProcessorConfig, shorten, throttle};
use crate::fixed_limits::EMERGENCY_OVERRIDES;
use crate::query::Syntax;

/// A change goes into `records`, and is in force from the next [`refresh`](Self::refresh).
#[derive(Clone)]
pub struct EmergencyOverrides {
    pub records: Records,
    places: Places,
    /// In the order in which they are tried: the newest first.
    in_force: Vec<EmergencyOverride>,
    /// The changes that cannot apply to this worker, of which it has warned.
    unfit: HashSet<u32>,
}

impl EmergencyOverrides {
    pub fn new(records: Records, places: Places) -> Self {
        Self { records, places, in_force: Vec::new(), unfit: HashSet::new() }
    }

    pub fn of(&self, processor: &str) -> impl Iterator<Item = &EmergencyOverride> {
        self.in_force.iter().filter(move |each| each.record.processor == processor)
    }

    pub fn show(&self, processor: &str, now: Duration) -> Value {
        self.of(processor).map(|each| each.tree(self.places, self.records.time(now))).collect()
    }

    pub fn put(
        &mut self,
        processor: &ProcessorConfig,
        name: &str,
        body: &Value,
        syntax: Syntax,
        author: Author,
        now: Duration,
    ) -> Result<(), ChangeError> {
        let node = Node::root(body);
        node.allow_keys(&[throttle::OVERRIDE_KEYS, &["ttl", "reason"]])?;
        if node.optional("id", Node::name)?.is_some_and(|id| id != name) {
            return Err(node.error_at("id", "the name in the path is the id; leave this key out").into());
        }
        let (mut settings, ttl) = split_ttl(body)?;
        settings.insert("id".into(), json!(name));
        let record = Record {
            processor: processor.id.clone(),
            name: name.into(),
            settings: Some(settings.into()),
            is_legacy_syntax: syntax == Syntax::Legacy,
            expires_at: ttl.map(|ttl| self.records.time(now + ttl)),
            author,
            ..Record::default()
        };
        read_settings(&record, processor)?;
        if self.of(&processor.id).filter(|each| each.record.name != name).count() >= EMERGENCY_OVERRIDES {
            let problem = format!("the limit is {EMERGENCY_OVERRIDES} emergency overrides; delete one");
            return Err(ChangeError::Invalid(problem));
        }
        self.records.write(record, now);
        Ok(())
    }

    pub fn delete(
        &mut self,
        processor: &str,
        name: &str,
        author: Author,
        now: Duration,
    ) -> Result<(), ChangeError> {
        if !self.records.get(processor, name).is_some_and(|record| record.is_live(self.records.time(now))) {
            return Err(ChangeError::NotFound(format!(
                "`{processor}` has no emergency override `{}`",
                shorten(name)
            )));
        }
        self.records.write(
            Record { processor: processor.into(), name: name.into(), author, ..Record::default() },
            now,
        );
        Ok(())
    }

    /// Refuses new settings for a processor if they would make one of its overrides invalid.
    pub fn check(&self, processor: &ProcessorConfig) -> Result<(), ChangeError> {
        for EmergencyOverride { record, .. } in self.of(&processor.id) {
            read_settings(record, processor)
                .map_err(|error| ChangeError::Invalid(format!("this would break {record}: {error}")))?;
        }
        Ok(())
    }

    /// Ends those that a reload has made invalid. In a fleet they stay, since they may fit other workers.
    pub fn end_unfit(&mut self, processors: &[ProcessorConfig], now: Duration, journal: &mut Journal) {
        if self.places.fleet {
            return;
        }
        for EmergencyOverride { record, .. } in self.in_force.clone() {
            if let Err(cause) = EmergencyOverride::new(&record, processors)
                && self.delete(&record.processor, &record.name, Author::default(), now).is_ok()
            {
                let message = format!("{record} has ended: {cause}");
                journal.warnings.push(message.clone());
                let entry = record.entry(Action::DeleteOverride, Origin::File, message);
                journal.entries.push(Entry { author: Author::default(), old: record.value(), ..entry });
            }
        }
    }

    /// Reads the live records again, since the keys that they leave out follow their throttles.
    pub fn refresh(&mut self, processors: &[ProcessorConfig], now: Duration, journal: &mut Journal) {
        let time = self.records.time(now);
        for EmergencyOverride { record, .. } in std::mem::take(&mut self.in_force) {
            let current = self.records.get(&record.processor, &record.name);
            if current.is_some_and(|current| current.change == record.change && !current.is_live(time)) {
                let entry = record.entry(
                    Action::ExpireOverride,
                    Origin::Ttl,
                    format!("{record} has reached its ttl"),
                );
                journal.entries.push(Entry { old: record.value(), ..entry });
            }
        }
        let warned = std::mem::take(&mut self.unfit);
        for record in self.records.iter().filter(|record| record.is_live(time)) {
            match EmergencyOverride::new(record, processors) {
                Ok(emergency) => self.in_force.push(emergency),
                Err(cause) => {
                    self.unfit.insert(record.change);
                    if !warned.contains(&record.change) {
                        journal.warnings.push(format!("{record} is not in force here: {cause}"));
                    }
                }
            }
        }
        self.in_force.sort_by_key(|each| Reverse(each.record.rank()));
    }

    pub fn next_expiry(&self) -> Option<Duration> {
        let end = self.in_force.iter().filter_map(|each| each.record.expires_at).min();
        end.map(|end| self.records.monotonic(end))
    }

    /// Names each one that is in force.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.in_force.iter().map(|each| each.record.to_string())
    }
}
