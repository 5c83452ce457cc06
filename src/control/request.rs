//! A request to the task that owns the settings.

use serde_json::Value;
use tokio::sync::oneshot;

use super::{Change, ChangeError};

pub struct ChangeRequest {
    pub processor: String,
    pub change: Change,
    /// Gets the processor's settings, once they are in force.
    pub reply: oneshot::Sender<Result<Value, ChangeError>>,
}
