//! The routes that show and change the processors' settings.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::json;
use tokio::sync::oneshot;

use super::AdminState;
use super::body::Body;
use super::error::ApiResult;
use super::state::Shared;
use crate::control::{Change, ChangeError, ChangeRequest};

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
