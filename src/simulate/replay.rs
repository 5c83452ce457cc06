//! Drives the engine as the daemon does, but by the logs' calendar and with no store.

use std::sync::Arc;

use jiff::Timestamp;

use super::Simulation;
use super::input::{Stretch, UNTIMED};
use super::study::{Series, Study};
use crate::config::{Pipeline, Scope};
use crate::engine::{Claims, Disposition, Engine, Grants, LeaseAnswer, LeaseRequest, Now, Output, Plan};
use crate::limiter::{Account, Claim};
use crate::status::Totals;

pub struct Replay {
    engine: Engine,
    started_at: Timestamp,
    /// The engine's, held back until it is known that there is something to report.
    warnings: Vec<String>,
    simulation: Simulation,
}

impl Replay {
    /// `pipeline` is what the report describes, and `harmless` what the engine runs.
    pub fn new(pipeline: &Pipeline, harmless: &Pipeline, started_at: Timestamp) -> Self {
        let mut engine = Engine::new(harmless, false, Now { monotonic: 0, wall: Timestamp::UNIX_EPOCH });
        let studies =
            engine.decision_logs().zip(&pipeline.processors).map(|(_, settings)| Study::new(settings));
        let simulation = Simulation {
            studies: studies.collect(),
            totals: Totals::default(),
            received: Series::fine(),
            received_bytes: 0,
            extremes: (i64::MAX, i64::MIN),
        };
        Self { engine, started_at, warnings: Vec::new(), simulation }
    }

    pub fn plan(&self) -> Arc<Plan> {
        self.engine.plan().clone()
    }

    pub fn take(&mut self, Stretch { batch_keys, times, day }: Stretch) {
        let now = Now { monotonic: 0, wall: day };
        self.engine.accept(batch_keys.into_classified(self.engine.plan(), self.started_at), now);
        while let requests @ [_, ..] = &self.engine.lease_requests(Scope::Worker, now)[..] {
            self.engine.grant(requests.iter().map(grant).collect(), now);
        }
        self.count_output();
        let Simulation { received, extremes, studies, .. } = &mut self.simulation;
        for &time in times.iter().filter(|&&time| time != UNTIMED) {
            received.count(time, false);
            *extremes = (extremes.0.min(time), extremes.1.max(time));
        }
        for (decision_log, study) in self.engine.decision_logs().zip(studies) {
            decision_log.drain(|decision, key| study.count(decision, key, times[decision.event]));
        }
    }

    pub fn finish(self) -> Simulation {
        if !self.simulation.received.is_empty() {
            self.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        }
        self.simulation
    }

    fn count_output(&mut self) {
        let totals = &mut self.simulation.totals;
        while let Some(output) = self.engine.next_output() {
            match output {
                Output::Processed(job) => {
                    let count =
                        |wanted| job.dispositions.iter().filter(|&&fate| fate == wanted).count() as u64;
                    totals.received += job.dispositions.len() as u64;
                    totals.sent += count(Disposition::Pass);
                    totals.dropped += count(Disposition::Dropped);
                    totals.overflowed += count(Disposition::Overflowed);
                }
                Output::Warning(warning) => self.warnings.push(warning),
                Output::Summaries(_) => {}
            }
        }
    }
}

/// With no other worker and no crash to fear, a meter gets its whole day from a fresh account.
fn grant(request: &LeaseRequest) -> LeaseAnswer {
    let holder = request.holder;
    let grants = match &request.claims {
        Claims::Quota { day, claims } => {
            let share = |(_, claim): &(_, Claim)| {
                Account::default().grant(holder, Claim { ahead: claim.limit.limit, ..*claim })
            };
            Grants::Quota { day: *day, shares: claims.iter().map(share).collect(), has_lost_data: false }
        }
        Claims::Rate(_) => Grants::Outage,
    };
    LeaseAnswer { holder, workers: 1, grants }
}
