//! The flags that several commands share, as they were typed. Values that a pipeline file can also hold stay
//! text here, so that one reader checks both.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

use clap::ValueHint;

use crate::config::scalar::InvalidValue;
use crate::fixed_limits;

const MOST_DEFAULT_THREADS: usize = 8;

#[derive(clap::Args)]
pub struct Threads {
    /// Threads that read and match events [default: the cores available, at most 8]
    #[arg(long, value_name = "N", help_heading = "Running")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=fixed_limits::THREADS as i64))]
    threads: Option<u16>,
}

impl Threads {
    pub fn count(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, usize::from).min(MOST_DEFAULT_THREADS);
        self.threads.map_or_else(cores, usize::from)
    }
}

#[derive(Clone, clap::Args)]
pub struct PipelineFlags {
    /// Files to read in order; `-` is stdin [default: stdin, or the pipeline file's sources]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The command of `logweir exec`.
    #[arg(skip)]
    pub wrapped: Vec<OsString>,
    /// Keep reading the files as they grow and rotate; a quoted glob also finds new ones
    #[arg(short, long, requires = "files")]
    pub follow: bool,
    /// Read the pipeline from a YAML or JSON file, in place of flags
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Events (100/s, 1000/1m) or bytes (10MB/1m) for each group; twice for both
    #[arg(short, long, value_name = "AMOUNT/WINDOW", allow_hyphen_values = true, help_heading = "Limit")]
    pub rate: Vec<String>,
    /// Let each group's limit follow its own history; --rate is the least that it can be
    #[arg(long, help_heading = "Limit")]
    pub adapt: bool,
    /// Events (50) or bytes (20MB) that may pass at once [default: the rate's amount]
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true, help_heading = "Limit")]
    pub burst: Vec<String>,
    /// Limit only the events that match; the others pass
    #[arg(short, long, visible_alias = "filter", value_name = "QUERY", help_heading = "Limit")]
    #[arg(allow_hyphen_values = true, value_parser = query_text)]
    pub include: Option<String>,
    /// Let the events that match pass
    #[arg(short = 'x', long, value_name = "QUERY", help_heading = "Limit")]
    #[arg(allow_hyphen_values = true, value_parser = query_text)]
    pub exclude: Option<String>,
    /// Give each value of this field its own limit; repeat it, or use commas
    #[arg(short, long, value_name = "FIELD", help_heading = "Limit")]
    pub group_by: Vec<String>,
    /// Give each kind of message its own limit, whatever numbers, ids and paths are in it
    #[arg(long, help_heading = "Limit")]
    pub by_pattern: bool,
    /// Events or bytes for all groups together, shared fairly; twice for both
    #[arg(long, value_name = "AMOUNT/WINDOW", allow_hyphen_values = true, help_heading = "Limit")]
    pub total: Vec<String>,
    /// Make other events give way to those that match; repeat it, most wanted first
    #[arg(long, value_name = "QUERY", help_heading = "Limit")]
    #[arg(allow_hyphen_values = true, value_parser = query_text)]
    pub prefer: Vec<String>,
    /// Under overload, keep or drop all events with one value of this field together
    #[arg(long, value_name = "FIELD", help_heading = "Limit")]
    pub sample_by: Option<String>,

    /// Append the excess to this file instead of dropping it
    #[arg(long, value_name = "FILE", help_heading = "Excess")]
    pub overflow: Option<PathBuf>,
    /// Keep the newest 1 GB of the excess in this folder, compressed, for `logweir replay`
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Excess")]
    pub archive: Option<PathBuf>,
    /// Count the excess, but let it pass, and use up no quota or fleet limit
    #[arg(long, help_heading = "Excess")]
    pub dry_run: bool,
    /// With --dry-run, add a `logweir` object to each event that would have been dropped
    #[arg(long, help_heading = "Excess")]
    pub mark: bool,
    /// Hold the excess, and release it at the rate
    #[arg(long, help_heading = "Excess")]
    pub delay: bool,
    /// At this interval (10s, 1m), add events that say which groups had excess
    #[arg(long, value_name = "DURATION", help_heading = "Excess")]
    pub summary: Option<String>,
    /// How many groups a summary names [default: 20]
    #[arg(long, value_name = "N", help_heading = "Excess")]
    pub summary_groups: Option<String>,
    /// Give each summary its group's fields, so that a search for the group finds it
    #[arg(long, help_heading = "Excess")]
    pub summary_fields: bool,
    /// Give an event that passes after N of its group were dropped this field, with N + 1
    #[arg(long, value_name = "NAME", help_heading = "Excess")]
    pub count_field: Option<String>,

    #[command(flatten)]
    pub input: InputFlags,
    /// Judge events by the time in this field, not by when they arrive; `auto` finds it in plain lines
    #[arg(long, value_name = "FIELD", help_heading = "Input and output")]
    pub time_field: Vec<String>,
    /// A strftime pattern, for times other than RFC 3339, epoch, syslog and access-log ones
    #[arg(long, value_name = "PATTERN", help_heading = "Input and output")]
    pub time_format: Option<String>,
    /// For times that name no zone: Asia/Tokyo, +09:00 or local [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Input and output")]
    pub time_zone: Option<String>,
    /// Read lines from TCP clients, or datagrams with udp://HOST:PORT
    #[arg(long, value_name = "HOST:PORT", value_hint = ValueHint::Other, help_heading = "Input and output")]
    pub listen: Vec<String>,
    /// Send lines to a TCP receiver instead of stdout
    #[arg(long, value_name = "HOST:PORT", value_hint = ValueHint::Other, help_heading = "Input and output")]
    pub connect: Vec<String>,
    /// Serve health, metrics and the API that changes limits, on a loopback address
    #[arg(long, value_name = "HOST:PORT", value_hint = ValueHint::Other, help_heading = "Running")]
    pub api: Option<String>,
}

