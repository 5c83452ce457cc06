//! Decides which runs start, wait, are rejected or must close. It has no clock: the caller passes the time.
//!
//! A run is queued, then launching until its first data or `launch_timeout`, then running.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hashbrown::{HashMap, HashSet};

use crate::config::FlowControl;
use crate::fixed_limits::SILENCE;

/// Increases, so the order of ids is the order in which runs arrive and start.
pub type RunId = u64;

/// The threshold that keeps a run from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threshold {
    Launch,
    Runs,
}

#[derive(Default)]
pub struct Scheduler {
    pub settings: FlowControl,
    pub is_draining: bool,
    /// Runs that have just started or must close. The caller drains this and wakes them.
    pub changed: Vec<RunId>,
    next_id: RunId,
    queue: BTreeSet<RunId>,
    /// The runs that are launching or running. A silent one has the time under which `silent` lists it.
    started: HashMap<RunId, Option<Duration>>,
    /// The runs that are launching, with the time at which each started.
    launching: BTreeMap<RunId, Duration>,
    /// The runs that wait for their sender, ordered by the time from which each may be closed.
    silent: BTreeSet<(Duration, RunId)>,
    closing: HashSet<RunId>,
}

impl Scheduler {
    /// Queues a run, which a later [`Self::advance`] starts. `max_runs` bounds started and queued runs
    /// together, because after a threshold is lowered the runs above it still hold descriptors.
    pub fn enter(&mut self, now: Duration, max_runs: usize) -> Result<RunId, Threshold> {
        self.advance(now);
        if let Some(threshold) = self.reached_threshold()
            && (self.queue.len() >= self.settings.backlog || self.len() >= max_runs)
        {
            return Err(threshold);
        }
        self.next_id += 1;
        self.queue.insert(self.next_id);
        Ok(self.next_id)
    }

    pub fn launched(&mut self, id: RunId) {
        self.launching.remove(&id);
    }

    /// The run has read all there is, and waits for its sender.
    pub fn start_silence(&mut self, id: RunId, now: Duration) {
        if let Some(key @ None) = self.started.get_mut(&id) {
            *key = Some(now + SILENCE);
            self.silent.insert((now + SILENCE, id));
        }
    }

    /// The run is no longer waiting for its sender. If it was told to close and has not yet, it need not.
    pub fn end_silence(&mut self, id: RunId) {
        if let Some(time) = self.started.get_mut(&id).and_then(Option::take) {
            self.silent.remove(&(time, id));
            self.closing.remove(&id);
        }
    }

    pub fn leave(&mut self, id: RunId) {
        self.end_silence(id);
        self.queue.remove(&id);
        self.launching.remove(&id);
        self.started.remove(&id);
    }

    /// Starts and closes the runs that are due. Call it after every change, and at [`Self::next_wake`].
    pub fn advance(&mut self, now: Duration) {
        loop {
            while self.launch_deadline().is_some_and(|deadline| deadline <= now) {
                self.launching.pop_first();
            }
            let Some(&first) = self.queue.first() else { return };
            if self.reached_threshold().is_none() {
                self.queue.remove(&first);
                self.started.insert(first, None);
                self.launching.insert(first, now);
                self.changed.push(first);
            } else if let Some((time, id)) = self.run_to_close(now) {
                self.silent.remove(&(time, id));
                self.launching.remove(&id);
                self.closing.insert(id);
                self.changed.push(id);
            } else {
                return;
            }
        }
    }

    /// When time alone may next let a queued run start.
    pub fn next_wake(&self, now: Duration) -> Option<Duration> {
        self.queue.first()?;
        let silence = self.silent.range((now, RunId::MAX)..).next().map(|(time, _)| *time);
        silence.into_iter().chain(self.launch_deadline()).min()
    }

    pub fn is_queued(&self, id: RunId) -> bool {
        self.queue.contains(&id)
    }

    pub fn must_close(&self, id: RunId) -> bool {
        self.closing.contains(&id)
    }

    /// How many runs are launching, running and queued.
    pub fn counts(&self) -> [usize; 3] {
        [self.launching.len(), self.started.len() - self.launching.len(), self.queue.len()]
    }

    pub fn len(&self) -> usize {
        self.started.len() + self.queue.len()
    }

    fn launch_deadline(&self) -> Option<Duration> {
        self.launching.first_key_value().map(|(_, start)| start.saturating_add(self.settings.launch_timeout))
    }

    fn reached_threshold(&self) -> Option<Threshold> {
        let FlowControl { launch_threshold, runs_threshold, .. } = self.settings;
        if self.is_draining {
            // The whole queue must be read before the exit, so runs with nothing to read do not count.
            let reading = self.started.len() - self.silent.len() - self.closing.len();
            (reading >= runs_threshold.max(1)).then_some(Threshold::Runs)
        } else if self.started.len() >= runs_threshold {
            Some(Threshold::Runs)
        } else {
            (self.launching.len() >= launch_threshold).then_some(Threshold::Launch)
        }
    }

    /// The run that has been silent for longest, if closing it would let a queued run start.
    fn run_to_close(&self, now: Duration) -> Option<(Duration, RunId)> {
        let FlowControl { launch_threshold, runs_threshold, .. } = self.settings;
        if self.is_draining || launch_threshold == 0 || runs_threshold == 0 {
            return None;
        }
        let is_due = |(time, _): &(Duration, RunId)| *time <= now;
        if self.started.len() - self.closing.len() + self.queue.len() > runs_threshold {
            return self.silent.first().copied().filter(is_due);
        }
        if self.launching.len() < launch_threshold {
            return None;
        }
        let old = self.launching.iter().take_while(|(_, start)| **start + SILENCE <= now);
        old.filter_map(|(id, _)| Some((self.started[id]?, *id))).find(is_due)
    }
}
