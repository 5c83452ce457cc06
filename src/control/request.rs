//! A request to the task that owns the settings.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use crate::config::{Error, Node, shorten};

pub struct ChangeRequest {
    pub change: Change,
    pub author: Author,
    /// Gets the processor's settings, once they are stored and in force. For the limits it gets null.
    pub reply: oneshot::Sender<Result<Value, ChangeError>>,
}

pub enum Change {
    /// Sets these keys. Null removes one.
    Patch {
        processor: String,
        body: Value,
    },
    PutOverride {
        processor: String,
        name: String,
        body: Value,
    },
    DeleteOverride {
        processor: String,
        name: String,
    },
    PatchLimits(Value),
}

/// Who asked for a change, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub caller: Option<SocketAddr>,
    pub reason: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("the change was not made, because it cannot be stored: {0}")]
    NotStored(String),
    #[error("the worker is shutting down")]
    ShuttingDown,
}

impl From<Error> for ChangeError {
    fn from(error: Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl ChangeError {
    pub fn no_processor(id: &str) -> Self {
        Self::NotFound(format!("there is no processor `{}`; /v1/processors lists them", shorten(id)))
    }
}

/// Splits a request's body into its settings and its `ttl`.
pub fn split_ttl(body: &Value) -> Result<(Map<String, Value>, Option<Duration>), Error> {
    let node = Node::root(body);
    let ttl = node.optional("ttl", Node::duration)?;
    if ttl == Some(Duration::ZERO) {
        return Err(node.error_at("ttl", "it would end at once; give a time such as 1h, or leave it out"));
    }
    let mut keys = node.entries()?.clone();
    keys.shift_remove("ttl");
    Ok((keys, ttl))
}
