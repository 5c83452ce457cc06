//! The settings of a `forward` sink.

use super::NetworkSink;
use super::delivery::NETWORK_KEYS;
use crate::config::network::read::remote;
use crate::config::{Node, Remote, Result};
use crate::fixed_limits::FORWARD_NAME_BYTES;

pub const KEYS: &[&[&str]] = &[&["address", "tag", "require_ack", "retain_metadata"], NETWORK_KEYS];

#[derive(Clone, Debug, PartialEq)]
pub struct ForwardSink {
    pub remote: Remote,
    /// The tag for events that have none.
    pub tag: String,
    pub require_ack: bool,
    pub retain_metadata: bool,
}

pub fn read(node: &Node) -> Result<ForwardSink> {
    let tag = node.optional("tag", Node::name)?.unwrap_or_else(|| "logweir".into());
    if tag.len() > FORWARD_NAME_BYTES {
        return Err(node.error_at("tag", format!("is too long; the limit is {FORWARD_NAME_BYTES} bytes")));
    }
    Ok(ForwardSink {
        remote: remote(node)?,
        tag,
        require_ack: node.optional("require_ack", Node::boolean)?.unwrap_or(true),
        retain_metadata: node.optional("retain_metadata", Node::boolean)?.unwrap_or(false),
    })
}

impl NetworkSink for ForwardSink {
    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn describe(&self) -> String {
        format!(
            "forwards to {}, {} acks{}; events with no tag get `{}`",
            self.remote.describe(),
            if self.require_ack { "with" } else { "without" },
            if self.retain_metadata { ", keeping Fluent Bit's metadata" } else { "" },
            self.tag,
        )
    }

    fn is_pipelined(&self) -> bool {
        true
    }
}
