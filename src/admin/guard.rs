//! The checks before every route: origin, token, rate limit and timeout.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, RETRY_AFTER, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::rate_limit::Access;
use super::{AdminState, ApiError, site};
use crate::config::{RATE_LIMIT_KEYS, Token};
use crate::fixed_limits::API_REQUEST_TIME;

/// For every answer that does not set them itself.
const ANSWER_HEADERS: [(HeaderName, &str); 3] = [
    (CACHE_CONTROL, "no-store"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// Only `Data` needs the token, and is rate limited.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// The dashboard's own files, which any site may link to.
    Page,
    Probe,
    Metrics,
    Data,
}

impl Route {
    fn of(path: &str) -> Self {
        match path {
            "/healthz" | "/readyz" => Self::Probe,
            "/metrics" => Self::Metrics,
            _ if path == "/" || path.starts_with("/dashboard/") => Self::Page,
            _ => Self::Data,
        }
    }
}

pub async fn admit(State(admin): State<Arc<AdminState>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&admin, &request) {
        Some(refusal) => refusal,
        None => tokio::time::timeout(API_REQUEST_TIME, next.run(request)).await.unwrap_or_else(|_| {
            let message =
                format!("the request was not sent and answered within the limit of {API_REQUEST_TIME:?}");
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message).into_response()
        }),
    };
    for (name, value) in ANSWER_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn refusal(admin: &AdminState, request: &Request) -> Option<Response> {
    let (headers, route) = (request.headers(), Route::of(request.uri().path()));
    let token = admin.pipeline.borrow().api.as_ref().and_then(|api| api.token.clone());
    // Metrics name groups, so a page must not get at them by DNS rebinding.
    let needs_token = route == Route::Data || (route == Route::Metrics && site::may_be_rebound(headers));
    let refusal = match &token {
        Some(token) if needs_token => check_token(headers, token),
        Some(_) => None,
        None if route == Route::Page => check_host(headers),
        // Only here, since another site's page cannot send a token without CORS, which is never granted.
        None => check_host(headers).or_else(|| check_site(headers)),
    };
    refusal.or_else(|| if route == Route::Data { check_rate_limit(admin, request) } else { None })
}

fn check_token(headers: &HeaderMap, token: &Token) -> Option<Response> {
    let message = match headers.get(AUTHORIZATION) {
        Some(given) if token.accepts(given.as_bytes()) => return None,
        Some(_) => "the token is wrong; send `Authorization: Bearer TOKEN` with the worker's api.token",
        None => "this route needs the header `Authorization: Bearer TOKEN`",
    };
    Some(([(WWW_AUTHENTICATE, "Bearer")], ApiError::new(StatusCode::UNAUTHORIZED, message)).into_response())
}

fn check_host(headers: &HeaderMap) -> Option<Response> {
    let message = "the Host header is not loopback; use 127.0.0.1 or localhost, or set api.token";
    (!site::has_loopback_host(headers)).then(|| ApiError::new(StatusCode::FORBIDDEN, message).into_response())
}

fn check_site(headers: &HeaderMap) -> Option<Response> {
    let message = format!(
        "the {} header shows another site's page, which may not use the API; open the dashboard at the API's own \
         address, and let any proxy pass Host on or set X-Forwarded-Host",
        site::foreign_header(headers)?
    );
    Some(ApiError::new(StatusCode::FORBIDDEN, message).into_response())
}

fn check_rate_limit(admin: &AdminState, request: &Request) -> Option<Response> {
    // POST counts as a read, because the only POST route is a metrics query.
    let is_write = matches!(*request.method(), Method::PATCH | Method::PUT | Method::DELETE);
    let access = if is_write { Access::Write } else { Access::Read };
    let is_polling =
        !is_write && (site::names_a_language(request.headers()) || request.uri().path() == "/v1/overview");
    let wait = admin.rate_limiter.take(access, is_polling).err()?;
    let (name, value) = (RATE_LIMIT_KEYS[access as usize], admin.rate_limiter.value(access));
    let state = if is_polling { "has no more room for dashboards" } else { "is used up" };
    let message = format!("the quota {name} ({value}) {state}; try again in {wait} s");
    Some(([(RETRY_AFTER, wait)], ApiError::new(StatusCode::TOO_MANY_REQUESTS, message)).into_response())
}
