//! The call that reads and replaces the fleet's emergency overrides.

use std::sync::LazyLock;

use redis::{Script, ScriptInvocation};

/// The format's version is in the content rather than here, so that a worker notices a newer one.
pub const OVERRIDES_KEY: &str = "logweir:overrides";

static SWAP: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("overrides.lua")));

pub struct SharedOverrides {
    /// The store's clock, in milliseconds.
    pub time: i64,
    pub revision: String,
    /// Empty if the caller has this revision.
    pub content: Vec<u8>,
}

/// `replacement` is a revision and its content. It is written only if the store still has `revision`.
pub fn call(revision: &str, replacement: Option<(String, String)>) -> ScriptInvocation<'static> {
    let mut call = SWAP.key(OVERRIDES_KEY);
    call.arg(revision).arg(replacement);
    call
}
