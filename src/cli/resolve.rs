//! Turns flags, and the pipeline file that they name, into validated settings.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{self, PathBuf};

use clap::Subcommand;
use encoding_rs_io::DecodeReaderBytes;
use serde_json::{Value, json};

use super::args::{Command, ExecFlags, InputFlags, PipelineFlags, QueryFlags, RunFlags, query_text};
use super::error::{Result, SettingsError};
use super::rate;
use super::replay::ReplayFlags;
use super::settings_tree::SettingsTree;
use crate::config::scalar::InvalidValue;
use crate::config::{
    Clock, Error, OverflowAction, ParseFile, Pipeline, PipelineFile, SinkKind, Source, SourceKind, WhenDown,
    processor_trees, read,
};
use crate::event::{Format, Path};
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

/// The command's output is set up as stdin would be, which gives it the same flags and keys.
pub fn exec_flags(ExecFlags { mut run, words }: ExecFlags) -> Result<RunFlags> {
    if words.is_empty() || !run.pipeline.files.is_empty() {
        return Err(SettingsError::NoCommand);
    }
    if !run.pipeline.listen.is_empty() {
        return Err(SettingsError::ListenWithCommand);
    }
    (run.pipeline.files, run.pipeline.wrapped) = (vec!["-".into()], words);
    Ok(run)
}

pub fn query_request(flags: QueryFlags) -> Result<QueryRequest> {
    if !env::args_os().any(|arg| arg == "--") {
        query_text(&flags.query)?;
    }
    let mut settings = SettingsTree::new(json!({}));
    write_files(&mut settings, &flags.files, false);
    write_input(&mut settings, &flags.input);
    let read::Input { mut sources, message_fields, max_line_bytes, syntax } =
        read::input(&settings.tree).map_err(|error| locate(error, &settings, None))?;
    let query = Query::parse_as(syntax, &flags.query)?;
    restore_paths(&mut sources, &flags.files);
    let QueryFlags { count, explain, .. } = flags;
    Ok(QueryRequest { query, sources, message_fields, max_line_bytes, count, explain })
}

/// Only the sinks, and how queries are read. Nothing that a worker with the same file holds is left in it.
pub fn replay_pipeline(flags: &ReplayFlags) -> Result<Pipeline> {
    flags.include.as_deref().map(query_text).transpose()?;
    let file = flags.config.as_ref().map(|path| parse_file(path, &read_file(path)?)).transpose()?;
    let no_file = || json!({"processors": [{"type": "throttle", "threshold": 1, "window": 1}]});
    let mut settings = SettingsTree::new(file.as_ref().map_or_else(no_file, |file| file.tree.clone()));
    let read = |settings: &SettingsTree| {
        read::pipeline(&settings.tree).map_err(|error| locate(error, settings, file.as_ref()))
    };
    // Validate the file by itself first, since the edits take its shape for granted.
    read(&settings)?;
    settings.set("--message-field", "message_field", fields(&flags.message_field));
    settings.set("--legacy-syntax", "use_legacy_search_syntax", flags.legacy_syntax.then_some(true));
    for sink in settings.tree["sinks"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        sink.shift_remove("buffer");
    }
    let mut pipeline = read(&settings)?;
    // The archive keeps the events, so a sink that is down is always worth waiting for.
    pipeline.sinks.iter_mut().for_each(|sink| sink.delivery.when_down = WhenDown::Wait);
    pipeline.event_fields.clock = Clock::Arrival;
    let (sources, processors, overflow) = Default::default();
    Ok(Pipeline { sources, processors, overflow, store: None, api: None, ..pipeline })
}

pub fn pipeline(flags: &PipelineFlags) -> Result<Pipeline> {
    pipeline_with(flags, read_file)
}

/// `content` gives the bytes of the pipeline file.
pub fn pipeline_with(
    flags: &PipelineFlags,
    content: impl FnOnce(&path::Path) -> Result<Vec<u8>>,
) -> Result<Pipeline> {
    adjusted_pipeline(flags, content, |_| {})
}

