//! Shows each override's counts among a processor's settings, and takes them out of settings that come back.

use serde_json::{Map, Value, json};

use super::AdminState;
use crate::engine::OverrideReport;
use crate::status::Detail;

const FILE_KEY: &str = "overrides";
const EMERGENCY_KEY: &str = "emergency_overrides";
const COUNT_KEYS: [&str; 3] = ["matched", "missed", "seen"];

/// The settings may be newer than the counts. An override that the engine has not reported yet shows zeros.
pub async fn add(admin: &AdminState, processors: &mut [Value]) {
    let snapshot = admin.snapshots.get(Detail::Report).await;
    for settings in processors {
        let report = snapshot.report.processors.iter().find(|report| settings["id"] == report.id);
        let reports = report.map_or(&[][..], |report| &report.overrides);
        let (emergencies, of_file) = reports.split_at(reports.partition_point(|it| it.is_emergency));
        for (index, entry) in entries(settings, FILE_KEY).enumerate() {
            let report = of_file.get(index).filter(|report| is_about(report, entry));
            entry.insert("matched".into(), report.map_or(0, |report| report.matched).into());
        }
        for entry in entries(settings, EMERGENCY_KEY) {
            let report = emergencies.iter().find(|report| is_about(report, entry));
            let coverage = report.and_then(|report| report.coverage).unwrap_or_default();
            let counts =
                [json!(report.map_or(0, |it| it.matched)), json!(coverage.missed), json!(coverage.seen)];
            entry.extend(COUNT_KEYS.map(String::from).into_iter().zip(counts));
        }
    }
}

/// The same for one processor.
pub async fn with(admin: &AdminState, mut settings: Value) -> Value {
    add(admin, std::slice::from_mut(&mut settings)).await;
    settings
}

/// Lets a PATCH send back what GET has shown.
pub fn remove(settings: &mut Value) {
    for list in [FILE_KEY, EMERGENCY_KEY] {
        entries(settings, list).for_each(|entry| entry.retain(|key, _| !COUNT_KEYS.contains(&key.as_str())));
    }
}

fn entries<'a>(settings: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Map<String, Value>> {
    settings
        .get_mut(list)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut)
}

/// A quota's override has neither key, so only its place tells.
fn is_about(report: &OverrideReport, entry: &Map<String, Value>) -> bool {
    let text = |key| entry.get(key).and_then(Value::as_str);
    text("id") == report.id.as_deref() && text("include").is_none_or(|include| include == report.include)
}
