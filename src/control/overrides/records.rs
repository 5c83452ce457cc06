//! The records of all emergency overrides. Copies that are merged in any order end up the same.
//!
//! An override that has ended keeps its record, so that an old copy cannot bring it back. When the oldest of
//! those are forgotten, `forgotten_up_to` does their job.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::record::{Record, Unsent};
use crate::control::history::{Action, Journal, Origin};
use crate::fixed_limits::ENDED_OVERRIDES;

/// A smaller difference from the store's clock may be only the delay of its answer.
const CLOCK_TOLERANCE_MILLIS: u64 = 250;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records {
    /// By processor and name.
    by_name: BTreeMap<(String, String), Arc<Record>>,
    /// A record that the fleet once had, with a version up to this, has ended unless it is here.
    pub forgotten_up_to: i64,
    /// The records' time when the monotonic clock was 0.
    clock_origin: i64,
}

impl Records {
    pub fn new(records: impl IntoIterator<Item = Arc<Record>>, forgotten_up_to: i64) -> Self {
        let by_name = records.into_iter().map(|each| ((each.processor.clone(), each.name.clone()), each));
        Self { by_name: by_name.collect(), forgotten_up_to, clock_origin: 0 }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Record>> {
        self.by_name.values()
    }

    pub fn get(&self, processor: &str, name: &str) -> Option<&Record> {
        self.by_name.get(&(processor.into(), name.into())).map(Arc::as_ref)
    }

    /// The records' time at a reading of the monotonic clock.
    pub fn time(&self, now: Duration) -> i64 {
        self.clock_origin.saturating_add(now.as_millis() as i64)
    }

    pub fn monotonic(&self, time: i64) -> Duration {
        Duration::from_millis(time.saturating_sub(self.clock_origin).max(0) as u64)
    }

    pub fn start_clock(&mut self, time: i64, now: Duration) {
        self.clock_origin = time.saturating_sub(now.as_millis() as i64);
    }

    /// Follows a better clock. Changes that no other worker has seen move with it, and so keep their age.
    pub fn correct_clock(&mut self, time: i64, now: Duration) {
        let error = time.saturating_sub(self.time(now));
        if error.unsigned_abs() <= CLOCK_TOLERANCE_MILLIS {
            return;
        }
        self.start_clock(time, now);
        for record in self.by_name.values_mut() {
            let Some(Unsent { replaces }) = record.unsent else { continue };
            let record = Arc::make_mut(record);
            record.created_at = record.created_at.saturating_add(error);
            record.expires_at = record.expires_at.map(|end| end.saturating_add(error));
            record.version =
                record.version.saturating_add(error).max(replaces.unwrap_or(0).saturating_add(1));
        }
    }

    /// Adds a change that this worker has made.
    pub fn write(&mut self, record: Record, now: Duration) {
        let (key, created_at) = ((record.processor.clone(), record.name.clone()), self.time(now));
        let known = self.iter().map(|each| each.version).fold(self.forgotten_up_to, i64::max);
        let replaces =
            self.by_name.get(&key).and_then(|old| old.unsent.map_or(Some(old.version), |it| it.replaces));
        let (version, unsent) = (created_at.max(known.saturating_add(1)), Some(Unsent { replaces }));
        self.by_name
            .insert(key, Record { created_at, version, change: fastrand::u32(..), unsent, ..record }.into());
        self.forget_unshared(now);
    }

    /// Where both have the same change, the copy in `other` is taken.
    pub fn merge(&mut self, other: &Self) {
        let is_forgotten = |record: &Record, up_to| record.unsent.is_none() && record.version <= up_to;
        self.by_name
            .retain(|key, own| other.by_name.contains_key(key) || !is_forgotten(own, other.forgotten_up_to));
        for (key, theirs) in &other.by_name {
            let is_taken = match self.by_name.get(key) {
                Some(own) => own.change == theirs.change || own.rank() < theirs.rank(),
                None => !is_forgotten(theirs, self.forgotten_up_to),
            };
            if is_taken {
                self.by_name.insert(key.clone(), theirs.clone());
            }
        }
        self.forgotten_up_to = self.forgotten_up_to.max(other.forgotten_up_to);
    }

    /// What the fleet is to have. Call this just after merging what it has.
    pub fn for_fleet(&self, now: Duration) -> Self {
        let mut shared = Self { clock_origin: 0, ..self.clone() };
        let newest_forgotten = shared.forget_ended(self.time(now), |record| record.unsent.is_none());
        shared.forgotten_up_to = newest_forgotten.fold(self.forgotten_up_to, i64::max);
        for record in shared.by_name.values_mut().filter(|record| record.unsent.is_some()) {
            let record = Arc::make_mut(record);
            // Other workers would take an older version for one that has been forgotten.
            record.version = record.version.max(shared.forgotten_up_to.saturating_add(1));
            record.unsent = None;
        }
        shared
    }

    /// Bounds the records of ended overrides that no fleet ever had.
    pub fn forget_unshared(&mut self, now: Duration) {
        _ = self.forget_ended(self.time(now), |record| record.unsent == Some(Unsent { replaces: None }));
    }

    /// Adds to the journal what has been set or deleted since `earlier`.
    pub fn note_changes(&self, earlier: &Self, origin: Origin, now: Duration, journal: &mut Journal) {
        let who = if origin == Origin::Fleet { "another worker" } else { "the API" };
        let mut changes = Vec::new();
        let added = self.by_name.keys().filter(|key| !earlier.by_name.contains_key(key));
        for key in earlier.by_name.keys().chain(added) {
            let (old, new) = (earlier.by_name.get(key), self.by_name.get(key));
            if old.map(|record| record.change) == new.map(|record| record.change) {
                continue;
            }
            let old = old.filter(|record| record.is_live(earlier.time(now)));
            // A ttl may be so short that it has ended by now.
            let is_set = |new: &Record| {
                new.is_live(self.time(now)) || (origin == Origin::Api && new.settings.is_some())
            };
            let mut entry = match (old, new) {
                (_, Some(new)) if is_set(new) => {
                    new.entry(Action::PutOverride, origin, format!("{who} set {new}"))
                }
                (Some(old), _) => old.entry(Action::DeleteOverride, origin, format!("{who} deleted {old}")),
                (None, _) => continue,
            };
            entry.author = new.map(|new| new.author.clone()).unwrap_or_default();
            entry.old = old.map(|old| old.value()).unwrap_or_default();
            entry.new = new.filter(|new| is_set(new)).map(|new| new.value()).unwrap_or_default();
            changes.push((new.map(|new| new.rank()), entry));
        }
        changes.sort_by_key(|(rank, _)| *rank);
        journal.entries.extend(changes.into_iter().map(|(_, entry)| entry));
    }

    /// Keeps only the newest of the chosen records that have ended. Returns the versions of the others.
    fn forget_ended(
        &mut self,
        time: i64,
        is_chosen: fn(&Record) -> bool,
    ) -> impl Iterator<Item = i64> + use<> {
        let ended = self.by_name.iter().filter(|(_, record)| !record.is_live(time) && is_chosen(record));
        let mut ended: Vec<_> = ended.map(|(key, record)| (record.version, key)).collect();
        ended.sort_unstable();
        ended.truncate(ended.len().saturating_sub(ENDED_OVERRIDES));
        let oldest: Vec<_> = ended.into_iter().map(|(version, key)| (version, key.clone())).collect();
        oldest.iter().for_each(|(_, key)| _ = self.by_name.remove(key));
        oldest.into_iter().map(|(version, _)| version)
    }
}
