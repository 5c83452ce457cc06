//! The route that lists a processor's top groups.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::error::{ApiError, ApiResult};
use super::state::Shared;
use crate::config::Node;
use crate::control::ChangeError;
use crate::engine::{GroupOrder, GroupReport, GroupSearch, Label};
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
    node.allow_keys(&[&["limit", "q", "sort"]])?;
    let count = node.optional("limit", |node| node.count(0..=TOP_GROUPS as u64))?.unwrap_or(DEFAULT_GROUPS);
    let orders = [
        ("excess", GroupOrder::Judged(Ranking::Excess)),
        ("events", GroupOrder::Judged(Ranking::Events)),
        ("bytes", GroupOrder::Judged(Ranking::Bytes)),
        ("excluded", GroupOrder::Excluded),
    ];
    let order = node.optional("sort", |node| node.choice(&orders))?.unwrap_or(orders[0].1);
    let text = parameters["q"].as_str().unwrap_or_default();
    let list = (admin.snapshots.groups(GroupSearch::new(id.clone(), order, count as usize, text)).await)
        .map_err(|busy| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, busy.to_string()))?
        .ok_or_else(|| ChangeError::no_processor(&id))?;
    let groups =
        list.groups.iter().map(|figures| LabelledGroup { group: figures.label(&list.config), figures });
    Ok(Json(json!({"groups": groups.collect::<Vec<_>>()})))
}
