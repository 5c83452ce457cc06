//! The route that lists a processor's top groups.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::error::ApiResult;
use super::state::Shared;
use crate::config::Node;
use crate::control::ChangeError;
use crate::engine::{GroupReport, Label};
use crate::fixed_limits::TOP_GROUPS;
use crate::limiter::Ranking;

const DEFAULT_GROUPS: u64 = 20;

#[derive(Serialize)]
struct LabelledGroup<'a> {
    group: Label,
    #[serde(flatten)]
    figures: &'a GroupReport,
}

pub async fn list(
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
