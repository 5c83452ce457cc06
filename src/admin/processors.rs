//! The routes under `/v1/processors`.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde_json::{Map, Value, json};

use super::body::Body;
use super::routes::{Answer, Shared};
use super::state::call;
use super::{AdminState, Command};
use crate::config::read::Node;
use crate::control::{Change, ChangeError};
use crate::fixed_limits::TOP_GROUPS;
use crate::limiter::Ranking;

const DEFAULT_GROUPS: u64 = 20;

pub async fn list(State(admin): Shared) -> Answer {
    Ok(Json(json!({"processors": call(&admin.commands, Command::Show).await?.show_all()})))
}

pub async fn show(State(admin): Shared, Path(id): Path<String>) -> Answer {
    Ok(Json(call(&admin.commands, Command::Show).await?.show(&id)?))
}

pub async fn patch(State(admin): Shared, Path(id): Path<String>, Body(keys): Body) -> Answer {
    change(&admin, id, Change::Patch(keys)).await
}

pub async fn put_override(
    State(admin): Shared,
    Path((id, name)): Path<(String, String)>,
    Body(body): Body,
) -> Answer {
    change(&admin, id, Change::PutOverride { name, body }).await
}

pub async fn delete_override(State(admin): Shared, Path((id, name)): Path<(String, String)>) -> Answer {
    change(&admin, id, Change::DeleteOverride { name }).await
}

async fn change(admin: &AdminState, id: String, change: Change) -> Answer {
    call(&admin.commands, |reply| Command::Change { id, change, reply }).await?.map(Json)
}

pub async fn groups(
    State(admin): Shared,
    Path(id): Path<String>,
    Query(parameters): Query<Map<String, Value>>,
) -> Answer {
    let parameters = Value::Object(parameters);
    let node = Node::root(&parameters);
    node.allow_keys(&[&["limit", "sort"]])?;
    let count = node.optional("limit", |node| node.count(0..=TOP_GROUPS as u64))?.unwrap_or(DEFAULT_GROUPS);
    let rankings = [("excess", Ranking::Excess), ("events", Ranking::Events), ("bytes", Ranking::Bytes)];
    let ranking = node.optional("sort", |node| node.choice(&rankings))?.unwrap_or(Ranking::Excess);
    let groups = admin.engine.ask(move |engine, now| {
        engine.top_groups(&id, ranking, count as usize, now).ok_or_else(|| ChangeError::no_processor(&id))
    });
    Ok(Json(json!({"groups": groups.await??})))
}
