//! Lets a command that opens no source, sink, store or API do without the variables that only they need.

use serde_json::Value;

use super::DECODING_KEYS;
use super::variables::{self, Lookup};

/// Edits a tree whose variables are yet to be filled in. A key of those parts that needs an unset variable
/// is removed, or given a valid value if it is required. The other keys are still validated.
pub fn stand_in_for_unset(tree: &mut Value, lookup: Lookup) {
    let Some(root) = tree.as_object_mut() else { return };
    // Each stand-in differs, because a sink may not have a source's address or path.
    let mut number = 0;
    let mut keep = |key: &str, value: &mut Value| {
        if key == "type" || DECODING_KEYS.contains(&key) || !needs_unset(value, lookup) {
            return true;
        }
        number += 1;
        stand_in(key, number).map(|text| *value = text.into()).is_some()
    };
    root.retain(|key, value| {
        let parts = match (key.as_str(), value) {
            ("store" | "data_dir", value) => return keep(key, value),
            ("sources" | "sinks" | "overflow", Value::Array(parts)) => parts.as_mut_slice(),
            ("api", part) => std::slice::from_mut(part),
            _ => return true,
        };
        for part in parts.iter_mut().filter_map(Value::as_object_mut) {
            part.retain(|key, value| keep(key, value));
        }
        true
    });
}

/// False for a reference that is misspelt, which is an error whatever is set.
fn needs_unset(value: &Value, lookup: Lookup) -> bool {
    let can_fill = |lookup: Lookup| variables::fill(&mut value.clone(), lookup).is_ok();
    !can_fill(lookup) && can_fill(&|_| Some(String::new()))
}

fn stand_in(key: &str, number: usize) -> Option<String> {
    Some(match key {
        "address" => format!("127.0.0.1:{number}"),
        "url" => format!("https://unset-{number}.invalid"),
        "store" => "redis://unset.invalid".into(),
        "path" | "token" | "api_key" => format!("unset-{number}"),
        _ => return None,
    })
}
