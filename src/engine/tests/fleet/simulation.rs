//! Real engines on one fake clock, around a model of the store's throttle script.

use std::collections::HashMap;
use std::sync::Arc;

use crate::config::Scope;
use crate::engine::tests::rig::{SECOND, pipeline};
use crate::engine::{Claims, Disposition, Engine, Grants, LeaseAnswer, LeaseRequest, Now, Output, Scratch};
use crate::event::{BatchBuilder, Format};
use crate::limiter::{BucketGrant, BucketRequest, Unit};

pub struct Fleet {
    pub engines: Vec<Engine>,
    pub now: Now,
    pub store: Store,
    scratch: Scratch,
}

#[derive(Default)]
pub struct Store {
    pub is_down: bool,
    pub round_trips: u64,
    pub draws: u64,
    /// Each bucket's level, and the time of that.
    pub buckets: HashMap<(Vec<u8>, bool), (f64, u64)>,
}

pub fn fleet_throttle(keys: &str) -> String {
    format!(
        "{{store: 'redis://store', processors: [{{type: throttle, scope: fleet, group_by: [g], {keys}}}]}}"
    )
}

impl Fleet {
    pub fn new(workers: usize, keys: &str) -> Self {
        let (now, pipeline) =
            (Now { monotonic: 0, wall: Default::default() }, pipeline(&fleet_throttle(keys)));
        let engines = (0..workers).map(|_| Engine::new(&pipeline, false, now)).collect();
        let mut fleet = Self { engines, now, store: Store::default(), scratch: Scratch::default() };
        fleet.wait(0);
        fleet
    }

    /// Gives a worker one batch, with an event for each of these groups. Returns how many passed.
    pub fn feed(&mut self, worker: usize, groups: impl IntoIterator<Item = u64>) -> u64 {
        let mut batch = BatchBuilder::default();
        groups.into_iter().for_each(|group| batch.push(format!(r#"{{"g":{group:4}}}"#).as_bytes()));
        let (engine, batch) = (&mut self.engines[worker], Arc::new(batch.finish(Format::Json)));
        engine.accept(engine.plan().classify(batch, self.now.wall, &mut self.scratch), self.now);
        self.carry_out(worker)
    }

    pub fn flood(&mut self, worker: usize, count: usize) -> u64 {
        self.feed(worker, vec![0; count])
    }

    pub fn wait(&mut self, nanos: u64) {
        self.now.monotonic += nanos;
        for worker in 0..self.engines.len() {
            self.engines[worker].advance(self.now);
            self.carry_out(worker);
        }
    }

    pub fn stop(&mut self, worker: usize) {
        let requests = self.engines.remove(worker).finish(self.now);
        requests.into_iter().for_each(|request| _ = self.store.answer(request, 1, self.now.monotonic));
    }

    fn carry_out(&mut self, worker: usize) -> u64 {
        let (workers, now) = (self.engines.len() as u64, self.now);
        let engine = &mut self.engines[worker];
        while let Some(request) = engine.lease_requests(Scope::Fleet, now).pop() {
            engine.grant(vec![self.store.answer(request, workers, now.monotonic)], now);
        }
        assert!(!engine.is_paused(), "an event waits for a lease that nobody asked for");
        let passed = |output| match output {
            Output::Processed(job) => {
                job.dispositions.iter().filter(|disposition| **disposition == Disposition::Pass).count()
                    as u64
            }
            _ => 0,
        };
        std::iter::from_fn(|| engine.next_output()).map(passed).sum()
    }
}

impl Store {
    fn answer(&mut self, request: LeaseRequest, workers: u64, now: u64) -> LeaseAnswer {
        let Claims::Rate(draws) = request.claims else { panic!("this store knows only throttles") };
        if self.is_down {
            return LeaseAnswer::new(request.holder, 0, Grants::Outage);
        }
        self.round_trips += 1;
        self.draws += draws.len() as u64;
        let grants = Grants::Rate(draws.into_iter().map(|(name, draw)| self.draw(name, draw, now)).collect());
        LeaseAnswer::new(request.holder, workers, grants)
    }

    fn draw(&mut self, name: Vec<u8>, draw: BucketRequest, now: u64) -> BucketGrant {
        let (level, since) =
            self.buckets.entry((name, draw.unit == Unit::Bytes)).or_insert((draw.mirror, now));
        let refill = (now - std::mem::replace(since, now)) as f64 * draw.per_second / SECOND as f64;
        *level = (*level + refill).min(if draw.is_mirror_binding { draw.mirror } else { draw.burst as f64 });
        let taken = (*level + 1e-9).floor().min(draw.amount as f64);
        *level = (*level - taken).min(draw.burst as f64);
        BucketGrant { amount: taken as u64, level: *level, stamp: draw.stamp }
    }
}
