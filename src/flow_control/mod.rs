//! The gate that admits runs: connections, or requests. This is the clock and the wakers around [`Rules`].

mod descriptors;
mod rejections;
mod rules;
mod run;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
pub use rejections::Rejection;
use rejections::Rejections;
use rules::{Id, Rules, Threshold};
pub use run::Run;
use serde::Serialize;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::config::FlowControl;

#[derive(Clone)]
pub struct FlowController(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    origin: Instant,
    alarm_moved: Notify,
}

#[derive(Default)]
struct State {
    rules: Rules,
    wanted: FlowControl,
    wakers: HashMap<Id, Waker>,
    alarm: Option<Duration>,
    rejections: Rejections,
    /// How many runs the descriptor limit has room for.
    descriptors: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Runs {
    pub launching: usize,
    pub running: usize,
    pub queued: usize,
    pub rejected: u64,
    /// Oldest first.
    pub recent_rejections: Vec<Rejection>,
}

impl FlowController {
    pub fn new(settings: FlowControl) -> Self {
        let shared = Shared { state: Mutex::default(), origin: Instant::now(), alarm_moved: Notify::new() };
        let flow_control = Self(Arc::new(shared));
        flow_control.adjust(settings);
        flow_control
    }

    /// The settings in force, which the descriptor limit may have cut.
    pub fn settings(&self) -> FlowControl {
        self.0.state.lock().rules.settings
    }

    /// The settings as they were asked for. A change starts from these, so that a cut can grow back.
    pub fn wanted(&self) -> FlowControl {
        self.0.state.lock().wanted
    }

    /// Raising a threshold starts queued runs at once. Lowering one ends none.
    pub fn adjust(&self, wanted: FlowControl) {
        let room = self.0.state.lock().descriptors;
        let settings = room.map_or(wanted, |room| descriptors::fit(wanted, room));
        if (wanted, settings) != (self.wanted(), self.settings()) {
            descriptors::report_cut(wanted, settings);
        }
        self.update(|state, _| (state.wanted, state.rules.settings) = (wanted, settings));
    }

    /// Raises the descriptor limit, and from now on cuts the settings to what it leaves for runs.
    pub fn fit_descriptors(&self, endpoint_files: usize) {
        self.0.state.lock().descriptors = Some(descriptors::room_for_runs(endpoint_files));
        self.adjust(self.settings());
    }

    /// Of the descriptors that are set aside for runs, how many no run holds.
    pub fn spare_descriptors(&self) -> usize {
        let state = self.0.state.lock();
        state.descriptors.unwrap_or(usize::MAX).saturating_sub(state.rules.counts().iter().sum())
    }

    pub fn runs(&self) -> Runs {
        self.update(|state, now| {
            state.rules.advance(now);
            let [launching, running, queued] = state.rules.counts();
            let (rejected, recent_rejections) = (state.rejections.count(), state.rejections.recent());
            Runs { launching, running, queued, rejected, recent_rejections }
        })
    }

    /// Takes a place in line, in the order of the calls. Read nothing before [`Run::started`].
    pub fn enter(&self, peer: SocketAddr) -> Result<Run, Rejection> {
        let entered = self.update(|state, now| {
            let entered = state.rules.enter(now, state.descriptors.unwrap_or(usize::MAX));
            entered.map_err(|threshold| state.rejections.record(peer, state.reason(threshold), now))
        });
        entered.map(|id| Run::new(self.clone(), id, peer)).map_err(|(rejection, warning)| {
            // Outside the lock, since stderr may block.
            warning.inspect(|warning| log::warn!("{warning}"));
            rejection
        })
    }

    /// Acts on the timeouts until `stop`, then lets the queue drain.
    pub async fn keep_time(self, stop: CancellationToken) {
        while !stop.is_cancelled() {
            let alarm = self.update(|state, now| {
                state.rules.advance(now);
                state.alarm = state.rules.next_wake(now);
                state.alarm.map_or(Duration::MAX, |alarm| alarm - now)
            });
            stop.run_until_cancelled(tokio::time::timeout(alarm, self.0.alarm_moved.notified())).await;
        }
        self.update(|state, _| state.rules.is_draining = true);
    }

    /// Makes a change, and wakes whatever it concerns.
    fn update<T>(&self, change: impl FnOnce(&mut State, Duration) -> T) -> T {
        let state = &mut *self.0.state.lock();
        let now = self.0.origin.elapsed();
        let result = change(state, now);
        state.rules.advance(now);
        state.rules.changed.drain(..).filter_map(|id| state.wakers.remove(&id)).for_each(Waker::wake);
        if let Some(wake) = state.rules.next_wake(now)
            && state.alarm.is_none_or(|alarm| wake < alarm)
        {
            state.alarm = Some(wake);
            self.0.alarm_moved.notify_one();
        }
        result
    }
}

impl State {
    fn reason(&self, threshold: Threshold) -> String {
        let FlowControl { launch_threshold, runs_threshold, backlog, .. } = self.rules.settings;
        let threshold = match threshold {
            Threshold::Launch => format!("launch_threshold ({launch_threshold})"),
            Threshold::Runs => format!("runs_threshold ({runs_threshold})"),
        };
        let backlog_state = if backlog == 0 { "is off".into() } else { format!("({backlog}) is full") };
        let is_cut = self.descriptors.is_some_and(|room| self.rules.len() >= room);
        let cause = if is_cut { "; the descriptor limit (ulimit -n) has room for no more" } else { "" };
        format!("{threshold} is reached and the backlog {backlog_state}{cause}")
    }
}
