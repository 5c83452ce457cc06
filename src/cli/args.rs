//! The flags as they were typed. Values that a pipeline file can also hold stay text here, so that
//! one reader checks both.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

use clap::{Parser, Subcommand, ValueHint};

use super::check_flags::{self, CheckFlags};
use super::ctl::{self, CtlFlags};
use super::explain::{self, ExplainFlags};
use super::replay::{self, ReplayFlags};
use super::test::{self, TestFlags};
use super::top::{self, TopFlags};
use crate::config::scalar::InvalidValue;
use crate::fixed_limits;

const MOST_DEFAULT_THREADS: usize = 8;

const EXAMPLES: &str = "\
Examples:
  Let each service send 100 debug lines a second, and pass everything else:
    kubectl logs -f -l app=shop --tail 0 --max-log-requests 50 |
      logweir --rate 100/s -i status:debug -g service

  Hold a file to 10 MB a minute by its own timestamps, and keep the excess:
    logweir --rate 10MB/1m --time-field ts --overflow excess.log app.log

  Say what a pipeline file means, then run it:
    logweir check --config pipeline.yaml
    logweir --config pipeline.yaml

Exit status: 0 when done, 1 if a source or sink failed or lines were lost, 2 for bad settings.";

const EXEC_EXAMPLES: &str = "\
Examples:
  Hold a server to 100 lines a second, and pass all that it writes to stderr:
    logweir exec --rate 100/s --exclude stream:stderr -- ./server --port 8080

Each line comes out on the stream that it came from. The command gets logweir's stdin and signals.

Exit status: the command's, which is 128+N after signal N, 127 if it is not found and 126 if it cannot
run. 1 if it succeeded but a sink failed or lines were lost, and 2 for bad settings.";

