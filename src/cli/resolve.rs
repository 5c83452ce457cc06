//! Flags, and the pipeline file that they name, become settings.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{self, PathBuf};

use clap::Subcommand;
use encoding_rs_io::DecodeReaderBytes;
use serde_json::{Value, json};

use super::args::{Command, InputFlags, PipelineFlags, QueryFlags, RunFlags, query_text};
use super::draft::Draft;
use super::rate;
use crate::config::{Error, Pipeline, PipelineFile, SinkKind, Source, SourceKind, read};
use crate::event::Path;
use crate::fixed_limits::PIPELINE_FILE_BYTES;
use crate::query::Query;

pub struct RunOptions {
    pub threads: usize,
    pub quiet: bool,
    pub report: Option<PathBuf>,
    pub config: Option<PathBuf>,
}

pub struct QueryRequest {
    pub query: Query,
    pub sources: Vec<Source>,
    pub message_fields: Vec<Path>,
    pub max_line_bytes: usize,
    pub count: bool,
    pub explain: bool,
}

pub fn run_options(RunFlags { pipeline, threads, quiet, report, .. }: RunFlags) -> RunOptions {
    RunOptions { threads: threads.count(), quiet, report, config: pipeline.config }
}

pub fn query_request(flags: QueryFlags) -> Result<QueryRequest, String> {
    if !env::args_os().any(|arg| arg == "--") {
        query_text(&flags.query)?;
    }
    let mut draft = Draft::new(json!({}));
    write_files(&mut draft, &flags.files);
    write_input(&mut draft, &flags.input);
    let read::Input { mut sources, message_fields, max_line_bytes, syntax } =
        read::input(&draft.tree).map_err(|error| explain(&error, &draft, None))?;
    let query = Query::parse_as(syntax, &flags.query).map_err(|error| error.to_string())?;
    restore_paths(&mut sources, &flags.files);
    Ok(QueryRequest {
        query,
        sources,
        message_fields,
        max_line_bytes,
        count: flags.count,
        explain: flags.explain,
    })
}

pub fn pipeline(flags: &PipelineFlags) -> Result<Pipeline, String> {
    pipeline_with(flags, read_file)
}

/// `content` gives the bytes of the pipeline file.
pub fn pipeline_with(
    flags: &PipelineFlags,
    content: impl FnOnce(&path::Path) -> Result<Vec<u8>, String>,
) -> Result<Pipeline, String> {
    adjusted_pipeline(flags, content, |_| {})
}

/// `adjust` has the last word on the tree of settings.
pub fn adjusted_pipeline(
    flags: &PipelineFlags,
    content: impl FnOnce(&path::Path) -> Result<Vec<u8>, String>,
    adjust: fn(&mut Value),
) -> Result<Pipeline, String> {
    refuse_misplaced_command(&flags.files)?;
    let file = match &flags.config {
        Some(path) => {
            refuse_flags_that_a_file_replaces(flags)?;
            Some(parse_file(path, &content(path)?)?)
        }
        None => None,
    };
    let mut draft = match &file {
        Some(file) => from_file(file, &flags.files)?,
        None => from_flags(flags)?,
    };
    if !flags.time_field.is_empty() {
        draft.set("--time-field", "time_field", fields(&flags.time_field));
        draft.set("--time-field", "clock", "event");
    }
    draft.set("--time-format", "time_format", flags.time_format.clone());
    if flags.dry_run {
        count_only(&mut draft.tree);
    }
    adjust(&mut draft.tree);
    let mut pipeline = read::pipeline(&draft.tree).map_err(|error| explain(&error, &draft, file.as_ref()))?;
    restore_paths(&mut pipeline.sources, &flags.files);
    if let Some((sink, path)) = pipeline.overflow.first_mut().zip(flags.overflow.clone()) {
        sink.kind = SinkKind::File { path };
    }
    Ok(pipeline)
}

fn explain(error: &Error, draft: &Draft, file: Option<&PipelineFile>) -> String {
    draft.blame(error).or_else(|| Some(file?.explain(error))).unwrap_or_else(|| error.problem.clone())
}

fn one_throttle() -> Draft {
    Draft::new(json!({"processors": [{"type": "throttle"}]}))
}

fn from_flags(flags: &PipelineFlags) -> Result<Draft, String> {
    if flags.rate.is_empty() && flags.total.is_empty() {
        return Err(
            "there is no limit; give one, as in `logweir --rate 100/s`, or a pipeline file with --config \
                    (see --help)"
                .into(),
        );
    }
    let actions =
        [("--dry-run", flags.dry_run), ("--delay", flags.delay), ("--overflow", flags.overflow.is_some())];
    let actions: Vec<_> = actions.iter().filter(|(_, given)| *given).map(|(flag, _)| *flag).collect();
    if actions.len() > 1 {
        return Err(format!("{} each say what happens to the excess; keep one", actions.join(" and ")));
    }
    let mut draft = one_throttle();
    write_files(&mut draft, &flags.files);
    write_pipeline(&mut draft, flags)?;
    Ok(draft)
}

