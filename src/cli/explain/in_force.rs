//! Reads the answer of a worker's `GET /v1/processors` back into the processors that it runs.

use std::sync::Arc;

use serde_json::Value;

use crate::config::{
    Error, Node, Override, PROCESSOR_GROUP_KEY, Pipeline, ProcessorConfig, ProcessorContext, ProcessorEntry,
    ProcessorGroup, read_processors, throttle,
};
use crate::control::shown::{self, EMERGENCY_KEY, remove_shown_keys};
use crate::query::Syntax;

/// The answer does not give the clock or the syntax of queries, so those are `pipeline`'s.
pub fn processors(mut answer: Value, pipeline: &Pipeline) -> Result<Vec<ProcessorConfig>, Error> {
    let context =
        ProcessorContext { has_overflow_sinks: true, has_store: true, ..ProcessorContext::of(pipeline) };
    shown::entries(answer.get_mut("processors")).for_each(remove_shown_keys);
    let shown = Node::root(&answer).required("processors", "[]")?.items()?;
    let own_keys = |node: &Node| {
        let mut keys = node.entries()?.clone();
        keys.retain(|key, _| ![EMERGENCY_KEY, PROCESSOR_GROUP_KEY].contains(&key.as_str()));
        Ok(Value::Object(keys))
    };
    let trees = shown.iter().map(own_keys).collect::<Result<Vec<_>, Error>>()?;
    let entries = shown.iter().zip(&trees).map(|(node, tree)| {
        let group = node.optional(PROCESSOR_GROUP_KEY, |node| group(node, context.syntax))?;
        Ok(ProcessorEntry { node: Node::root(tree), group })
    });
    let mut processors = read_processors(&entries.collect::<Result<Vec<_>, Error>>()?, context)?;
    for (node, processor) in shown.iter().zip(&mut processors) {
        let action = processor.overflow_action;
        let Some(settings) = processor.throttle_mut() else { continue };
        for (place, node) in node.list(EMERGENCY_KEY)?.iter().enumerate() {
            let read = throttle::read_override(node, settings.limit, action, context.syntax)?;
            settings.overrides.insert(place, Override { is_emergency: true, ..read });
        }
    }
    Ok(processors)
}

fn group(node: &Node, syntax: Syntax) -> Result<Arc<ProcessorGroup>, Error> {
    Ok(Arc::new(ProcessorGroup {
        id: node.required("id", "group")?.name()?,
        display_name: node.optional("display_name", Node::text)?,
        enabled: node.required("enabled", "true")?.boolean()?,
        include: node.required("include", "\"*\"")?.query(syntax)?,
        is_branch: false,
        has_null_include: false,
    }))
}
