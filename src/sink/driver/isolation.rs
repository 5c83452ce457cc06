//! Finds the event that makes a request fail again and again, so that the rest can go on.
//!
//! The events are sent in trials, one at a time, and a trial that fails is halved. A single event that
//! fails is still not to blame if the receiver fails whatever it gets. So it is given up only once
//! the receiver has taken other events, the controls, between its failures. An outage passes no control,
//! and loses nothing.

/// By how many the controls that pass must outnumber those that fail. However often a receiver fails
/// at random, that blames a sound event in fewer than one in 10,000 searches.
const PROOF: u32 = 6;
const FAILURES_BEFORE_CONTROLS: u32 = 3;
/// A control that passes is out of order or a repeat, so they get rarer during an outage.
const MOST_FAILURES_BETWEEN_CONTROLS: u32 = 16;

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
    case: Case,
}

/// The evidence against a single event.
#[derive(Default)]
struct Case {
    failures: u32,
    /// The number of failures after which a control is due, beyond the first few.
    next_control: u32,
    score: u32,
    failed_controls: u32,
    failed_controls_in_a_row: u32,
}

impl Isolation {
    /// The first `suspects` of these `events` have failed together.
    pub fn new(events: usize, suspects: usize) -> Self {
        Self { remaining: events, suspects, case: Case::default() }
    }

    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// How often the event under suspicion has failed since anything passed.
    pub fn failures_in_a_row(&self) -> u32 {
        if self.case.score > 0 { 0 } else { self.case.failures }
    }

    pub fn next(&self, backlog: usize, can_repeat: bool) -> Trial {
        let Case { failures, next_control, failed_controls, .. } = self.case;
        let is_control_due = failures >= FAILURES_BEFORE_CONTROLS + next_control;
        match self.suspects {
            0 => Trial::First(self.remaining),
            // A later event that failed may be a bad one too.
            1 if is_control_due && can_repeat && (backlog == 1 || failed_controls > 0) => Trial::Repeat,
            1 if is_control_due && backlog > 1 => {
                Trial::Later(1 + (2_usize.saturating_pow(failed_controls) - 1) % (backlog - 1))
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
        (self.case.score, self.case.failed_controls_in_a_row) = (self.case.score + 1, 0);
        // An uneven number, so that a balancer's turns among good and bad receivers do not pass for proof.
        self.case.schedule_control(fastrand::u32(2..=3));
    }

    /// Returns whether the trial's one event is to blame. Otherwise its events go back to the backlog.
    pub fn fail(&mut self, trial: Trial, events: usize) -> bool {
        let case = &mut self.case;
        if let Trial::First(_) = trial {
            self.suspects = events;
            case.failures += u32::from(events == 1);
            return case.score >= PROOF;
        }
        (case.score, case.failed_controls) = (case.score.saturating_sub(1), case.failed_controls + 1);
        case.failed_controls_in_a_row += 1;
        case.schedule_control(
            2_u32.saturating_pow(case.failed_controls_in_a_row).min(MOST_FAILURES_BETWEEN_CONTROLS),
        );
        false
    }
}

impl Case {
    fn schedule_control(&mut self, more_failures: u32) {
        self.next_control = self.failures + more_failures - FAILURES_BEFORE_CONTROLS;
    }
}