/// `adjust` edits the tree of settings after the file and the flags, before it is validated.
pub fn adjusted_pipeline(
    flags: &PipelineFlags,
    content: impl FnOnce(&path::Path) -> Result<Vec<u8>>,
    adjust: fn(&mut Value),
) -> Result<Pipeline> {
    pipeline_from(flags, pipeline_file(flags, content, PipelineFile::parse)?.as_ref(), adjust)
}

/// The file that `--config` names, if any.
pub fn pipeline_file(
    flags: &PipelineFlags,
    content: impl FnOnce(&path::Path) -> Result<Vec<u8>>,
    parse: ParseFile,
) -> Result<Option<PipelineFile>> {
    refuse_misplaced_command(&flags.files)?;
    let Some(path) = &flags.config else { return Ok(None) };
    refuse_flags_with_config(flags)?;
    parse_file_with(path, &content(path)?, parse).map(Some)
}

pub fn pipeline_from(
    flags: &PipelineFlags,
    file: Option<&PipelineFile>,
    adjust: fn(&mut Value),
) -> Result<Pipeline> {
    if flags.mark && !flags.dry_run {
        return Err(SettingsError::MarkWithoutDryRun);
    }
    let mut settings = match file {
        Some(file) => from_file(file, flags)?,
        None => from_flags(flags)?,
    };
    if !flags.time_field.is_empty() {
        settings.set("--time-field", "time_field", fields(&flags.time_field));
        settings.set("--time-field", "clock", "event");
    }
    settings.set("--time-format", "time_format", flags.time_format.clone());
    settings.set("--time-zone", "time_zone", flags.time_zone.clone());
    let read = |settings: &SettingsTree| {
        read::pipeline(&settings.tree).map_err(|error| locate(error, settings, file))
    };
    let enforced = flags.mark.then(|| read(&settings)).transpose()?;
    if flags.dry_run {
        apply_dry_run(&mut settings.tree);
    }
    adjust(&mut settings.tree);
    let mut pipeline = read(&settings)?;
    enforced.inspect(|enforced| apply_mark(&mut pipeline, enforced));
    pipeline.event_fields.time_zone.find_local(jiff::tz::TimeZone::try_system)?;
    crate::config::find_local_zones(&mut pipeline.processors, jiff::tz::TimeZone::try_system)?;
    pipeline.is_dry_run = flags.dry_run;
    // Opening an archive takes its lock from the real worker, and may remove events.
    pipeline.overflow.retain(|sink| !(flags.dry_run && sink.kind.archive().is_some()));
    restore_paths(&mut pipeline.sources, &flags.files);
    if !flags.wrapped.is_empty() {
        if let Format::Records(_) = pipeline.sources[0].decoding.layout.format {
            return Err(SettingsError::OtlpWithCommand);
        }
        pipeline.sources[0].kind = SourceKind::Command(flags.wrapped.clone());
    }
    if let Some((sink, path)) = pipeline.overflow.first_mut().zip(flags.overflow.clone()) {
        sink.kind = SinkKind::File { path };
    }
    if let Some((sink, path)) = pipeline.overflow.last_mut().zip(flags.archive.clone())
        && let SinkKind::Archive(archive) = &mut sink.kind
    {
        archive.path = path;
    }
    Ok(pipeline)
}

/// Points the error at the flag or the line of the file that caused it.
fn locate(error: Error, settings: &SettingsTree, file: Option<&PipelineFile>) -> SettingsError {
    match (settings.flag_of(&error), file) {
        (Some(flag), _) => SettingsError::Flag { flag, problem: error.problem },
        (None, Some(file)) => file.explain(&error).into(),
        (None, None) => InvalidValue::from(error.problem).into(),
    }
}

fn one_throttle() -> SettingsTree {
    SettingsTree::new(json!({"processors": [{"type": "throttle"}]}))
}

pub fn from_flags(flags: &PipelineFlags) -> Result<SettingsTree> {
    if flags.rate.is_empty() && flags.total.is_empty() {
        return Err(SettingsError::NoLimit);
    }
    // A file and an archive can both have the excess.
    let routing = match flags.overflow {
        Some(_) => ("--overflow", true),
        None => ("--archive", flags.archive.is_some()),
    };
    let actions = [("--dry-run", flags.dry_run), ("--delay", flags.delay), routing];
    let actions: Vec<_> = actions.iter().filter(|(_, given)| *given).map(|(flag, _)| *flag).collect();
    if actions.len() > 1 {
        return Err(SettingsError::SeveralActions(actions));
    }
    let mut settings = one_throttle();
    write_files(&mut settings, &flags.files, flags.follow);
    write_pipeline(&mut settings, flags)?;
    Ok(settings)
}

