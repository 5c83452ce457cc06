//! A running pipeline: wires sources, engine, store and sinks together, and drains them at the end.

mod clock;
mod control;
mod leasing;
mod pump;
mod reload;
mod signals;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use clock::Clock;
use control::Control;
use leasing::Leasing;
use pump::Pump;
pub use reload::{Content, Origin, Reload, Reloader};
use signals::Shutdown;
use tokio::sync::{mpsc, watch};

use crate::admin::{self, EngineDoor, Quotas, Readiness, Worker};
use crate::config::{Live, Pipeline};
use crate::engine::Engine;
use crate::flow::{Accounts, Gate, Ledger, Memory, Report, SinkStates};
use crate::limits::{API_CONNECTIONS, INPUT_MEMORY_BYTES};
use crate::sink::{self, Fanout};
use crate::source::{self, Intake, QUEUED_BATCHES};
use crate::store::Store;
use crate::tls;

/// Runs the pipeline to its end. An error means that it was refused before anything was read.
pub fn run(
    pipeline: &Pipeline,
    threads: usize,
    reloader: Option<Reloader>,
    ledger: &Ledger,
) -> Result<Report, String> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.map_err(|error| format!("cannot start {threads} threads: {error}"))?;
    // First, since opening a store can take a while, and until now SIGHUP and SIGUSR1 end the process.
    let reloads =
        runtime.block_on(async { signals::catch_harmless().and_then(|()| reload::start(reloader)) });
    let reloads = reloads.map_err(|error| format!("cannot watch for signals: {error}"))?;
    tls::check(pipeline)?;
    let store = Store::open(pipeline)?;
    let clock = Clock::start();
    let mut engine = Engine::new(pipeline, pipeline.api.is_some(), clock.now());
    let outcome = runtime.block_on(serve(pipeline, threads, reloads, &mut engine, clock, store, ledger));
    let report = Report { accounts: closing_accounts(ledger, outcome), processors: engine.report() };
    runtime.shutdown_background();
    Ok(report)
}

/// Only a run that was cut short may leave events inside. After any other, they stay `pending`, so that
/// a leak shows.
fn closing_accounts(ledger: &Ledger, outcome: Result<(), String>) -> Accounts {
    let mut accounts = ledger.accounts();
    match outcome {
        Ok(()) if accounts.pending == 0 => return accounts,
        Ok(()) => log::error!("{} events are unaccounted for, which is a bug", accounts.pending),
        Err(error) => {
            log::error!("{error}");
            accounts.abandon_pending();
        }
    }
    Accounts { has_failed: true, ..accounts }
}

async fn serve(
    pipeline: &Pipeline,
    threads: usize,
    reloads: mpsc::Receiver<Reload>,
    engine: &mut Engine,
    clock: Clock,
    store: Store,
    ledger: &Ledger,
) -> Result<(), String> {
    let (shutdown, sinks) = (Shutdown::new(), SinkStates::default());
    let (reloaded, running) = watch::channel(Arc::new(pipeline.clone()));
    let fanout = Fanout::open(&running, ledger, &sinks, &shutdown.stop, &shutdown.give_up)
        .map_err(|error| error.to_string())?;
    shutdown
        .watch_signals(pipeline.shutdown_timeout)
        .map_err(|error| format!("cannot watch for signals: {error}"))?;
    let (queue, input) = mpsc::channel(QUEUED_BATCHES);
    let (publisher, plan) = watch::channel(engine.plan().clone());
    let gate = Gate::new(pipeline.flow_control);
    if pipeline.has_listener() {
        gate.fit_descriptors(
            pipeline.sources.len() + pipeline.all_sinks().map(sink::most_open_files).sum::<usize>(),
        );
        tokio::spawn(gate.clone().keep_time(shutdown.stop.clone()));
    }
    let intake = Intake {
        plan,
        queue,
        ledger: ledger.clone(),
        gate: gate.clone(),
        memory: Memory::new(INPUT_MEMORY_BYTES),
        sinks: sinks.clone(),
        max_line_bytes: pipeline.max_line_bytes,
        stop: shutdown.stop.clone(),
    };
    let ((door, visits), (commander, commands)) =
        (mpsc::channel(API_CONNECTIONS), mpsc::channel(API_CONNECTIONS));
    let worker = Arc::new(Worker {
        engine: EngineDoor(door),
        commands: commander,
        ledger: ledger.clone(),
        gate,
        sinks,
        quotas: Quotas::new(pipeline.api.as_ref().map(|api| api.quotas).unwrap_or_default()),
        readiness: Readiness {
            is_listening: false.into(),
            draining: shutdown.draining.clone(),
            is_store_failing: store.disk.is_failing.clone(),
        },
        reloads: Default::default(),
        redis: store.redis.clone(),
        pipeline: running.clone(),
    });
    if let Some(api) = &pipeline.api {
        admin::start(&api.address, worker.clone())?;
    }
    source::start(&running, threads, intake).await?;
    worker.readiness.is_listening.store(true, Ordering::Relaxed);

    let control = Control {
        running: reloaded,
        live: Live::new(pipeline),
        worker,
        plan: publisher,
        disk: store.disk.clone(),
        clock,
        frozen: shutdown.frozen.clone(),
    };
    let control = tokio::spawn(control.run(commands, reloads));
    let outcome =
        Pump { engine, clock, input, visits, fanout, leasing: Leasing::new(store), shutdown }.run().await;
    // It shares the store, whose files close cleanly only when all have let go.
    control.abort();
    let _ = control.await;
    outcome.map_err(|abort| abort.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_that_go_missing_are_not_booked_as_undelivered() {
        let ledger = Ledger::default();
        ledger.receive(3);
        let [leaked, abandoned] =
            [Ok(()), Err("gave up".into())].map(|outcome| closing_accounts(&ledger, outcome));
        assert_eq!((leaked.pending, leaked.undelivered, leaked.has_failed), (3, 0, true));
        assert_eq!((abandoned.pending, abandoned.undelivered, abandoned.has_failed), (0, 3, true));
    }
}
