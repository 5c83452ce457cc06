//! An engine with a fake clock and a fake disk, for tests.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::config::{Pipeline, PipelineFile, Scope, read};
use crate::engine::{
    Claims, ClassifiedBatch, Disposition, Engine, Grants, LeaseAnswer, LeaseRequest, Now, Output, Scratch,
};
use crate::event::{BatchBuilder, Format};
use crate::limiter::{CurrentPeriod, Percent, QuotaAccount};

pub const MILLI: u64 = 1_000_000;
pub const SECOND: u64 = 1000 * MILLI;
pub const HOUR: u64 = 3600 * SECOND;

pub fn pipeline(yaml: &str) -> Pipeline {
    read::pipeline(&PipelineFile::parse("test", yaml, &|_| None).unwrap().tree).unwrap()
}

/// A pipeline of one throttle that groups by `g`.
pub fn throttle(keys: &str) -> String {
    format!("processors: [{{type: throttle, group_by: [g], {keys}}}]")
}

pub fn event(group: impl std::fmt::Display) -> String {
    format!(r#"{{"g":"{group}"}}"#)
}

pub struct Rig {
    pub engine: Engine,
    pub now: Now,
    /// Each line that went on, with the time at which it did.
    pub sent: Vec<(u64, String)>,
    pub summaries: Vec<Value>,
    pub warnings: Vec<String>,
    /// The store's period, and its accounts and warnings by partition.
    period: CurrentPeriod,
    warned: HashSet<(Vec<u8>, Percent)>,
    accounts: HashMap<Vec<u8>, QuotaAccount>,
    pub is_store_up: bool,
}

impl Rig {
    pub fn new(yaml: &str) -> Self {
        let now = Now { monotonic: 0, wall: "2026-01-15T12:00:00Z".parse().unwrap() };
        let engine = Engine::new(&pipeline(yaml), true, now);
        Self {
            engine,
            now,
            sent: Vec::new(),
            summaries: Vec::new(),
            warnings: Vec::new(),
            period: CurrentPeriod::default(),
            warned: HashSet::new(),
            accounts: HashMap::new(),
            is_store_up: true,
        }
    }

    pub fn classify(&self, lines: impl IntoIterator<Item = String>) -> ClassifiedBatch {
        let mut builder = BatchBuilder::default();
        lines.into_iter().for_each(|line| builder.push(line.as_bytes()));
        self.engine.plan().classify(
            Arc::new(builder.finish(Format::Json)),
            self.now.wall,
            &mut Scratch::default(),
        )
    }

    /// Returns how many events went on at once.
    pub fn feed(&mut self, lines: impl IntoIterator<Item = String>) -> usize {
        let before = self.sent.len();
        self.engine.accept(self.classify(lines), self.now);
        self.carry_out();
        self.sent.len() - before
    }

    pub fn flood(&mut self, group: &str, count: usize) -> usize {
        self.feed(vec![event(group); count])
    }

    /// Lets time pass, and wakes the engine whenever it asks.
    pub fn wait(&mut self, nanos: u64) {
        let end = self.now.monotonic + nanos;
        while self.now.monotonic < end {
            let next = self.engine.next_wake().map_or(end, |wake| wake.min(end));
            assert!(next >= self.now.monotonic, "the engine asks to be woken in the past");
            self.now = Now {
                monotonic: next,
                wall: self.now.wall + Duration::from_nanos(next - self.now.monotonic),
            };
            self.engine.advance(self.now);
            self.carry_out();
        }
    }

    pub fn reload(&mut self, yaml: &str) {
        self.engine.reconfigure(&pipeline(yaml).processors, self.now);
        self.carry_out();
    }

    pub fn finish(&mut self) {
        let unspent = self.engine.finish(self.now);
        self.lease(unspent);
        self.carry_out();
    }

    pub fn carry_out(&mut self) {
        while self.is_store_up {
            let requests = self.engine.lease_requests(Scope::Worker, self.now);
            if requests.is_empty() {
                break;
            }
            let answers = self.lease(requests);
            self.engine.grant(answers, self.now);
        }
        while let Some(output) = self.engine.next_output() {
            match output {
                Output::Processed(job) => {
                    let passed = (job.first..)
                        .zip(&job.dispositions)
                        .filter(|(_, disposition)| **disposition == Disposition::Pass);
                    let text = |index| {
                        let copy = job.batch().with_fields(&[index as u32], &job.added);
                        let line = copy.as_ref().map_or(job.batch().line(index), |copy| copy.line(0));
                        String::from_utf8_lossy(line).trim_end().to_owned()
                    };
                    self.sent.extend(passed.map(|(index, _)| (self.now.monotonic, text(index))));
                }
                Output::Summaries(summaries) => {
                    let batch = summaries.to_batch(crate::engine::GroupFields::AsConfigured);
                    self.summaries.extend(
                        (0..batch.len())
                            .map(|index| serde_json::from_slice::<Value>(batch.line(index)).unwrap()),
                    );
                }
                Output::Info(warning) | Output::Warning(warning) => self.warnings.push(warning),
            }
        }
    }

    fn lease(&mut self, requests: Vec<LeaseRequest>) -> Vec<LeaseAnswer> {
        let answer = |LeaseRequest { holder, claims, .. }| {
            let Claims::Quota(claims) = claims else { panic!("only quotas lease from the disk") };
            if self.period.advance(claims.number) {
                self.warned.clear();
                self.accounts.clear();
            }
            let number = self.period.number;
            let is_first_warning = claims.warnings.into_iter().map(|it| self.warned.insert(it)).collect();
            let grant = |(key, claim)| self.accounts.entry(key).or_default().grant(holder, claim);
            let shares = claims.shares.into_iter().map(grant).collect();
            LeaseAnswer::new(holder, 1, Grants::Quota { number, shares, is_first_warning })
        };
        requests.into_iter().map(answer).collect()
    }
}
