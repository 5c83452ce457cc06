//! Reads a tree into settings, and refuses what is unknown, out of range or contradictory.
//!
//! To add a key, put it in the list that its mapping allows, and read it below that. Then add it to
//! `docs/pipeline.schema.json` and `fixtures/every-key.yaml`.

use std::time::Duration;

use serde_json::Value;

use super::{
    Clock, EventFields, FlowControl, Node, Pipeline, ProcessorContext, Result, Source, processor_entries,
    read_api, read_processors, read_sinks, read_sources,
};
use crate::event::Path;
use crate::fixed_limits;
use crate::query::Syntax;

const KEYS: &[&str] = &[
    "sources",
    "processors",
    "processor_groups",
    "sinks",
    "overflow",
    "message_field",
    "clock",
    "time_field",
    "time_format",
    "time_zone",
    "max_line_bytes",
    "use_legacy_search_syntax",
    "shutdown_timeout",
    "data_dir",
    "store",
    "flow_control",
    "api",
    // Only `test` and `check` read these, so that a mistake in one stops no worker.
    "tests",
];
const DEFAULT_MAX_LINE_BYTES: usize = 4 << 20;
const DEFAULT_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);
const PROCESSORS_EXAMPLE: &str = "`processors: [{type: throttle, threshold: 1000, window: 1m}]`";

/// The settings needed to read and query events: sources, message fields and query syntax.
pub struct Input {
    pub sources: Vec<Source>,
    pub message_fields: Vec<Path>,
    pub max_line_bytes: usize,
    pub syntax: Syntax,
}

pub fn pipeline(tree: &Value) -> Result<Pipeline> {
    let root = Node::root(tree);
    if tree.is_null() {
        return Err(root.error(format!("the file is empty; it needs at least {PROCESSORS_EXAMPLE}")));
    }
    if let Some(problem) = pasted_in_the_wrong_place(tree) {
        return Err(root.error(problem));
    }
    root.allow_keys(&[KEYS])?;
    let Input { sources, message_fields, max_line_bytes, syntax } = input(tree)?;
    let (sinks, overflow) = read_sinks(&root, &sources)?;
    let clocks = [("arrival", Clock::Arrival), ("event", Clock::Event)];
    let (time_fields, finds_time_in_lines) =
        root.optional("time_field", time_fields)?.unwrap_or_else(|| (default_time_fields(), false));
    let event_fields = EventFields {
        message_fields,
        clock: root.optional("clock", |node| node.choice(&clocks))?.unwrap_or(Clock::Arrival),
        time_fields,
        finds_time_in_lines,
        time_format: root.optional("time_format", Node::time_format)?,
        time_zone: root.optional("time_zone", Node::time_zone)?.unwrap_or_default(),
    };
    let store = root.optional("store", super::store::read)?;
    let context = ProcessorContext {
        clock: event_fields.clock,
        has_overflow_sinks: !overflow.is_empty(),
        annotates_overflow: overflow.iter().any(|sink| sink.annotates),
        syntax,
        has_store: store.is_some(),
    };
    let processors = read_processors(&processor_entries(&root, syntax)?, context)?;
    if processors.is_empty() {
        let problem = format!("there is no limit; add a throttle or a quota, as in {PROCESSORS_EXAMPLE}");
        return Err(root.error_at("processors", problem));
    }
    Ok(Pipeline {
        sources,
        processors,
        sinks,
        overflow,
        event_fields,
        max_line_bytes,
        syntax,
        shutdown_timeout: root
            .optional("shutdown_timeout", Node::duration)?
            .unwrap_or(DEFAULT_SHUTDOWN_TIMEOUT),
        data_dir: root.optional("data_dir", Node::file_path)?,
        store,
        flow_control: root
            .optional("flow_control", |node| FlowControl::default().with_keys(node))?
            .unwrap_or_default(),
        api: root.optional("api", read_api)?,
        is_dry_run: false,
    })
}

/// Recognises a Datadog export, or a part of one, that stands where a pipeline should.
fn pasted_in_the_wrong_place(tree: &Value) -> Option<String> {
    let has = |node: &Value, key| node.get(key).is_some();
    let configs = [
        (".data.attributes.config", &tree["data"]["attributes"]["config"]),
        (".data[0].attributes.config", &tree["data"][0]["attributes"]["config"]),
        (".attributes.config", &tree["attributes"]["config"]),
        (".config", &tree["config"]),
        (".", tree),
    ];
    let is_config = |config: &Value| {
        has(config, "destinations")
            && (has(config, "processor_groups") || has(config, "pipeline_type") || has(config, "sources"))
    };
    if let Some((path, _)) = configs.iter().find(|(_, config)| is_config(config)) {
        return Some(format!(
            "this is a Datadog pipeline export, whose sources and `destinations` do not carry over; take its \
             processors with `jq '{path} | {{processor_groups, processors, use_legacy_search_syntax}}'`, and add \
             logweir's `sources` and `sinks`"
        ));
    }
    let first = tree.get(0).unwrap_or(tree);
    if has(first, "type") {
        Some(format!("a processor belongs in a list, as in {PROCESSORS_EXAMPLE}"))
    } else if has(first, "processors") && (has(first, "include") || has(first, "inputs")) {
        Some(
            "a processor group belongs in a list, as in `processor_groups: [{include: …, processors: […]}]`"
                .into(),
        )
    } else {
        None
    }
}

pub fn input(tree: &Value) -> Result<Input> {
    let root = Node::root(tree);
    let max_line_bytes =
        root.optional("max_line_bytes", |node| node.size(1..=fixed_limits::LINE_BYTES as u64))?;
    Ok(Input {
        sources: read_sources(&root)?,
        message_fields: root.optional("message_field", some_fields)?.unwrap_or_else(default_message_fields),
        max_line_bytes: max_line_bytes.map_or(DEFAULT_MAX_LINE_BYTES, |bytes| bytes as usize),
        syntax: match root.optional("use_legacy_search_syntax", Node::boolean)? {
            Some(true) => Syntax::Legacy,
            _ => Syntax::Current,
        },
    })
}

pub fn default_message_fields() -> Vec<Path> {
    ["message", "msg", "log", "MESSAGE"].map(Path::key).into()
}

pub(super) fn default_time_fields() -> Vec<Path> {
    ["timestamp", "@timestamp", "time", "ts"].map(Path::key).into()
}

/// The fields, and whether one was `auto`, which stands for the default fields and then the line itself.
fn time_fields(node: &Node) -> Result<(Vec<Path>, bool)> {
    let (mut fields, mut has_auto) = (Vec::new(), false);
    for item in node.not_empty(node.one_or_more()?)? {
        if item.text().is_ok_and(|text| text.trim() == "auto") {
            fields.extend(default_time_fields());
            has_auto = true;
        } else {
            fields.push(item.field()?);
        }
    }
    Ok((fields, has_auto))
}

fn some_fields(node: &Node) -> Result<Vec<Path>> {
    node.not_empty(node.fields()?)
}
