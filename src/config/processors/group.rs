//! Datadog's processor groups, whose `include` and `enabled` apply to each processor inside.
//!
//! They are unrelated to the groups of `group_by`. A pipeline stays one list of processors, each of which
//! knows its processor group.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::write::join;
use crate::config::{Ids, Node, Result};
use crate::query::{Query, Syntax};

/// Under this key the API shows a processor's group.
pub const PROCESSOR_GROUP_KEY: &str = "processor_group";
const KEYS: &[&str] = &["id", "display_name", "enabled", "include", "inputs", "processors"];

#[derive(Debug, PartialEq)]
pub struct ProcessorGroup {
    pub id: String,
    pub display_name: Option<String>,
    pub enabled: bool,
    pub include: Query,
    /// It has `include:` with nothing after it.
    pub has_null_include: bool,
    /// Its `inputs` do not name what is listed before it, so Datadog would not run the two in a row.
    pub is_branch: bool,
}

impl ProcessorGroup {
    pub fn to_tree(&self) -> Value {
        let Self { id, display_name, enabled, include, .. } = self;
        join([
            json!({"id": id, "display_name": display_name, "enabled": enabled, "include": include.source()}),
        ])
    }
}

/// A processor that is yet to be read.
pub struct ProcessorEntry<'a> {
    pub node: Node<'a>,
    pub group: Option<Arc<ProcessorGroup>>,
}

/// The processors of a pipeline in order, in groups or not. Datadog's older exports have their groups under
/// `processors`.
pub fn processor_entries<'a>(root: &Node<'a>, syntax: Syntax) -> Result<Vec<ProcessorEntry<'a>>> {
    let (processors, groups) = (root.list("processors")?, root.list("processor_groups")?);
    let are_all_groups = !groups.is_empty();
    // An export may give its groups under both keys.
    if are_all_groups
        && !processors.is_empty()
        && !processors.iter().map(Node::value).eq(groups.iter().map(Node::value))
    {
        let problem =
            "`processor_groups` also lists processors, so their order is unclear; move these into a group";
        return Err(root.error_at("processors", problem));
    }
    let items = if are_all_groups { groups } else { processors };
    let mut ids = Ids::reserve(items.iter().filter(|item| is_group(item.value())))?;
    let mut entries = Vec::new();
    for (place, item) in items.iter().enumerate() {
        if are_all_groups && item.get("type").is_some() {
            return Err(item.error("this is a processor, not a group; put it in a group's `processors`"));
        } else if are_all_groups || is_group(item.value()) {
            let group = Arc::new(read_group(item, items[..place].last(), &mut ids, syntax)?);
            let nodes = item.required("processors", "[{type: filter, include: \"env:prod\"}]")?.items()?;
            entries.extend(nodes.into_iter().map(|node| ProcessorEntry { node, group: Some(group.clone()) }));
        } else {
            entries.push(ProcessorEntry { node: item.clone(), group: None });
        }
    }
    Ok(entries)
}

/// The keys of each processor in a pipeline's tree, for flags that change them all.
pub fn processor_trees(tree: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let lists = tree.as_object_mut().into_iter().flatten();
    let lists = lists.filter(|(key, _)| ["processors", "processor_groups"].contains(&key.as_str()));
    let items = lists.filter_map(|(_, list)| list.as_array_mut()).flatten();
    let processors = items.flat_map(|item| match is_group(item) {
        true => item["processors"].as_array_mut().map(Vec::as_mut_slice).unwrap_or_default(),
        false => std::slice::from_mut(item),
    });
    processors.filter_map(Value::as_object_mut)
}

fn is_group(item: &Value) -> bool {
    item.get("type").is_none() && item.get("processors").is_some()
}

fn read_group(node: &Node, previous: Option<&Node>, ids: &mut Ids, syntax: Syntax) -> Result<ProcessorGroup> {
    node.allow_keys(&[KEYS])?;
    let inputs = node.value()["inputs"].as_array().filter(|inputs| !inputs.is_empty());
    Ok(ProcessorGroup {
        id: ids.of(node, "group")?,
        display_name: node.optional("display_name", Node::text)?,
        enabled: node.optional("enabled", Node::boolean)?.unwrap_or(true),
        include: node.optional("include", |node| node.query(syntax))?.unwrap_or_else(Query::everything),
        has_null_include: node.value().get("include").is_some_and(Value::is_null),
        is_branch: inputs
            .zip(previous)
            .is_some_and(|(inputs, previous)| !inputs.contains(&previous.value()["id"])),
    })
}
