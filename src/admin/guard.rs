//! The checks before every route: origin, token, rate limit and timeout.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::rate_limit::Access;
use super::{AdminState, ApiError};
use crate::config::RATE_LIMIT_KEYS;
use crate::config::{Token, is_loopback};
use crate::fixed_limits::API_REQUEST_TIME;

/// Probes and scrapes need no token, and are not rate limited.
const OPEN_PATHS: [&str; 3] = ["/healthz", "/readyz", "/metrics"];

pub async fn admit(State(admin): State<Arc<AdminState>>, request: Request, next: Next) -> Response {
    let (headers, is_open) = (request.headers(), OPEN_PATHS.contains(&request.uri().path()));
    let token = admin.pipeline.borrow().api.as_ref().and_then(|api| api.token.clone());
    let refusal = match &token {
        Some(_) if is_open => None,
        Some(token) => check_token(headers, token),
        None => check_origin(headers),
    };
    let rate_limited = || if is_open { None } else { check_rate_limit(&admin, request.method()) };
    if let Some(refusal) = refusal.or_else(rate_limited) {
        return refusal;
    }
    tokio::time::timeout(API_REQUEST_TIME, next.run(request)).await.unwrap_or_else(|_| {
        let message =
            format!("the request was not sent and answered within the limit of {API_REQUEST_TIME:?}");
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message).into_response()
    })
}

fn check_token(headers: &HeaderMap, token: &Token) -> Option<Response> {
    let message = match headers.get(AUTHORIZATION) {
        Some(given) if token.accepts(given.as_bytes()) => return None,
        Some(_) => "the token is wrong; send `Authorization: Bearer TOKEN` with the worker's api.token",
        None => "this route needs the header `Authorization: Bearer TOKEN`",
    };
    Some(([(WWW_AUTHENTICATE, "Bearer")], ApiError::new(StatusCode::UNAUTHORIZED, message)).into_response())
}

/// Refuses requests from web pages, which carry their site's name in Origin, or in Host after DNS rebinding.
fn check_origin(headers: &HeaderMap) -> Option<Response> {
    let values = |name| headers.get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
    let is_local_site = |origin: &str| {
        origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://")).is_some_and(is_loopback)
    };
    let header = match (values(HOST).all(is_loopback), values(ORIGIN).all(is_local_site)) {
        (true, true) => return None,
        (false, _) => "Host",
        (_, false) => "Origin",
    };
    let message =
        format!("the {header} header is not loopback; use 127.0.0.1 or localhost, or set api.token");
    Some(ApiError::new(StatusCode::FORBIDDEN, message).into_response())
}

fn check_rate_limit(admin: &AdminState, method: &Method) -> Option<Response> {
    // POST counts as a read, because the only POST route is a metrics query.
    let is_write = matches!(*method, Method::PATCH | Method::PUT | Method::DELETE);
    let access = if is_write { Access::Write } else { Access::Read };
    let wait = admin.rate_limiter.take(access).err()?;
    let (name, value) = (RATE_LIMIT_KEYS[access as usize], admin.rate_limiter.value(access));
    let message = format!("the quota {name} ({value}) is used up; try again in {wait} s");
    Some(([(RETRY_AFTER, wait)], ApiError::new(StatusCode::TOO_MANY_REQUESTS, message)).into_response())
}
