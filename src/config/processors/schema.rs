//! What the reader of one type of processor is given, and must provide.

use super::{OverflowAction, ProcessorKind};
use crate::config::{Clock, Pipeline};
use crate::config::{Node, Result};
use crate::query::Syntax;

/// How one type of processor is written in a pipeline file.
pub struct ProcessorSchema {
    /// The keys of this type, in addition to those that every processor has.
    pub keys: &'static [&'static str],
    pub group_by_key: &'static str,
    pub ignore_when_missing_key: &'static str,
    pub default_max_groups: usize,
    /// Whether `scope` defaults to `fleet` in a pipeline with a store.
    pub prefers_fleet: bool,
    /// Reads the settings, given the processor's mapping and its id.
    pub read: fn(&Node, &str, ProcessorContext) -> Result<(ProcessorKind, OverflowAction)>,
}

/// What the rest of the pipeline allows a processor to do.
#[derive(Clone, Copy)]
pub struct ProcessorContext {
    pub clock: Clock,
    pub has_overflow_sinks: bool,
    pub syntax: Syntax,
    pub has_store: bool,
}

impl ProcessorContext {
    pub fn of(pipeline: &Pipeline) -> Self {
        Self {
            clock: pipeline.event_fields.clock,
            has_overflow_sinks: !pipeline.overflow.is_empty(),
            syntax: pipeline.syntax,
            has_store: pipeline.store.is_some(),
        }
    }
}

pub fn action(node: &Node, context: ProcessorContext) -> Result<OverflowAction> {
    let action = node.choice(&OverflowAction::NAMES)?;
    if action == OverflowAction::OverflowRouting && !context.has_overflow_sinks {
        return Err(node.error(
            "overflow_routing has no sink to send to; add one at the top level, \
             as in `overflow: [{type: file, path: excess.log}]`",
        ));
    }
    Ok(action)
}
