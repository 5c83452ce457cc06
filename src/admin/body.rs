//! Reads a request's body as JSON whatever its Content-Type, because `curl -d` labels it a form.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde_json::Value;

use super::ApiError;
use crate::fixed_limits::API_REQUEST_BYTES;

/// Whether a connection's request has arrived whole and has no answer yet, so that the wait is ours.
#[derive(Clone, Default)]
pub struct InProgress(Arc<AtomicBool>);

impl InProgress {
    pub fn set(&self, is_so: bool) {
        self.0.store(is_so, Ordering::Relaxed);
    }

    pub fn get(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub async fn read_body(request: Request, state: &(impl Send + Sync)) -> Result<Bytes, ApiError> {
    if request.body().size_hint().lower() > API_REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let in_progress = request.extensions().get::<InProgress>().cloned();
    let bytes = Bytes::from_request(request, state).await.map_err(|error| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        status => ApiError::new(status, error.body_text()),
    })?;
    in_progress.inspect(|in_progress| in_progress.set(true));
    Ok(bytes)
}

pub fn object(bytes: &[u8]) -> Result<Value, ApiError> {
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(ApiError::invalid("the body must be a JSON object, such as {\"threshold\": 100}")),
        Err(error) => Err(ApiError::invalid(format!("the body is not JSON: {error}"))),
    }
}

fn too_large() -> ApiError {
    let message = format!("the body is larger than the limit of {} MiB", API_REQUEST_BYTES >> 20);
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
}
