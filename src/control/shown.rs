//! The keys that the API shows among a processor's settings, although they are not settings.

use serde_json::{Map, Value};

use crate::config::throttle::OVERRIDE_KEYS;

pub const EMERGENCY_KEY: &str = "emergency_overrides";
/// How many events an override has matched.
pub const MATCHED_KEY: &str = "matched";
/// These two are only in the answer to a PUT or a DELETE.
pub const WARNING_KEY: &str = "warning";
pub const FLEET_PENDING_KEY: &str = "fleet_pending";

/// Leaves the settings in what the API has shown of a processor, so that they can be read again.
pub fn remove_shown_keys(processor: &mut Map<String, Value>) {
    processor.retain(|key, _| key != WARNING_KEY && key != FLEET_PENDING_KEY);
    for entry in entries(processor.get_mut("overrides")) {
        entry.shift_remove(MATCHED_KEY);
    }
    for entry in entries(processor.get_mut(EMERGENCY_KEY)) {
        entry.retain(|key, _| OVERRIDE_KEYS.contains(&key.as_str()));
    }
}

/// The mappings in a list of overrides.
pub fn entries(list: Option<&mut Value>) -> impl Iterator<Item = &mut Map<String, Value>> {
    list.and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}
