//! Which runs start, wait, are rejected or must close. It is told the time, as a span from any origin.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hashbrown::{HashMap, HashSet};

use crate::config::FlowControl;
use crate::fixed_limits::SILENCE;

/// Counts up, so the order of ids is the order of arrival, and of starting.
pub type Id = u64;

/// The threshold that keeps a run from starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threshold {
    Launch,
    Runs,
}

#[derive(Default)]
pub struct Rules {
    pub settings: FlowControl,
    pub is_draining: bool,
    /// Runs that have started or must close, for the caller to take and tell.
    pub changed: Vec<Id>,
    next_id: Id,
    queue: BTreeSet<Id>,
    /// The runs that are launching or running. One that waits for its sender has its key in `silent`.
    started: HashMap<Id, Option<Duration>>,
    /// With the time at which each started.
    launching: BTreeMap<Id, Duration>,
    /// By the time from which each may be closed.
    silent: BTreeSet<(Duration, Id)>,
    closing: HashSet<Id>,
}

impl Rules {
    /// The run is queued until the next [`Self::advance`] that finds room for it.
    ///
    /// `most` bounds all runs together: those that a lowered threshold spares still hold descriptors.
    pub fn enter(&mut self, now: Duration, most: usize) -> Result<Id, Threshold> {
        self.advance(now);
        if let Some(threshold) = self.reached()
            && (self.queue.len() >= self.settings.backlog || self.len() >= most)
        {
            return Err(threshold);
        }
        self.next_id += 1;
        self.queue.insert(self.next_id);
        Ok(self.next_id)
    }

    pub fn launched(&mut self, id: Id) {
        self.launching.remove(&id);
    }

    /// The run has read all there is, and waits for its sender.
    pub fn fall_silent(&mut self, id: Id, now: Duration) {
        if let Some(key @ None) = self.started.get_mut(&id) {
            *key = Some(now + SILENCE);
            self.silent.insert((now + SILENCE, id));
        }
    }

    /// This also spares a run that was told to close, and has not yet.
    pub fn end_silence(&mut self, id: Id) {
        if let Some(time) = self.started.get_mut(&id).and_then(Option::take) {
            self.silent.remove(&(time, id));
            self.closing.remove(&id);
        }
    }

    pub fn leave(&mut self, id: Id) {
        self.end_silence(id);
        self.queue.remove(&id);
        self.launching.remove(&id);
        self.started.remove(&id);
    }

    /// Does all that is due. Call it after every change, and at [`Self::next_wake`].
    pub fn advance(&mut self, now: Duration) {
        loop {
            while self.launch_deadline().is_some_and(|deadline| deadline <= now) {
                self.launching.pop_first();
            }
            let Some(&first) = self.queue.first() else { return };
            if self.reached().is_none() {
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
        let silence = self.silent.range((now, Id::MAX)..).next().map(|(time, _)| *time);
        silence.into_iter().chain(self.launch_deadline()).min()
    }

    pub fn is_queued(&self, id: Id) -> bool {
        self.queue.contains(&id)
    }

    pub fn must_close(&self, id: Id) -> bool {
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

    fn reached(&self) -> Option<Threshold> {
        let FlowControl { launch_threshold, runs_threshold, .. } = self.settings;
        if self.is_draining {
            // The whole queue must be read, in order and soon, so a run with nothing to read holds no place.
            let reading = self.started.len() - self.silent.len() - self.closing.len();
            (reading >= runs_threshold.max(1)).then_some(Threshold::Runs)
        } else if self.started.len() >= runs_threshold {
            Some(Threshold::Runs)
        } else {
            (self.launching.len() >= launch_threshold).then_some(Threshold::Launch)
        }
    }

    /// The run that has been silent for longest, among those whose place a queued run needs.
    fn run_to_close(&self, now: Duration) -> Option<(Duration, Id)> {
        let FlowControl { launch_threshold, runs_threshold, .. } = self.settings;
        if self.is_draining || launch_threshold == 0 || runs_threshold == 0 {
            return None;
        }
        let is_due = |(time, _): &(Duration, Id)| *time <= now;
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
