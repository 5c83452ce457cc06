//! The routes that show and change the processors' settings, and the history of changes.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::json;

use super::change::{Submitted, submit};
use super::error::ApiResult;
use super::state::Shared;
use super::{AdminState, override_counts};
use crate::control::{Author, Change};

pub async fn list(State(admin): Shared) -> ApiResult {
    let mut processors = admin.processors.borrow().show_all(admin.started.elapsed());
    override_counts::add(&admin, &mut processors).await;
    Ok(Json(json!({"processors": processors})))
}

pub async fn show(State(admin): Shared, Path(id): Path<String>) -> ApiResult {
    let settings = admin.processors.borrow().show(&id, admin.started.elapsed())?;
    Ok(Json(override_counts::with(&admin, settings).await))
}

pub async fn history(State(admin): Shared) -> ApiResult {
    Ok(Json(admin.history.lock().show()))
}

pub async fn patch(
    State(admin): Shared,
    Path(processor): Path<String>,
    Submitted(body, author): Submitted,
) -> ApiResult {
    change(&admin, Change::Patch { processor, body }, author).await
}

pub async fn put_override(
    State(admin): Shared,
    Path((processor, name)): Path<(String, String)>,
    Submitted(body, author): Submitted,
) -> ApiResult {
    change(&admin, Change::PutOverride { processor, name, body }, author).await
}

pub async fn delete_override(
    State(admin): Shared,
    Path((processor, name)): Path<(String, String)>,
    Submitted(_, author): Submitted,
) -> ApiResult {
    change(&admin, Change::DeleteOverride { processor, name }, author).await
}

async fn change(admin: &AdminState, change: Change, author: Author) -> ApiResult {
    Ok(Json(override_counts::with(admin, submit(admin, change, author).await?).await))
}
