//! The last change to one emergency override, in the form in which it is stored and shared.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::shorten;
use crate::control::history::{Action, Entry, Origin};
use crate::control::request::Author;

/// Times are in milliseconds since 1970, on the store's clock if there is one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub processor: String,
    pub name: String,
    /// The keys as given, so that omitted ones follow the throttle. `None` once it is deleted.
    pub settings: Option<Value>,
    /// The query syntax when it was set, so that a reload cannot change what it means.
    pub is_legacy_syntax: bool,
    pub created_at: i64,
    pub expires_at: Option<i64>,
    #[serde(flatten)]
    pub author: Author,
    /// The time of the change, raised above every version that its worker knew. The highest wins.
    pub version: i64,
    /// Random. It tells one change from another, and breaks a tie.
    pub change: u32,
    /// Set until a fleet has the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsent: Option<Unsent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsent {
    /// The version of the fleet's record that it replaces.
    pub replaces: Option<i64>,
}

impl Record {
    pub fn is_live(&self, time: i64) -> bool {
        self.settings.is_some() && self.expires_at.is_none_or(|end| time < end)
    }

    pub fn rank(&self) -> (i64, u32) {
        (self.version, self.change)
    }

    /// Its settings and expiry, for the history.
    pub fn value(&self) -> Value {
        let Some(Value::Object(mut settings)) = self.settings.clone() else { return Value::Null };
        settings.insert("expires_at".into(), json!(self.expires_at.map(rfc3339)));
        settings.into()
    }

    pub fn entry(&self, action: Action, origin: Origin, message: String) -> Entry {
        let (processor, name) = (Some(self.processor.clone()), Some(self.name.clone()));
        Entry { processor, name, author: self.author.clone(), ..Entry::new(action, origin, message) }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the emergency override `{}` of `{}`", shorten(&self.name), shorten(&self.processor))
    }
}

pub fn rfc3339(millis: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(millis).unwrap_or(Timestamp::MAX))
}
