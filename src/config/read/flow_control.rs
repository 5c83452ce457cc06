//! The `flow_control` key.

use super::{Node, Result};
use crate::config::FlowControl;
use crate::fixed_limits;

/// Sets the keys that `node` has, and takes the rest from `base`.
pub fn over(base: FlowControl, node: &Node) -> Result<FlowControl> {
    node.allow_keys(&[&["launch_threshold", "runs_threshold", "backlog", "launch_timeout"]])?;
    let runs = |key, base| -> Result<usize> {
        Ok(node
            .optional(key, |node| node.count(0..=fixed_limits::RUNS as u64))?
            .map_or(base, |runs| runs as usize))
    };
    Ok(FlowControl {
        launch_threshold: runs("launch_threshold", base.launch_threshold)?,
        runs_threshold: runs("runs_threshold", base.runs_threshold)?,
        backlog: runs("backlog", base.backlog)?,
        launch_timeout: node.optional("launch_timeout", Node::duration)?.unwrap_or(base.launch_timeout),
    })
}
