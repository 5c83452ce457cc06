//! The routes under `/v1/processors`.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::AdminState;
use super::body::Body;
use super::error::ApiResult;
use super::state::Shared;
use crate::config::Node;
use crate::control::{Change, ChangeError, ChangeRequest};
use crate::engine::{GroupReport, Label};
use crate::fixed_limits::TOP_GROUPS;
use crate::limiter::Ranking;

const DEFAULT_GROUPS: u64 = 20;

pub async fn list(State(admin): Shared) -> ApiResult {
    Ok(Json(json!({"processors": admin.processors.borrow().show_all()})))
}

pub async fn show(State(admin): Shared, Path(id): Path<String>) -> ApiResult {
    Ok(Json(admin.processors.borrow().show(&id)?))
}

pub async fn patch(State(admin): Shared, Path(id): Path<String>, Body(keys): Body) -> ApiResult {
    change(&admin, id, Change::Patch(keys)).await
}

pub async fn put_override(
    State(admin): Shared,
    Path((id, name)): Path<(String, String)>,
    Body(body): Body,
) -> ApiResult {
    change(&admin, id, Change::PutOverride { name, body }).await
}

pub async fn delete_override(State(admin): Shared, Path((id, name)): Path<(String, String)>) -> ApiResult {
    change(&admin, id, Change::DeleteOverride { name }).await
}

async fn change(admin: &AdminState, id: String, change: Change) -> ApiResult {
    let (reply, outcome) = oneshot::channel();
    // If the control task has ended, the reply channel is dropped with the request.
    let _ = admin.changes.send(ChangeRequest { processor: id, change, reply }).await;
    Ok(Json(outcome.await.unwrap_or(Err(ChangeError::ShuttingDown))?))
}

#[derive(Serialize)]
struct LabelledGroup<'a> {
    group: Label,
    #[serde(flatten)]
    figures: &'a GroupReport,
}

pub async fn groups(
    State(admin): Shared,
    Path(id): Path<String>,
    Query(parameters): Query<Map<String, Value>>,
) -> ApiResult {
    let parameters = Value::Object(parameters);
    let node = Node::root(&parameters);
    node.allow_keys(&[&["limit", "sort"]])?;
    let count = node.optional("limit", |node| node.count(0..=TOP_GROUPS as u64))?.unwrap_or(DEFAULT_GROUPS);
    let rankings = [("excess", Ranking::Excess), ("events", Ranking::Events), ("bytes", Ranking::Bytes)];
    let ranking = node.optional("sort", |node| node.choice(&rankings))?.unwrap_or(Ranking::Excess);
    let snapshot = admin.snapshots.get().await;
    let (processor, rankings) = (snapshot.processors().find(|(processor, _)| processor.id == id))
        .ok_or_else(|| ChangeError::no_processor(&id))?;
    let groups = (rankings.top(ranking, count as usize))
        .map(|figures| LabelledGroup { group: figures.label(&processor.config), figures });
    Ok(Json(json!({"groups": groups.collect::<Vec<_>>()})))
}
