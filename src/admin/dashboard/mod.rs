//! Serves the dashboard's files, which are built into the binary as they stand in `page/`.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::response::{IntoResponse, Response};

use super::ApiError;

/// The page shows text from logs. Trusted types make the browser refuse to parse any string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "api.js",
    "base.css",
    "chart.js",
    "columns.js",
    "connection.js",
    "controls.css",
    "data.css",
    "dom.js",
    "format.js",
    "group.js",
    "groups.js",
    "health.js",
    "icon.svg",
    "layout.css",
    "main.js",
    "override-form.js",
    "overrides.js",
    "parts.js",
    "poll.js",
    "scales.js",
    "summary.js",
    "theme.js",
    "token.js",
    "traffic.js",
    "worker.js",
];

pub async fn page() -> Response {
    respond("text/html; charset=utf-8", include_str!("page/index.html"))
}

pub async fn file(Path(name): Path<String>) -> Result<Response, ApiError> {
    let (_, content) = (FILES.iter().find(|(known, _)| *known == name))
        .ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "the dashboard has no such file; it is at /"))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(respond(content_type, content))
}

fn respond(content_type: &'static str, content: &'static str) -> Response {
    let headers =
        [(CONTENT_TYPE, content_type), (CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "same-origin")];
    (headers, content).into_response()
}
