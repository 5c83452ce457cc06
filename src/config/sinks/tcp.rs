//! The settings of a `tcp` sink.

use super::NetworkSink;
use super::delivery::NETWORK_KEYS;
use crate::config::network::read::remote;
use crate::config::{Node, Remote, Result};

pub const KEYS: &[&[&str]] = &[&["address"], NETWORK_KEYS];

#[derive(Clone, Debug, PartialEq)]
pub struct TcpSink {
    pub remote: Remote,
}

pub fn read(node: &Node) -> Result<TcpSink> {
    Ok(TcpSink { remote: remote(node)? })
}

impl NetworkSink for TcpSink {
    fn remote(&self) -> &Remote {
        &self.remote
    }

    fn describe(&self) -> String {
        format!("sends over TCP to {}", self.remote.describe())
    }

    fn is_pipelined(&self) -> bool {
        true
    }
}