#[derive(Clone, clap::Args)]
pub struct InputFlags {
    /// How lines are read: json, logfmt, syslog, combined, cri, docker, otlp or text [default: json]
    #[arg(long, help_heading = "Input and output")]
    pub format: Option<String>,
    /// Make fields of this expression's named captures, as in '^(?<ip>\S+)'
    #[arg(long, allow_hyphen_values = true, help_heading = "Input and output")]
    pub regex: Option<String>,
    /// Join each line that does not match to the one before it, so a stack trace is one event
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Input and output")]
    pub multiline_start: Option<String>,
    /// Search all the lines of a joined event, and tell stack traces apart by their exception
    #[arg(long, help_heading = "Input and output")]
    pub multiline_message: bool,
    /// Also read the fields of a JSON object that this field holds as a string
    #[arg(long, value_name = "FIELD", help_heading = "Input and output")]
    pub unwrap: Option<String>,
    /// The field that free text is searched in [default: message, msg, log, MESSAGE]
    #[arg(long, value_name = "FIELD", help_heading = "Input and output")]
    pub message_field: Vec<String>,
    /// Refuse lines longer than this [default: 4MiB]
    #[arg(long, value_name = "SIZE", help_heading = "Input and output")]
    pub max_line_bytes: Option<String>,
    /// Read queries as Vector, and Datadog's Workers up to 2.10, do: `@field:value`, `tag:value`
    #[arg(long, help_heading = "Input and output")]
    pub legacy_syntax: bool,
}

/// A query may begin with `-`, so a misspelt or misplaced flag would otherwise pass for one.
pub fn query_text(text: &str) -> Result<String, InvalidValue> {
    let name = text.strip_prefix("--").and_then(|rest| rest.split('=').next()).unwrap_or_default();
    if !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '-') {
        let fix = format!("to search for it, write '\"{text}\"'");
        return Err(format!("`{text}` looks like a flag, where a query belongs; {fix}").into());
    }
    Ok(text.to_owned())
}
