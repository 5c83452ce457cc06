//! The settings of flow control.

use std::time::Duration;

use super::{Node, Result};
use crate::fixed_limits;

/// Limits on concurrent runs. A run is one connection or request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowControl {
    pub launch_threshold: usize,
    pub runs_threshold: usize,
    pub backlog: usize,
    pub launch_timeout: Duration,
}

impl Default for FlowControl {
    fn default() -> Self {
        let launch_timeout = Duration::from_secs(30);
        Self { launch_threshold: 1_000, runs_threshold: 10_000, backlog: 100_000, launch_timeout }
    }
}

impl FlowControl {
    /// Sets the keys that `node` has, and takes the rest from `self`.
    pub fn with_keys(self, node: &Node) -> Result<FlowControl> {
        node.allow_keys(&[&["launch_threshold", "runs_threshold", "backlog", "launch_timeout"]])?;
        let runs = |key, base| -> Result<usize> {
            Ok(node
                .optional(key, |node| node.count(0..=fixed_limits::RUNS as u64))?
                .map_or(base, |runs| runs as usize))
        };
        Ok(FlowControl {
            launch_threshold: runs("launch_threshold", self.launch_threshold)?,
            runs_threshold: runs("runs_threshold", self.runs_threshold)?,
            backlog: runs("backlog", self.backlog)?,
            launch_timeout: node.optional("launch_timeout", Node::duration)?.unwrap_or(self.launch_timeout),
        })
    }
}
