//! Finds the event that makes a request fail again and again, so that the rest can go on.
//!
//! The events are sent in trials, one at a time, and a trial that fails is halved. A single event that
//! fails is still not to blame if the receiver fails whatever it gets. So it is given up only once
//! the receiver has taken other events, the controls, between its failures. An outage passes no control,
//! and loses nothing.

/// One trial in this many, at random, is a control. If failures are unrelated to the events, the chance that
/// seven successes in a row are all controls is under 1 in 16,000.
const CONTROL_ODDS: u32 = 4;
const CONTROLS_TO_REJECT: u32 = 7;
/// A control that passes is reordered or duplicated, so controls are rarer in what looks like an outage.
const OUTAGE_CONTROL_ODDS: u32 = 16;
const FAILURES_BEFORE_CONTROLS: u32 = 3;
/// This many failures in a row can be chance, and cause no backoff: before a control has passed, and after.
const USUAL_FAILURES: (u32, u32) = (16, 48);

/// What to send next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trial {
    /// Up to this many of the first events in the backlog.
    First(usize),
    /// As a control, the one event at this place in the backlog.
    Later(usize),
    /// As a control, a copy of an event that the receiver has taken.
    Repeat,
}

#[derive(Default)]
pub struct Isolation {
    /// The first events of the backlog that have yet to pass a trial.
    remaining: usize,
    /// This many of them have failed together, or 0.
    suspects: usize,
    stats: SuspectStats,
}

/// The evidence against a single event.
#[derive(Default)]
struct SuspectStats {
    failures: u32,
    passed_controls: u32,
    failed_controls: u32,
    /// Counts the failures of both the suspect event and the controls.
    failures_since_pass: u32,
}

impl Isolation {
    /// The first `suspects` of these `events` have failed together.
    pub fn new(events: usize, suspects: usize) -> Self {
        Self { remaining: events, suspects, stats: SuspectStats::default() }
    }

    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The failure count that sets the backoff before the next trial.
    pub fn failures_in_a_row(&self) -> u32 {
        let usual = if self.stats.passed_controls == 0 { USUAL_FAILURES.0 } else { USUAL_FAILURES.1 };
        self.stats.failures_since_pass.saturating_sub(usual)
    }

    pub fn next(&self, backlog: usize, can_repeat: bool) -> Trial {
        let SuspectStats { failures, passed_controls, failed_controls, .. } = self.stats;
        let odds = if failed_controls > passed_controls + 1 { OUTAGE_CONTROL_ODDS } else { CONTROL_ODDS };
        let is_control_due = failures >= FAILURES_BEFORE_CONTROLS && fastrand::u32(..odds) == 0;
        match self.suspects {
            0 => Trial::First(self.remaining),
            // A later event that failed may be a bad one too.
            1 if is_control_due && can_repeat && (backlog == 1 || failed_controls > 0) => Trial::Repeat,
            1 if is_control_due && backlog > 1 => {
                Trial::Later(if failed_controls == 0 { 1 } else { fastrand::usize(1..backlog) })
            }
            suspects => Trial::First((suspects / 2).max(1)),
        }
    }

    /// The trial's `events` have left the backlog.
    pub fn pass(&mut self, trial: Trial, events: usize) {
        if let Trial::First(_) = trial {
            *self = Self::new(self.remaining - events, self.suspects.saturating_sub(events));
            return;
        }
        self.remaining -= usize::from(matches!(trial, Trial::Later(place) if place < self.remaining));
        self.stats.passed_controls += 1;
        self.stats.failures_since_pass = 0;
    }

    /// Returns whether the trial's one event is to blame. Otherwise its events go back to the backlog.
    pub fn fail(&mut self, trial: Trial, events: usize) -> bool {
        let Trial::First(_) = trial else {
            self.stats.failed_controls += 1;
            self.stats.failures_since_pass += 1;
            return false;
        };
        self.suspects = events;
        self.stats.failures += u32::from(events == 1);
        self.stats.failures_since_pass += u32::from(events == 1);
        self.stats.passed_controls >= CONTROLS_TO_REJECT
    }
}
