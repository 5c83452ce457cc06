//! The one task that owns the engine. It feeds it batches, leases and the time, and carries out
//! what it decides.

use std::pin::pin;

use tokio::sync::mpsc;

use super::clock::Clock;
use super::leasing::Leasing;
use super::signals::Shutdown;
use crate::admin::Visit;
use crate::engine::{Engine, Output, Sifted};
use crate::sink::Outlet;

pub struct Pump<'a> {
    pub engine: &'a mut Engine,
    pub clock: Clock,
    pub input: mpsc::Receiver<Sifted>,
    pub visits: mpsc::Receiver<Visit>,
    pub outlet: Outlet,
    pub leasing: Leasing,
    pub shutdown: Shutdown,
}

impl Pump<'_> {
    pub async fn run(mut self) -> Result<(), String> {
        let give_up = self.shutdown.give_up.clone();
        let drained = give_up.run_until_cancelled(self.until_input_ends()).await;
        self.shutdown.frozen.cancel();
        self.engine.grant(self.leasing.last_answers().await, self.clock.now());
        let unspent = self.engine.finish(self.clock.now());
        self.send_output();
        let mut closing = pin!(async {
            self.leasing.store.close(unspent).await;
            give_up.run_until_cancelled(self.outlet.close()).await
        });
        let delivered = loop {
            tokio::select! {
                delivered = &mut closing => break delivered,
                Some(visit) = self.visits.recv() => visit(self.engine, self.clock.now()),
            }
        };
        drained
            .and(delivered)
            .ok_or_else(|| "gave up waiting for the sinks; shutdown_timeout sets how long they have".into())
    }

    async fn until_input_ends(&mut self) {
        let (mut has_input_ended, mut is_stopping) = (false, false);
        while !has_input_ended || self.engine.has_events() {
            let has_room = self.outlet.has_room();
            let wants_input = has_room && !has_input_ended && !self.engine.is_paused();
            tokio::select! {
                biased;
                () = self.shutdown.stop.cancelled(), if !is_stopping => {
                    is_stopping = true;
                    self.engine.stop_delaying(self.clock.now());
                }
                answers = self.leasing.answers() => self.engine.grant(answers, self.clock.now()),
                sifted = self.input.recv(), if wants_input => match sifted {
                    Some(sifted) => self.engine.accept(sifted, self.clock.now()),
                    None => {
                        has_input_ended = true;
                        self.shutdown.draining.cancel();
                    }
                },
                () = self.clock.sleep_until(self.engine.next_wake()), if has_room => self.engine.advance(self.clock.now()),
                () = self.outlet.room(), if !has_room => {}
                Some(visit) = self.visits.recv() => visit(self.engine, self.clock.now()),
            }
            // One for each batch, so that neither a flood nor the API's clients can starve the other.
            if let Ok(visit) = self.visits.try_recv() {
                visit(self.engine, self.clock.now());
            }
            self.send_output();
            self.leasing.request(self.engine, &mut self.outlet, self.clock.now());
        }
    }

    fn send_output(&mut self) {
        while let Some(output) = self.engine.next_output() {
            match output {
                Output::Settled(job) => self.outlet.send(&job),
                Output::Summaries(batch) => self.outlet.send_summaries(batch),
                Output::Warning(warning) => log::warn!("{warning}"),
            }
        }
    }
}
