//! Passes a change to the task that owns the settings, with who asked for it and why.

use std::net::SocketAddr;

use axum::extract::{FromRequest, Query, Request};
use axum::http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::body::{object, read_body};
use super::{AdminState, ApiError};
use crate::config::Node;
use crate::control::{Author, Change, ChangeError, ChangeRequest};
use crate::fixed_limits::REASON_BYTES;

/// The address of a connection's client.
#[derive(Clone, Copy)]
pub struct Caller(pub SocketAddr);

/// A request's body without its `reason`, and its author. A DELETE needs no body, and takes `?reason=` too.
pub struct Submitted(pub Value, pub Author);

#[derive(Deserialize)]
struct Parameters {
    reason: Option<String>,
}

impl<S: Send + Sync> FromRequest<S> for Submitted {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let caller = request.extensions().get().map(|Caller(address)| *address);
        let Query(Parameters { reason }) =
            Query::try_from_uri(request.uri()).map_err(|error| ApiError::invalid(error.body_text()))?;
        let is_delete = request.method() == Method::DELETE;
        let bytes = read_body(request, state).await?;
        let mut body = if is_delete && bytes.trim_ascii().is_empty() { json!({}) } else { object(&bytes)? };
        let node = Node::root(&body);
        if is_delete {
            node.allow_keys(&[&["reason"]])?;
        }
        let reason = node.optional("reason", Node::text)?.or(reason).filter(|text| !text.trim().is_empty());
        if reason.as_ref().is_some_and(|text| text.len() > REASON_BYTES) {
            return Err(node
                .error_at("reason", format!("the limit is {REASON_BYTES} bytes; shorten it"))
                .into());
        }
        body.as_object_mut().and_then(|keys| keys.shift_remove("reason"));
        Ok(Self(body, Author { caller, reason }))
    }
}

pub async fn submit(admin: &AdminState, change: Change, author: Author) -> Result<Value, ChangeError> {
    let (reply, outcome) = oneshot::channel();
    // If the control task has ended, the reply channel is dropped with the request.
    let _ = admin.changes.send(ChangeRequest { change, author, reply }).await;
    outcome.await.unwrap_or(Err(ChangeError::ShuttingDown))
}