/// Writes the flags that cannot go with `--config`.
fn write_pipeline(settings: &mut SettingsTree, flags: &PipelineFlags) -> Result<()> {
    rate::write(settings, &flags.rate, &flags.total, &flags.burst)?;
    settings.set_in_throttle("--include", "include", flags.include.clone());
    settings.set_in_throttle("--exclude", "exclude", flags.exclude.clone());
    settings.set_in_throttle("--group-by", "group_by", fields(&flags.group_by));
    settings.set_in_throttle("--by-pattern", "group_by_pattern", flags.by_pattern.then_some(true));
    settings.set_in_throttle("--summary", "summary", flags.summary.clone());
    settings.set_in_throttle("--summary-groups", "summary_groups", flags.summary_groups.clone());
    settings.set_in_throttle("--summary-fields", "summary_fields", flags.summary_fields.then_some(true));
    settings.set_in_throttle("--count-field", "count_field", flags.count_field.clone());
    settings.set_in_throttle("--adapt", "adapt", flags.adapt.then_some(true));
    settings.set_in_throttle("--prefer", "prefer", (!flags.prefer.is_empty()).then(|| flags.prefer.clone()));
    settings.set_in_throttle("--sample-by", "sample_by", flags.sample_by.clone());
    settings.set_in_throttle("--delay", "overflow_action", flags.delay.then_some("delay"));
    if let Some(path) = &flags.overflow {
        settings.set_in_throttle("--overflow", "overflow_action", "overflow_routing");
        settings.push("--overflow", "overflow", file_at(path));
    }
    if let Some(path) = &flags.archive {
        settings.set_in_throttle("--archive", "overflow_action", "overflow_routing");
        settings.push("--archive", "overflow", json!({"type": "archive", "path": path.to_string_lossy()}));
    }
    for address in &flags.listen {
        let (kind, address) = match address.split_once("://") {
            Some((kind @ ("tcp" | "udp"), address)) => (kind, address),
            _ => ("tcp", address.as_str()),
        };
        settings.push("--listen", "sources", json!({"type": kind, "address": address}));
    }
    for address in &flags.connect {
        settings.push("--connect", "sinks", json!({"type": "tcp", "address": address}));
    }
    settings.set("--api", "api", flags.api.as_ref().map(|address| json!({"address": address})));
    write_input(settings, &flags.input);
    Ok(())
}

fn write_input(settings: &mut SettingsTree, flags: &InputFlags) {
    let source_flags = [
        ("--format", "format", json!(flags.format)),
        ("--regex", "regex", json!(flags.regex)),
        ("--multiline-start", "multiline_start", json!(flags.multiline_start)),
        ("--multiline-message", "multiline_message", json!(flags.multiline_message.then_some(true))),
        ("--unwrap", "unwrap", json!(flags.unwrap)),
    ];
    for (flag, key, value) in source_flags.into_iter().filter(|(.., value)| !value.is_null()) {
        if settings.tree["sources"].is_null() {
            settings.push(flag, "sources", json!({"type": "stdin"}));
        }
        settings.set_in_sources(flag, key, &value);
    }
    settings.set("--message-field", "message_field", fields(&flags.message_field));
    settings.set("--legacy-syntax", "use_legacy_search_syntax", flags.legacy_syntax.then_some(true));
    settings.set("--max-line-bytes", "max_line_bytes", flags.max_line_bytes.clone());
}

fn write_files(settings: &mut SettingsTree, files: &[PathBuf], follow: bool) {
    for path in files {
        let source = match path.to_string_lossy() {
            path if path == "-" => json!({"type": "stdin"}),
            path => json!({"type": "file", "path": path, "follow": follow}),
        };
        settings.push("FILE", "sources", source);
    }
}

fn file_at(path: &path::Path) -> Value {
    json!({"type": "file", "path": path.to_string_lossy()})
}

