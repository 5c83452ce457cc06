//! The table of routes. `docs/openapi.yaml` describes each.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::routing::{get, post, put};

use super::{AdminState, ApiError, error, groups, guard, metrics, overview, processors, status, tuning};
use crate::fixed_limits::API_REQUEST_BYTES;

pub fn router(admin: Arc<AdminState>) -> Router {
    let routes = [
        ("/healthz", get(status::health)),
        ("/readyz", get(status::readiness)),
        ("/metrics", get(metrics::scrape)),
        ("/v1/report", get(status::report)),
        ("/v1/overview", get(overview::show)),
        ("/v1/processors", get(processors::list)),
        ("/v1/processors/{id}", get(processors::show).patch(processors::patch)),
        (
            "/v1/processors/{id}/overrides/{name}",
            put(processors::put_override).delete(processors::delete_override),
        ),
        ("/v1/processors/{id}/groups", get(groups::list)),
        ("/v1/processors/{id}/groups/{key}", get(groups::show)),
        ("/v1/history", get(processors::history)),
        ("/v1/runs", get(status::runs)),
        ("/v1/limits", get(tuning::list).patch(tuning::adjust)),
        ("/v3/metrics/query", post(status::query_metrics)),
    ];
    let paths: Vec<_> = routes.iter().map(|(path, _)| *path).collect();
    let not_found = format!("there is no such route; the routes are {}", paths.join(", "));
    (routes.into_iter().fold(Router::new(), |router, (path, methods)| router.route(path, methods)))
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, not_found))
        .method_not_allowed_fallback(async |method: Method| {
            let message = format!("this route does not take {method}; the Allow header says what it takes");
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, message)
        })
        .layer(DefaultBodyLimit::max(API_REQUEST_BYTES))
        .layer(map_response(error::as_json))
        .layer(from_fn_with_state(admin.clone(), guard::admit))
        .with_state(admin)
}
