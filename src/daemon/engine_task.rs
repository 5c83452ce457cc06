//! The one task that owns the engine. It feeds it batches, leases and the time, and carries out
//! what it decides.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinError;
use tokio::time::sleep;

use super::clock::SystemClock;
use super::learning::LearnedSaver;
use super::leasing::LeaseClient;
use super::signals::Shutdown;
use crate::config::ProcessorConfig;
use crate::engine::{ClassifiedBatch, Engine, Output, Plan};
use crate::sink::Fanout;
use crate::status::SnapshotPublisher;

/// When the sinks have used up `shutdown_timeout`, the store still gets this long to take back its leases.
const STORE_GRACE: Duration = Duration::from_secs(1);

pub struct EngineTask<'a> {
    pub engine: &'a mut Engine,
    pub clock: SystemClock,
    pub input: mpsc::Receiver<ClassifiedBatch>,
    pub reconfigurations: mpsc::Receiver<Reconfigure>,
    /// The sources classify their batches with this.
    pub plan: watch::Sender<Arc<Plan>>,
    /// `None` without an API.
    pub snapshots: Option<SnapshotPublisher>,
    pub fanout: Fanout,
    pub leasing: LeaseClient,
    pub saver: &'a mut LearnedSaver,
    pub shutdown: Shutdown,
}

/// Asks the engine to run these processors from now on.
pub struct Reconfigure {
    pub processors: Vec<ProcessorConfig>,
    /// Dropped unanswered if the worker is shutting down.
    pub reply: oneshot::Sender<()>,
}

/// Why the run ended with events still inside.
#[derive(Debug, thiserror::Error)]
pub enum Abort {
    #[error("gave up waiting for the sinks; shutdown_timeout sets how long they have")]
    GaveUp,
    #[error("a request for a lease has failed, which is a bug: {0}")]
    LeasePanic(JoinError),
}

impl EngineTask<'_> {
    pub async fn run(mut self) -> Result<(), Abort> {
        let give_up = self.shutdown.give_up.clone();
        let drained =
            give_up.run_until_cancelled(self.until_input_ends()).await.unwrap_or(Err(Abort::GaveUp));
        if drained.is_err() {
            self.shutdown.stop.cancel();
        }
        self.shutdown.config_locked.cancel();
        let mut store_timeout = pin!(async {
            give_up.cancelled().await;
            sleep(STORE_GRACE).await;
        });
        let (answers, is_store_late) = tokio::select! {
            answers = self.leasing.last_answers() => (answers.map_err(Abort::LeasePanic), false),
            () = &mut store_timeout => (Ok(Vec::new()), true),
        };
        let answered = answers.map(|answers| self.engine.grant(answers, self.clock.now()));
        let unspent = self.engine.finish(self.clock.now());
        self.send_output();
        let close_store = async {
            let is_closed = !is_store_late
                && tokio::select! {
                    () = self.leasing.close(unspent) => true,
                    () = store_timeout => false,
                };
            if !is_closed {
                log::warn!("gave up waiting for the store, so what was leased but not spent stays counted");
            }
        };
        let mut closing = Box::pin(async { tokio::join!(self.fanout.close(), close_store).0 });
        let delivered = loop {
            tokio::select! {
                delivered = &mut closing => break delivered,
                Some(request) = self.reconfigurations.recv() => drop(request),
                Some(snapshots) = snapshot_wanted(&self.snapshots) => snapshots.answer(self.engine, self.clock.now()),
            }
        };
        drop(closing);
        self.leasing.finish(self.engine).await;
        drained.and(answered).and(delivered.then_some(()).ok_or(Abort::GaveUp))
    }

    async fn until_input_ends(&mut self) -> Result<(), Abort> {
        let (mut has_input_ended, mut is_stopping) = (false, false);
        while !has_input_ended || self.engine.has_events() {
            let has_room = self.fanout.has_room();
            let wants_input = has_room && !has_input_ended && !self.engine.is_paused();
            tokio::select! {
                biased;
                () = self.shutdown.stop_delaying.cancelled(), if !is_stopping => {
                    is_stopping = true;
                    self.engine.stop_delaying(self.clock.now());
                }
                // Polled before the input, so that a flood cannot starve reconfiguration.
                Some(request) = self.reconfigurations.recv() => self.reconfigure(request),
                answers = self.leasing.answers() => self.engine.grant(answers.map_err(Abort::LeasePanic)?, self.clock.now()),
                () = self.clock.sleep_until(self.saver.due()) => self.saver.save(self.engine, self.clock.now()),
                classified = self.input.recv(), if wants_input => match classified {
                    Some(classified) => self.accept(classified),
                    None => {
                        has_input_ended = true;
                        self.shutdown.draining.cancel();
                    }
                },
                () = self.clock.sleep_until(self.engine.next_wake()), if has_room => self.engine.advance(self.clock.now()),
                () = self.fanout.room(), if !has_room => {}
                // Polled last, so that API clients cannot slow the input down.
                Some(snapshots) = snapshot_wanted(&self.snapshots) => snapshots.answer(self.engine, self.clock.now()),
            }
            self.send_output();
            self.leasing.request(self.engine, &self.fanout, self.clock.now());
        }
        Ok(())
    }

    fn accept(&mut self, classified: ClassifiedBatch) {
        let now = self.clock.now();
        self.engine.accept(classified, now);
        self.saver.after_batch(now);
        if let Some(snapshots) = &mut self.snapshots {
            snapshots.after_batch(self.engine, now);
        }
    }

    fn reconfigure(&mut self, request: Reconfigure) {
        let now = self.clock.now();
        // A new `delay` would hold events that nothing releases.
        if self.shutdown.config_locked.is_cancelled() {
            return;
        }
        self.engine.reconfigure(&request.processors, now);
        self.saver.reconfigure(&request.processors);
        if self.shutdown.stop_delaying.is_cancelled() {
            self.engine.stop_delaying(now);
        }
        self.plan.send_replace(self.engine.plan().clone());
        _ = request.reply.send(());
    }

    fn send_output(&mut self) {
        while let Some(output) = self.engine.next_output() {
            match output {
                Output::Processed(job) => self.fanout.send(&job),
                Output::Summaries(summaries) => self.fanout.send_summaries(summaries),
                Output::Info(text) => log::info!("{text}"),
                Output::Warning(warning) => log::warn!("{warning}"),
            }
        }
    }
}

async fn snapshot_wanted(snapshots: &Option<SnapshotPublisher>) -> Option<&SnapshotPublisher> {
    snapshots.as_ref()?.wanted().await;
    snapshots.as_ref()
}
