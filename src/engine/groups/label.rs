//! A group's name for people: its fields and their values.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::config::ProcessorConfig;
use crate::limiter::{GroupId, GroupTable, key_values};

const MISSING: &str = "(missing)";
const PATTERN: &str = "_pattern_";

/// The fields with their values, or `None` for events that belong to no one group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(pub Option<Vec<(String, Option<String>)>>);

impl Label {
    /// `key` is `None` for the groups past `max_groups`.
    pub fn of_key(settings: &ProcessorConfig, key: Option<&[u8]>) -> Self {
        let names = settings.group_by_names().into_iter();
        let names = names.chain(settings.groups_by_pattern().then(|| PATTERN.to_owned()));
        Self(key.map(|key| names.zip(key_values(key)).collect()))
    }

    pub fn new(settings: &ProcessorConfig, groups: &GroupTable, group: GroupId) -> Self {
        Self::of_key(settings, groups.own_key(group))
    }

    /// What follows a count of its events, as in " from service=cart like: retry <*> failed".
    pub fn in_short(&self) -> String {
        let Some(fields) = &self.0 else { return format!(" from {self}") };
        let (like, fields) = match fields.split_last() {
            Some(((name, Some(pattern)), others)) if name == PATTERN => (format!(" like: {pattern}"), others),
            _ => (String::new(), &fields[..]),
        };
        if fields.is_empty() { like } else { format!(" from {}{like}", Self(Some(fields.into()))) }
    }

    /// Its text, with a hash of the group's key wherever that text could stand for another key too.
    pub fn unique_name(&self, key: &[u8]) -> String {
        let Some(fields) = &self.0 else { return self.to_string() };
        let is_ambiguous = |value: &String| {
            value.contains([char::REPLACEMENT_CHARACTER, '#'])
                || value.contains(|c: char| c.is_control() && c != '\n')
                || value == MISSING
                || (fields.len() > 1 && value.contains('='))
        };
        // A quota's override may add a value that the label does not show.
        if key_values(key).count() > fields.len()
            || fields.iter().flat_map(|(_, value)| value).any(is_ambiguous)
        {
            return format!("{self} #{:016x}", xxhash_rust::xxh3::xxh3_64(key));
        }
        self.to_string()
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(fields) => serializer.collect_map(fields.iter().map(|(name, value)| (name, value))),
            None => serializer.serialize_none(),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.as_deref() {
            None => f.write_str("other groups"),
            Some([]) => f.write_str("all events"),
            Some(fields) => fields.iter().enumerate().try_for_each(|(index, (name, value))| {
                let gap = if index == 0 { "" } else { " " };
                write!(f, "{gap}{name}={}", value.as_deref().unwrap_or(MISSING))
            }),
        }
    }
}
