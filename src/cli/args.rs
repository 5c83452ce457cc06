//! The commands, and the flags of `run` and `exec`. Each other command has its flags in its own module.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};

use super::check::{self, CheckFlags};
use super::ctl::{self, CtlFlags};
use super::explain::{self, ExplainFlags};
use super::flags::{PipelineFlags, Threads};
use super::query::{self, QueryFlags};
use super::replay::{self, ReplayFlags};
use super::simulate::{self, SimulateFlags};
use super::test::{self, TestFlags};
use super::top::{self, TopFlags};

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
    #[command(after_help = check::EXAMPLES)]
    Check {
        #[command(flatten)]
        run: RunFlags,
        #[command(flatten)]
        flags: CheckFlags,
    },
    /// Replay logs on their own timestamps, and report what a limit would have done
    #[command(after_help = simulate::EXAMPLES)]
    Simulate(SimulateFlags),
    /// Show what each processor does with each event, and why
    #[command(after_help = explain::EXAMPLES)]
    Explain(ExplainFlags),
    /// Run the tests in a pipeline file
    #[command(after_help = test::EXAMPLES)]
    Test(TestFlags),
    /// Print the lines that match a query
    #[command(after_help = query::EXAMPLES)]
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
    /// Have a running worker read its pipeline file again, and fail if it refuses
    #[command(after_help = super::reload::EXAMPLES)]
    Reload,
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
