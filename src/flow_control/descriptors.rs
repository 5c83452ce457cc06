//! Each run, queued or not, holds a file descriptor, and the process has only so many.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::config::FlowControl;

/// For the standard streams, the runtimes, the store, name lookups and the API's clients.
const KEPT: usize = 64;
/// A sink may open its next file or connection before it closes the last.
const KEPT_FOR_EACH_ENDPOINT: usize = 2;

/// Raises the limit as far as the system allows. The sources and sinks keep `endpoint_files` open.
pub fn room_for_runs(endpoint_files: usize) -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // If this is refused, the present limit is read below and stands.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let limit = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
    limit.saturating_sub(KEPT + KEPT_FOR_EACH_ENDPOINT * endpoint_files).max(1)
}

/// The backlog gives way first. If the thresholds must too, a small backlog stays: silent runs are
/// only closed for queued ones.
pub fn fit(wanted: FlowControl, room: usize) -> FlowControl {
    if wanted.runs_threshold <= room {
        return FlowControl { backlog: wanted.backlog.min(room - wanted.runs_threshold), ..wanted };
    }
    let backlog = wanted.backlog.min(room / 8);
    let runs_threshold = room - backlog;
    FlowControl {
        launch_threshold: wanted.launch_threshold.min(runs_threshold),
        runs_threshold,
        backlog,
        ..wanted
    }
}

pub fn report_cut(wanted: FlowControl, fitted: FlowControl) {
    let FlowControl { runs_threshold, backlog, .. } = fitted;
    let needed = wanted.runs_threshold + wanted.backlog - runs_threshold - backlog;
    let cause =
        format!("to fit the descriptor limit; raise it (ulimit -n, LimitNOFILE) by {needed} to avoid this");
    if runs_threshold < wanted.runs_threshold {
        log::warn!("runs_threshold is cut to {runs_threshold} and the backlog to {backlog} {cause}");
    } else if backlog < wanted.backlog {
        log::info!("the backlog is cut to {backlog} {cause}");
    }
}
