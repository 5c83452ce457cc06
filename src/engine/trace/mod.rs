//! Says what each processor made of each event, from the engine's own selections and decisions.
//!
//! A processor logs its decisions in the order in which their events leave the engine, so the two are
//! joined afterwards, and the processors do nothing for it.

mod inspector;
mod judgement;
mod record;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use hashbrown::HashMap;
use inspector::{Answers, Inspector};
use jiff::Timestamp;
pub use record::{Condition, ConditionKind, Judgement, Outcome, Step, Trace};

use super::offline::OfflineEngine;
use super::{Decision, Disposition, Job, Output, latest_valid_time};
use crate::config::{OverflowAction, Pipeline};
use crate::event::{AddedField, Batch};

/// An added field is the one thing that stays with an event through a delay, so this one holds its number.
/// No pipeline can give a field this name.
const NUMBER_KEY: &str = "#";

pub enum Traced {
    Event(Trace),
    Info(String),
    Warning(String),
}

/// An [`OfflineEngine`] that puts out traces, and is used in the same way.
pub struct Tracer {
    offline: OfflineEngine,
    inspector: Inspector,
    /// For each processor, its decisions on events that are yet to be traced.
    decisions: Vec<VecDeque<Decision>>,
    /// A job that has left the engine, and its events that are yet to be traced.
    processed: Option<(Job, Range<usize>)>,
    /// The numbers of the last batch's events.
    numbers: Range<u64>,
    may_delay: bool,
    /// By an event's number: the place of the next processor, and when it was delayed.
    delayed: HashMap<u64, (usize, Duration)>,
}

impl Tracer {
    pub fn new(pipeline: &Pipeline, start: Timestamp) -> Self {
        let Pipeline { processors, event_fields, .. } = pipeline;
        Self {
            offline: OfflineEngine::new(pipeline, start).event_by_event(),
            inspector: Inspector::new(processors, &event_fields.message_fields),
            decisions: vec![VecDeque::new(); processors.len()],
            processed: None,
            numbers: 1..1,
            may_delay: processors.iter().any(|config| config.has_action(OverflowAction::Delay)),
            delayed: HashMap::new(),
        }
    }

    /// Takes a batch that arrives `after` this long.
    pub fn accept(&mut self, mut batch: Batch, after: Duration, read_at: Timestamp) {
        self.numbers = self.numbers.end..self.numbers.end + batch.len() as u64;
        for (event, number) in self.numbers.clone().enumerate().filter(|_| self.may_delay) {
            batch.added.add(event, AddedField { keys: [NUMBER_KEY.into()].into(), value: number.into() });
        }
        self.offline.wait_until(self.offline.elapsed() + after);
        self.offline.accept(batch, read_at);
    }

    pub fn end_input(&mut self) {
        self.offline.end_input();
    }

    pub fn next_output(&mut self) -> Option<Traced> {
        loop {
            if let Some((job, mut events)) = self.processed.take()
                && let Some(event) = events.next()
            {
                let trace = self.trace(&job, event);
                self.processed = Some((job, events));
                return Some(Traced::Event(trace));
            }
            match self.offline.next_output()? {
                Output::Processed(job) => {
                    self.offline.drain_decisions(|place, decision| self.decisions[place].push_back(decision));
                    let events = job.first..job.first + job.dispositions.len();
                    self.processed = Some((job, events));
                }
                Output::Info(text) => return Some(Traced::Info(text)),
                Output::Warning(text) => return Some(Traced::Warning(text)),
                Output::Summaries(_) => {}
            }
        }
    }

    fn trace(&mut self, job: &Job, event: usize) -> Trace {
        let (marks, added): (Vec<_>, _) =
            job.added.of(event).iter().cloned().partition(|field| field.keys[0] == NUMBER_KEY);
        let number = marks.first().and_then(|mark| mark.value.as_u64());
        let number = number.unwrap_or(self.numbers.start + event as u64);
        let (delay, now) = (self.delayed.remove(&number), self.offline.elapsed());
        let first_place = delay.map_or(0, |(place, _)| place);
        let (content, answers) = self.inspector.inspect(job.batch(), event);
        let mut steps = Vec::new();
        for (place, answers) in answers.into_iter().enumerate().skip(first_place) {
            if !steps.last().is_some_and(Step::takes_event) {
                steps.push(self.step(job, event, place, answers));
            }
        }
        let disposition = job.dispositions[event - job.first];
        if disposition == Disposition::Delayed {
            self.delayed.insert(number, (first_place + steps.len(), now));
        }
        let time = job.classified.times.get(event).copied().flatten();
        let time = time.filter(|&time| time <= latest_valid_time(job.classified.read_at));
        Trace {
            number,
            content,
            size: job.batch().size(event),
            time: time.and_then(|nanos| Timestamp::from_nanosecond(nanos.into()).ok()),
            delayed_for: delay.map(|(_, since)| now - since),
            steps,
            disposition,
            added,
        }
    }

    fn step(&mut self, job: &Job, event: usize, place: usize, answers: Answers) -> Step {
        let (stage, decisions) = (&self.offline.engine.stages[place], &mut self.decisions[place]);
        let selection = &job.classified.selections[place];
        let found = selection.matches_from(event).first().filter(|found| found.event as usize == event);
        let outcome = match found.and_then(|found| Some((found, decisions.pop_front()?))) {
            Some((found, decision)) => {
                debug_assert_eq!(decision.event, event);
                Outcome::Judged(judgement::judgement(stage, selection, found, decision, decisions.is_empty()))
            }
            None if !stage.config.enabled => Outcome::Disabled,
            None if answers.conditions.last().is_some_and(Condition::spares_event) => Outcome::Spared,
            None => Outcome::Missing(answers.missing_group_fields),
        };
        let conditions = if stage.config.enabled { answers.conditions } else { Vec::new() };
        Step { config: stage.config.clone(), conditions, outcome }
    }
}
