//! The pipeline's processors as one state machine. It does no I/O and is told the time, so `run`,
//! `simulate` and the tests share it.
//!
//! Classified batches, leases and the time go in. Settled events, lease requests and the next wake-up
//! come out.

mod batch_keys;
mod classified;
mod decision_log;
mod delay_queue;
mod fleet;
mod inbox;
mod job;
mod label;
mod lease;
mod missing_fields;
mod plan;
mod quota;
mod reconfigure;
mod report;
mod rule;
mod stage;
mod summary;
#[cfg(test)]
mod tests;
mod throttle;
mod timeline;

use std::collections::VecDeque;
use std::sync::Arc;

pub use batch_keys::BatchKeys;
pub use classified::{ClassifiedBatch, StreamSlot};
pub use decision_log::Decision;
use hashbrown::HashMap;
use jiff::Timestamp;
pub use job::{Disposition, Job};
pub use label::Label;
pub use lease::{Claims, Grants, LeaseAnswer, LeaseRequest};
pub use plan::{Plan, Scratch};
pub use report::{Counts, GroupReport, ProcessorReport, QuotaStanding};
use stage::Stage;
use timeline::Timeline;
pub use timeline::horizon;

use crate::config::{Clock, EventFields, Pipeline, Processor, Scope};
use crate::event::{Batch, OwnedEvent};
use crate::limiter::{Ranking, Usage};

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// Nanoseconds on a clock that never steps.
    pub monotonic: u64,
    pub wall: Timestamp,
}

pub enum Output {
    /// Events that have passed every processor, with what became of each.
    Processed(Job),
    /// Events of the engine's own, for the sinks.
    Summaries(Batch),
    Warning(String),
}

pub struct Engine {
    event_fields: EventFields,
    ranks_groups: bool,
    plan: Arc<Plan>,
    scratch: Scratch,
    /// Present when buckets run on the events' own time.
    timeline: Option<Timeline>,
    stages: Vec<Stage>,
    output: VecDeque<Output>,
    /// From stages that a reload took away.
    closing_requests: Vec<LeaseRequest>,
    /// Their totals, by id, in case they come back.
    departed: HashMap<String, (Usage, Usage)>,
}

impl Engine {
    /// `ranks_groups` makes [`top_groups`](Self::top_groups) work, for some memory a group.
    pub fn new(pipeline: &Pipeline, ranks_groups: bool, now: Now) -> Self {
        let event_fields = &pipeline.event_fields;
        Self {
            event_fields: event_fields.clone(),
            ranks_groups,
            closing_requests: Vec::new(),
            departed: HashMap::new(),
            plan: Arc::new(Plan::new(&pipeline.processors, event_fields)),
            scratch: Scratch::default(),
            timeline: (event_fields.clock == Clock::Event).then(|| Timeline::new(&event_fields.time_fields)),
            stages: pipeline
                .processors
                .iter()
                .map(|settings| Stage::new(settings, event_fields.clock, ranks_groups, now))
                .collect(),
            output: VecDeque::new(),
        }
    }

    /// What batches must be classified with.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn accept(&mut self, mut classified: ClassifiedBatch, now: Now) {
        if !Arc::ptr_eq(&classified.plan, &self.plan) {
            classified = ClassifiedBatch {
                slot: classified.slot,
                ..self.plan.classify(classified.batch, now.wall, &mut self.scratch)
            };
        }
        let times = match &mut self.timeline {
            Some(timeline) => timeline.place(&classified, &mut self.output),
            None => Vec::new(),
        };
        self.pass_to(0, Job::new(classified, times));
        self.advance(now);
    }

    /// Does all that is due, and all that can be done without waiting.
    pub fn advance(&mut self, now: Now) {
        for index in 0..self.stages.len() {
            let released = self.stages[index].tick(now, &mut self.output);
            self.release_to(index + 1, released, now);
            while let Some(job) = self.stages[index].process_next(index, now, &mut self.output) {
                self.pass_to(index + 1, job);
            }
        }
    }

    pub fn next_output(&mut self) -> Option<Output> {
        self.output.pop_front()
    }

    /// When [`advance`](Self::advance) is next due, on the monotonic clock.
    pub fn next_wake(&self) -> Option<u64> {
        self.stages.iter().filter_map(Stage::next_wake).min()
    }

    /// Whether a batch waits that no other may pass, as for room in a hold, so that input should wait too.
    pub fn is_paused(&self) -> bool {
        self.stages.iter().any(|stage| stage.inbox.is_blocked())
    }

    /// Whether any event is still inside.
    pub fn has_events(&self) -> bool {
        self.stages.iter().any(|stage| !stage.inbox.is_empty() || stage.is_holding())
            || !self.output.is_empty()
    }

    /// Lets go of what `delay` holds, and holds nothing from now on.
    pub fn stop_delaying(&mut self, now: Now) {
        self.stages.iter_mut().for_each(Stage::stop_delaying);
        self.advance(now);
    }

    /// What the processors want from one scope's store. Ask for it again only once these are answered.
    pub fn lease_requests(&mut self, scope: Scope, now: Now) -> Vec<LeaseRequest> {
        let closing = self.closing_requests.extract_if(.., |request| request.scope == scope);
        closing.chain(self.stages.iter_mut().filter_map(|stage| stage.lease_request(scope, now))).collect()
    }

    pub fn grant(&mut self, answers: Vec<LeaseAnswer>, now: Now) {
        for answer in &answers {
            self.stages.iter_mut().for_each(|stage| stage.grant(answer, now));
        }
        self.advance(now);
    }

    /// Puts out the last summaries and warnings. Returns the requests that give back unspent leases.
    pub fn finish(&mut self, now: Now) -> Vec<LeaseRequest> {
        let closing = self.stages.iter_mut().filter_map(|stage| stage.finish(now, &mut self.output));
        self.closing_requests.drain(..).chain(closing).collect()
    }

    pub fn processors(&self) -> impl Iterator<Item = &Processor> {
        self.stages.iter().map(|stage| &stage.settings)
    }

    pub fn report(&self) -> Vec<ProcessorReport> {
        self.stages.iter().map(Stage::report).collect()
    }

    /// The processor's groups that rank first lately. `None` if there is no such processor.
    pub fn top_groups(&self, id: &str, ranking: Ranking, count: usize, now: Now) -> Option<Vec<GroupReport>> {
        let stage = self.stages.iter().find(|stage| stage.settings.id == id)?;
        Some(stage.top_groups(ranking, count, now.monotonic))
    }

    fn release_to(&mut self, index: usize, events: Vec<OwnedEvent>, now: Now) {
        for batch in OwnedEvent::gather(events) {
            let classified = self.plan.classify(Arc::new(batch), now.wall, &mut self.scratch);
            self.pass_to(index, Job::new(classified, Vec::new()));
        }
    }

    fn pass_to(&mut self, index: usize, job: Job) {
        match self.stages.get_mut(index) {
            Some(stage) => stage.inbox.push(job),
            None => self.output.push_back(Output::Processed(job)),
        }
    }
}
