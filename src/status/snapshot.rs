//! The engine's figures, published so that readers do not depend on a busy engine.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

use super::{Counters, Report};
use crate::engine::{Engine, Now, ProcessorReport, Rankings};

/// While batches flow, a snapshot is published this often without being asked for.
const INTERVAL: Duration = Duration::from_millis(250);
/// With this many batches in one interval, the engine counts as busy for [`BUSY_FOR`].
const BUSY_BATCHES: usize = 50;
const BUSY_FOR: Duration = Duration::from_secs(2);
/// How long a reader waits for a fresh snapshot before it takes the last one.
const WAIT_WHEN_BUSY: Duration = Duration::from_millis(10);
const WAIT_WHEN_CALM: Duration = Duration::from_secs(1);

pub struct Snapshot {
    pub report: Report,
    /// One for each of the report's processors.
    rankings: Vec<Rankings>,
    busy_until: Instant,
}

impl Snapshot {
    pub fn processors(&self) -> impl Iterator<Item = (&ProcessorReport, &Rankings)> {
        self.report.processors.iter().zip(&self.rankings)
    }

    fn of(engine: &Engine, counters: &Counters, now: Now, busy_until: Instant) -> Arc<Self> {
        let report = Report { totals: counters.totals(), processors: engine.report() };
        Arc::new(Self { report, rankings: engine.rankings(now), busy_until })
    }
}

/// Held by the task that owns the engine.
pub struct SnapshotPublisher {
    latest: watch::Sender<Arc<Snapshot>>,
    wanted: Arc<Notify>,
    counters: Counters,
    interval_end: Instant,
    batches_in_interval: usize,
    busy_until: Instant,
}

impl SnapshotPublisher {
    pub fn new(engine: &Engine, counters: Counters, now: Now) -> Self {
        let start = Instant::now();
        Self {
            latest: watch::Sender::new(Snapshot::of(engine, &counters, now, start)),
            wanted: Arc::default(),
            counters,
            interval_end: start + INTERVAL,
            batches_in_interval: 0,
            busy_until: start,
        }
    }

    pub fn reader(&self) -> SnapshotReader {
        SnapshotReader { latest: self.latest.subscribe(), wanted: self.wanted.clone() }
    }

    /// Ends when a reader asks for a fresh snapshot.
    pub async fn wanted(&self) {
        self.wanted.notified().await
    }

    pub fn publish(&self, engine: &Engine, now: Now) {
        self.latest.send_replace(Snapshot::of(engine, &self.counters, now, self.busy_until));
    }

    /// Counts a batch, and publishes if an interval has ended.
    pub fn after_batch(&mut self, engine: &Engine, now: Now) {
        self.batches_in_interval += 1;
        let instant = Instant::now();
        if instant >= self.interval_end {
            if self.batches_in_interval >= BUSY_BATCHES && instant < self.interval_end + INTERVAL {
                self.busy_until = instant + BUSY_FOR;
            }
            (self.interval_end, self.batches_in_interval) = (instant + INTERVAL, 0);
            self.publish(engine, now);
        }
    }
}

pub struct SnapshotReader {
    latest: watch::Receiver<Arc<Snapshot>>,
    wanted: Arc<Notify>,
}

impl SnapshotReader {
    /// A fresh snapshot, or the last one if the engine does not get round to it.
    pub async fn get(&self) -> Arc<Snapshot> {
        let mut latest = self.latest.clone();
        let is_busy = Instant::now() < latest.borrow_and_update().busy_until;
        self.wanted.notify_one();
        let _ = timeout(if is_busy { WAIT_WHEN_BUSY } else { WAIT_WHEN_CALM }, latest.changed()).await;
        latest.borrow().clone()
    }
}