const SIMULATE_EXAMPLES: &str = "\
Examples:
  Ask which limits would have kept 100%, 99.9%, 99% and 90% of yesterday's events:
    logweir simulate --window 1m -g service yesterday/*.log

  See who would have lost what under one of them:
    logweir simulate --rate 1000/1m -g service --html report.html yesterday/*.log

It takes the flags or the file of `run`, but opens no sink, port or store.

Exit status: 0 when done, 1 if input was unreadable or had no time, 2 for bad settings.";

const QUERY_EXAMPLES: &str = "\
Examples:
  logweir query 'service:api status:(error OR warn)' app.log
  logweir query --count -status:debug app.log
  logweir query --explain 'a b OR c'

Exit status: 0 if a line matched, 1 if none did, 2 on an error.";

/// A log throttle: holds each group of log lines to a rate, and forwards the rest untouched
#[derive(Parser)]
#[command(name = "logweir", version, after_help = EXAMPLES, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunFlags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Throttle files, stdin or TCP clients (the default command)
    #[command(after_help = EXAMPLES)]
    Run(RunFlags),
    /// Run a command and throttle its stdout and stderr, as a container's entrypoint
    #[command(after_help = EXEC_EXAMPLES, override_usage = "logweir exec [OPTIONS] -- <COMMAND>...")]
    Exec(ExecFlags),
    /// Validate what `run` would be given and say what each limit means; opens nothing
    #[command(after_help = check_flags::EXAMPLES)]
    Check {
        #[command(flatten)]
        run: RunFlags,
        #[command(flatten)]
        flags: CheckFlags,
    },
    /// Replay logs on their own timestamps, and report what a limit would have done
    #[command(after_help = SIMULATE_EXAMPLES)]
    Simulate(SimulateFlags),
    /// Show what each processor does with each event, and why
    #[command(after_help = explain::EXAMPLES)]
    Explain(ExplainFlags),
    /// Run the tests in a pipeline file
    #[command(after_help = test::EXAMPLES)]
    Test(TestFlags),
    /// Print the lines that match a query
    #[command(after_help = QUERY_EXAMPLES)]
    Query(QueryFlags),
    /// Bring back archived events, to stdout or to a pipeline's sinks
    #[command(after_help = replay::EXAMPLES)]
    Replay(ReplayFlags),
    /// Change the limits of a running worker, and see what they catch
    #[command(after_help = ctl::EXAMPLES)]
    Ctl(CtlFlags),
    /// Watch running workers: who is flooding, and what is being lost
    #[command(after_help = top::EXAMPLES)]
    Top(TopFlags),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a directory
    Man {
        /// Such as ~/.local/share/man/man1; it is created if need be
        #[arg(value_hint = ValueHint::DirPath)]
        directory: PathBuf,
    },
    /// Print the JSON Schema of the pipeline file, for editors
    Schema,
}

#[derive(clap::Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub pipeline: PipelineFlags,
    #[command(flatten)]
    pub threads: Threads,
    /// Print no status line and no closing totals
    #[arg(short, long, help_heading = "Running")]
    pub quiet: bool,
    /// Write the final counts to this file at exit, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Running")]
    pub report: Option<PathBuf>,
    /// Reload the pipeline file when it changes, as SIGHUP does
    #[arg(long, requires = "config", help_heading = "Running")]
    pub watch_config: bool,
}

#[derive(clap::Args)]
#[command(mut_arg("files", |arg| arg.hide(true)), mut_arg("follow", |arg| arg.hide(true)))]
#[command(mut_arg("listen", |arg| arg.hide(true)))]
#[command(mut_arg("quiet", |arg| arg.help("Print no closing totals, even if there was excess")))]
// `mut_arg` moves an argument to the end, and the command has to stay after the files.
#[command(mut_arg("words", |arg| arg.last(true)))]
pub struct ExecFlags {
    #[command(flatten)]
    pub run: RunFlags,
    /// The program and its arguments
    #[arg(value_name = "COMMAND", value_hint = ValueHint::CommandName)]
    pub words: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(mut_arg("files", |arg| arg.help("Files to merge by time; `-` is stdin [default: stdin, or the pipeline file's sources]")))]
#[command(mut_arg("time_field", |arg| arg.help("The field with each event's time [default: timestamp, @timestamp, time, ts]")))]
#[command(mut_arg("listen", |arg| arg.hide(true)), mut_arg("connect", |arg| arg.hide(true)))]
#[command(mut_arg("follow", |arg| arg.hide(true)))]
#[command(mut_arg("api", |arg| arg.hide(true)), mut_arg("summary", |arg| arg.hide(true)))]
#[command(mut_arg("summary_groups", |arg| arg.hide(true)), mut_arg("summary_fields", |arg| arg.hide(true)))]
#[command(mut_arg("count_field", |arg| arg.hide(true)), mut_arg("mark", |arg| arg.hide(true)))]
#[command(mut_arg("overflow", |arg| arg.help("Count the excess as overflowed; the file is not opened")))]
#[command(mut_arg("archive", |arg| arg.help("Count the excess as overflowed; the folder is not opened")))]
#[command(mut_arg("delay", |arg| arg.help("Count the excess, and take it to be sent in the end")))]
pub struct SimulateFlags {
    #[command(flatten)]
    pub pipeline: PipelineFlags,
    /// In place of --rate: suggest thresholds for this window (1s, 1m)
    #[arg(long, value_name = "DURATION", value_parser = super::rate::window, help_heading = "Limit")]
    #[arg(conflicts_with_all = ["rate", "total", "burst", "config", "adapt"], allow_negative_numbers = true)]
    pub window: Option<String>,
    /// Write the report to this file, as one self-contained page
    #[arg(long, value_name = "FILE", help_heading = "Running")]
    pub html: Option<PathBuf>,
    /// Write the counts, with those of every group, to this file as JSON
    #[arg(long, value_name = "FILE", help_heading = "Running")]
    pub report: Option<PathBuf>,
    /// Write a pipeline file with a limit for each group, from its ordinary traffic
    #[arg(long, value_name = "FILE", help_heading = "Running")]
    pub suggest: Option<PathBuf>,
    /// Give the savings in money too, at this price for 10^9 bytes (0.10, '$0.10')
    #[arg(long, value_name = "PER_GB", allow_negative_numbers = true, help_heading = "Running")]
    pub price: Option<crate::simulate::report::Price>,
    #[command(flatten)]
    pub threads: Threads,
    /// Show no progress bar
    #[arg(short, long, help_heading = "Running")]
    pub quiet: bool,
}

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

#[derive(clap::Args)]
pub struct QueryFlags {
    /// What to look for; it may begin with `-`
    #[arg(allow_hyphen_values = true)]
    pub query: String,
    /// Files to read in order; `-` is stdin [default: stdin]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Print only the number of lines that match
    #[arg(long)]
    pub count: bool,
    /// Print how the query was read
    #[arg(long)]
    pub explain: bool,
    #[command(flatten)]
    pub input: InputFlags,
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