/// Restores file names that are not Unicode, which the tree cannot hold. FILE arguments are the first
/// sources.
fn restore_paths(sources: &mut [Source], files: &[PathBuf]) {
    for (source, given) in sources.iter_mut().zip(files) {
        match &mut source.kind {
            SourceKind::File { path } => path.clone_from(given),
            SourceKind::Follow(files) => files.globs = vec![given.clone()],
            _ => {}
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

pub fn refuse_flags_with_config(flags: &PipelineFlags) -> Result<()> {
    let mut settings = one_throttle();
    write_pipeline(&mut settings, flags)?;
    settings.first_flag().map_or(Ok(()), |flag| Err(SettingsError::FlagWithConfig(flag)))
}

/// `logweir -c pipeline.yaml check` would otherwise start a run.
fn refuse_misplaced_command(files: &[PathBuf]) -> Result<()> {
    let missing = files.first().filter(|path| !path.exists()).and_then(|path| path.to_str());
    match missing.filter(|name| Command::has_subcommand(name)) {
        Some(command) => Err(SettingsError::MisplacedCommand(command.into())),
        None => Ok(()),
    }
}

fn from_file(file: &PipelineFile, flags: &PipelineFlags) -> Result<SettingsTree> {
    // Validate the file by itself first, or a flag could hide an error in it.
    let sources = read::pipeline(&file.tree).map_err(|error| file.explain(&error))?.sources;
    if !flags.wrapped.is_empty() && sources.iter().any(|source| source.kind != SourceKind::Stdin) {
        log::warn!(
            "the pipeline file's sources are not opened, since `exec` reads only its command's output"
        );
    }
    let mut settings = SettingsTree::new(file.tree.clone());
    if !flags.files.is_empty() {
        let replaced = settings.tree["sources"].take();
        write_files(&mut settings, &flags.files, flags.follow);
        for key in crate::config::DECODING_KEYS {
            settings.set_in_sources("FILE", key, &replaced[0][key]);
        }
    }
    Ok(settings)
}

/// Makes every processor pass its excess. The keys that are removed default to `overflow_action`.
fn apply_dry_run(tree: &mut Value) {
    for processor in processor_trees(tree) {
        for key in ["drop_events", "too_many_buckets_action", "max_delay_bytes"] {
            processor.shift_remove(key);
        }
        processor.insert("overflow_action".into(), "no_action".into());
    }
}

/// Marks the excess that `enforced`, the same pipeline without the dry run, would keep from the sinks.
fn apply_mark(pipeline: &mut Pipeline, enforced: &Pipeline) {
    let withholds = |action| matches!(action, OverflowAction::Drop | OverflowAction::OverflowRouting);
    for (processor, enforced) in pipeline.processors.iter_mut().zip(&enforced.processors) {
        processor.marks =
            [false, true].map(|is_past_max_groups| withholds(enforced.action_for(is_past_max_groups)));
    }
    if !pipeline.marks_events() {
        log::warn!("--mark has nothing to mark, since no processor's action is `drop` or `overflow_routing`");
    }
}

pub fn read_file(path: &path::Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(PIPELINE_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| SettingsError::Unreadable { path: path.into(), cause })?;
    if bytes.len() > PIPELINE_FILE_BYTES { Err(SettingsError::TooLarge(path.into())) } else { Ok(bytes) }
}

pub fn parse_file(path: &path::Path, bytes: &[u8]) -> Result<PipelineFile> {
    parse_file_with(path, bytes, PipelineFile::parse)
}

pub fn parse_file_with(path: &path::Path, bytes: &[u8], parse: ParseFile) -> Result<PipelineFile> {
    let mut decoded = Vec::new();
    DecodeReaderBytes::new(bytes)
        .read_to_end(&mut decoded)
        .map_err(|cause| SettingsError::Undecodable { path: path.into(), cause })?;
    let text = str::from_utf8(&decoded).map_err(|error| {
        let line = 1 + memchr::memchr_iter(b'\n', &decoded[..error.valid_up_to()]).count();
        SettingsError::NotUtf8 { path: path.into(), line }
    })?;
    Ok(parse(&path.to_string_lossy(), text, &variable)?)
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok()
}
