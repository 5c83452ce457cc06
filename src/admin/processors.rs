//! The routes that show and change the processors' settings.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::json;
use tokio::sync::oneshot;

use super::body::Body;
use super::error::ApiResult;
use super::state::Shared;
use super::{AdminState, override_counts};
use crate::control::{Change, ChangeError, ChangeRequest};

pub async fn list(State(admin): Shared) -> ApiResult {
    let mut processors = admin.processors.borrow().show_all();
    override_counts::add(&admin, &mut processors).await;
    Ok(Json(json!({"processors": processors})))
}

pub async fn show(State(admin): Shared, Path(id): Path<String>) -> ApiResult {
    let settings = admin.processors.borrow().show(&id)?;
    Ok(Json(override_counts::with(&admin, settings).await))
}

pub async fn patch(State(admin): Shared, Path(id): Path<String>, Body(mut keys): Body) -> ApiResult {
    override_counts::remove(&mut keys);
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
    let settings = outcome.await.unwrap_or(Err(ChangeError::ShuttingDown))?;
    Ok(Json(override_counts::with(admin, settings).await))
}
