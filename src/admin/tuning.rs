//! `/v1/limits`: the adjustable flow control and API rate limits, and the fixed limits.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::change::{Submitted, submit};
use super::error::ApiResult;
use super::rate_limit::Access;
use super::state::Shared;
use crate::config::{FLOW_CONTROL_KEYS, RATE_LIMIT_KEYS};
use crate::control::Change;

pub async fn list(State(admin): Shared) -> Json<Value> {
    let (settings, runs) = (admin.flow_control.settings(), admin.flow_control.runs());
    let of_runs = [
        (settings.launch_threshold, runs.launching),
        (settings.runs_threshold, runs.launching + runs.running),
        (settings.backlog, runs.queued),
    ];
    let of_requests = [Access::Read, Access::Write]
        .map(|access| (admin.rate_limiter.value(access) as usize, admin.rate_limiter.usage(access) as usize));
    let quotas = (FLOW_CONTROL_KEYS.iter().zip(of_runs).chain(RATE_LIMIT_KEYS.iter().zip(of_requests)))
        .map(|(name, (value, usage))| json!({"name": name, "value": value, "usage": usage}));
    let limits =
        crate::fixed_limits::all().into_iter().map(|(name, value)| json!({"name": name, "value": value}));
    Json(json!({"quotas": quotas.collect::<Value>(), "limits": limits.collect::<Value>()}))
}

pub async fn adjust(admin: Shared, Submitted(keys, author): Submitted) -> ApiResult {
    submit(&admin, Change::PatchLimits(keys), author).await?;
    Ok(list(admin).await)
}