/// Writes the flags that cannot go with `--config`.
fn write_pipeline(draft: &mut Draft, flags: &PipelineFlags) -> Result<(), String> {
    rate::write(draft, &flags.rate, &flags.total, &flags.burst)?;
    draft.set_in_throttle("--include", "include", flags.include.clone());
    draft.set_in_throttle("--exclude", "exclude", flags.exclude.clone());
    draft.set_in_throttle("--group-by", "group_by", fields(&flags.group_by));
    draft.set_in_throttle("--by-pattern", "group_by_pattern", flags.by_pattern.then_some(true));
    draft.set_in_throttle("--summary", "summary", flags.summary.clone());
    draft.set_in_throttle("--delay", "overflow_action", flags.delay.then_some("delay"));
    if let Some(path) = &flags.overflow {
        draft.set_in_throttle("--overflow", "overflow_action", "overflow_routing");
        draft.push("--overflow", "overflow", file_at(path));
    }
    for address in &flags.listen {
        draft.push("--listen", "sources", json!({"type": "tcp", "address": address}));
    }
    for address in &flags.connect {
        draft.push("--connect", "sinks", json!({"type": "tcp", "address": address}));
    }
    draft.set("--api", "api", flags.api.as_ref().map(|address| json!({"address": address})));
    write_input(draft, &flags.input);
    Ok(())
}

fn write_input(draft: &mut Draft, flags: &InputFlags) {
    let source_flags = [
        ("--format", "format", &flags.format),
        ("--regex", "regex", &flags.regex),
        ("--multiline-start", "multiline_start", &flags.multiline_start),
    ];
    for (flag, key, value) in source_flags.into_iter().filter(|(.., value)| value.is_some()) {
        if draft.tree["sources"].is_null() {
            draft.push(flag, "sources", json!({"type": "stdin"}));
        }
        draft.set_in_sources(flag, key, &json!(value));
    }
    draft.set("--message-field", "message_field", fields(&flags.message_field));
    draft.set("--legacy-syntax", "use_legacy_search_syntax", flags.legacy_syntax.then_some(true));
    draft.set("--max-line-bytes", "max_line_bytes", flags.max_line_bytes.clone());
}

fn write_files(draft: &mut Draft, files: &[PathBuf]) {
    for path in files {
        draft.push(
            "FILE",
            "sources",
            if path.as_os_str() == "-" { json!({"type": "stdin"}) } else { file_at(path) },
        );
    }
}

fn file_at(path: &path::Path) -> Value {
    json!({"type": "file", "path": path.to_string_lossy()})
}

/// The tree holds only Unicode, and a file's name need not be. FILE arguments are the first sources.
fn restore_paths(sources: &mut [Source], files: &[PathBuf]) {
    for (source, given) in sources.iter_mut().zip(files) {
        if let SourceKind::File { path } = &mut source.kind {
            path.clone_from(given);
        }
    }
}

/// Splits at the commas that are neither quoted nor escaped.
fn fields(values: &[String]) -> Option<Vec<&str>> {
    let fields = values.iter().flat_map(|value| {
        let (mut quoted, mut escaped) = (false, false);
        value.split(move |c| {
            let is_plain = !escaped;
            escaped = is_plain && c == '\\';
            quoted ^= is_plain && c == '"';
            is_plain && !quoted && c == ','
        })
    });
    (!values.is_empty()).then(|| fields.collect())
}

fn refuse_flags_that_a_file_replaces(flags: &PipelineFlags) -> Result<(), String> {
    let mut draft = one_throttle();
    write_pipeline(&mut draft, flags)?;
    match draft.first_flag() {
        Some(flag) => Err(format!("{flag} cannot go with --config; put that setting in the pipeline file")),
        None => Ok(()),
    }
}

/// `logweir -c pipeline.yaml check` would otherwise start a run.
fn refuse_misplaced_command(files: &[PathBuf]) -> Result<(), String> {
    let missing = files.first().filter(|path| !path.exists()).and_then(|path| path.to_str());
    match missing.filter(|name| Command::has_subcommand(name)) {
        Some(command) => Err(format!("the command comes before the flags: `logweir {command} …`")),
        None => Ok(()),
    }
}

fn from_file(file: &PipelineFile, files: &[PathBuf]) -> Result<Draft, String> {
    // The file must be good as it stands, or a flag could hide a fault in it.
    read::pipeline(&file.tree).map_err(|error| file.explain(&error))?;
    let mut draft = Draft::new(file.tree.clone());
    if !files.is_empty() {
        let replaced = draft.tree["sources"].take();
        write_files(&mut draft, files);
        for key in read::lines::KEYS {
            draft.set_in_sources("FILE", key, &replaced[0][key]);
        }
    }
    Ok(draft)
}

/// What `--dry-run` does. The actions that are removed default to `overflow_action`.
fn count_only(tree: &mut Value) {
    for processor in tree["processors"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)
    {
        for key in ["drop_events", "too_many_buckets_action", "max_delay_bytes"] {
            processor.shift_remove(key);
        }
        processor.insert("overflow_action".into(), "no_action".into());
    }
}

pub fn read_file(path: &path::Path) -> Result<Vec<u8>, String> {
    let name = path.display();
    let cannot_read = |error| format!("cannot read the pipeline file {name}: {error}");
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(cannot_read)?;
    file.take(PIPELINE_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(cannot_read)?;
    if bytes.len() > PIPELINE_FILE_BYTES {
        let limit = PIPELINE_FILE_BYTES >> 20;
        return Err(format!(
            "{name}: larger than the limit of {limit} MiB for a pipeline file; is it the right file?"
        ));
    }
    Ok(bytes)
}

fn parse_file(path: &path::Path, bytes: &[u8]) -> Result<PipelineFile, String> {
    let (name, mut decoded) = (path.display().to_string(), Vec::new());
    DecodeReaderBytes::new(bytes).read_to_end(&mut decoded).map_err(|error| format!("{name}: {error}"))?;
    let text = str::from_utf8(&decoded).map_err(|error| {
        let line = 1 + memchr::memchr_iter(b'\n', &decoded[..error.valid_up_to()]).count();
        format!("{name}:{line}: this line is not UTF-8; save the file as UTF-8")
    })?;
    PipelineFile::parse(&name, text, &|variable| env::var(variable).ok())
}
