//! The routes that list a processor's top groups, and show one with its history.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::error::{ApiError, ApiResult};
use super::group_view::{GroupView, read_key};
use super::state::Shared;
use super::timeline::{read_since, series_json};
use crate::config::Node;
use crate::control::ChangeError;
use crate::engine::{GroupOrder, GroupSearch, Unknown};
use crate::fixed_limits::TOP_GROUPS;
use crate::limiter::Ranking;

const DEFAULT_GROUPS: u64 = 20;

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
    let search = GroupSearch::new(id.clone(), order, count as usize, text);
    let list = admin.snapshots.groups(search).await?.ok_or_else(|| ChangeError::no_processor(&id))?;
    let syntax = admin.processors.borrow().syntax();
    let groups = list.groups.iter().map(|figures| GroupView::new(figures, &list.config, syntax));
    Ok(Json(json!({"groups": groups.collect::<Vec<_>>()})))
}

pub async fn show(
    State(admin): Shared,
    Path((id, key)): Path<(String, String)>,
    Query(parameters): Query<Map<String, Value>>,
) -> ApiResult {
    // Taken first, so that the engine has closed each of these steps by the time that it answers.
    let steps = admin.timeline.steps(read_since(parameters)?, Timestamp::now().as_second() as u32);
    let no_group = || {
        let message = format!("{id} has no group with that key; take the `key` of one in its list of groups");
        ApiError::new(StatusCode::NOT_FOUND, message)
    };
    let detail = match admin.snapshots.group(id.clone(), read_key(&key).ok_or_else(no_group)?).await? {
        Ok(detail) => detail,
        Err(Unknown::Processor) => return Err(ChangeError::no_processor(&id).into()),
        Err(Unknown::Group) => return Err(no_group()),
    };
    let syntax = admin.processors.borrow().syntax();
    let mut group = json!(GroupView::new(&detail.report, &detail.config, syntax));
    let count = |step, kind: usize| detail.history.series.get(step).map(|point| point[kind].into());
    group["series"] = series_json(&["admitted", "excess"], steps, count);
    group["samples"] = json!(detail.history.samples);
    Ok(Json(group))
}
