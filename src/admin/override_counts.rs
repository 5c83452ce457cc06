//! Shows each override's counts among a processor's settings.

use serde_json::{Map, Value, json};

use super::AdminState;
use crate::control::shown::{EMERGENCY_KEY, MATCHED_KEY, entries};
use crate::engine::OverrideReport;
use crate::status::Detail;

/// The settings may be newer than the counts. An override that the engine has not reported yet shows zeros.
pub async fn add(admin: &AdminState, processors: &mut [Value]) {
    let snapshot = admin.snapshots.get(Detail::Report).await;
    for settings in processors {
        let report = snapshot.report.processors.iter().find(|report| settings["id"] == report.id);
        let reports = report.map_or(&[][..], |report| &report.overrides);
        let (emergencies, of_file) = reports.split_at(reports.partition_point(|it| it.is_emergency));
        for (index, entry) in entries(settings.get_mut("overrides")).enumerate() {
            let report = of_file.get(index).filter(|report| is_about(report, entry));
            entry.insert(MATCHED_KEY.into(), report.map_or(0, |report| report.matched).into());
        }
        for entry in entries(settings.get_mut(EMERGENCY_KEY)) {
            let report = emergencies.iter().find(|report| is_about(report, entry));
            let coverage = report.and_then(|report| report.coverage).unwrap_or_default();
            entry.insert(MATCHED_KEY.into(), report.map_or(0, |report| report.matched).into());
            entry.insert("missed".into(), json!(coverage.missed));
            entry.insert("seen".into(), json!(coverage.seen));
        }
    }
}

/// The same for one processor.
pub async fn with(admin: &AdminState, mut settings: Value) -> Value {
    add(admin, std::slice::from_mut(&mut settings)).await;
    settings
}

/// A quota's override has neither key, so only its place tells.
fn is_about(report: &OverrideReport, entry: &Map<String, Value>) -> bool {
    let text = |key| entry.get(key).and_then(Value::as_str);
    text("id") == report.id.as_deref() && text("include").is_none_or(|include| include == report.include)
}
