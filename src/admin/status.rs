//! The routes that say how the worker is doing.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::ApiError;
use super::error::ApiResult;
use super::state::Shared;
use crate::flow_control::Runs;
use crate::status::{Detail, Report};

pub async fn health() -> Json<Value> {
    Json(json!({"status": "alive"}))
}

pub async fn readiness(State(admin): Shared) -> ApiResult {
    match admin.readiness.why_not_ready() {
        Some(reason) => Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, reason)),
        None => Ok(Json(json!({"status": "ready"}))),
    }
}

pub async fn report(State(admin): Shared) -> Json<Report> {
    Json(admin.snapshots.get(Detail::Report).await.report.clone())
}

pub async fn runs(State(admin): Shared) -> Json<Runs> {
    Json(admin.flow_control.runs())
}

/// Mirrors Cloud Data Fusion's metrics query. Its context and time parameters are ignored: we have one of
/// each.
pub async fn query_metrics(
    State(admin): Shared,
    Query(parameters): Query<Vec<(String, String)>>,
) -> ApiResult {
    let runs = admin.flow_control.runs();
    let known = [
        ("system.flowcontrol.launching.count", runs.launching as u64),
        ("system.flowcontrol.running.count", runs.running as u64),
        ("system.program.rejected.runs", runs.rejected),
    ];
    let asked: Vec<_> = parameters.iter().filter(|(key, name)| key == "metric" && !name.is_empty()).collect();
    if asked.is_empty() {
        let names = known.map(|(name, _)| name).join(", ");
        return Err(ApiError::invalid(format!("the parameter `metric` is missing; give one of {names}")));
    }
    let series = (known.iter().filter(|(name, _)| asked.iter().any(|(_, asked)| asked == name))).map(
        |(name, value)| json!({"metricName": name, "grouping": {}, "data": [{"time": 0, "value": value}]}),
    );
    Ok(Json(json!({
        "startTime": 0,
        "endTime": Timestamp::now().as_second(),
        "series": series.collect::<Value>(),
        "resolution": format!("{}s", i32::MAX),
    })))
}
