//! A running pipeline: wires sources, engine, store and sinks together, and drains them at the end.

mod clock;
mod pump;
mod signals;

use clock::Clock;
use pump::Pump;
use serde::Serialize;
use signals::Shutdown;
use tokio::sync::{mpsc, watch};

use crate::config::Pipeline;
use crate::engine::{Engine, ProcessorReport};
use crate::flow::{Accounts, Gate, Ledger, Memory, SinkStates};
use crate::limits::INPUT_MEMORY_BYTES;
use crate::sink::Outlet;
use crate::source::{self, Intake};
use crate::store::Store;

/// Enough to keep the engine busy. The rest wait with their sources.
const QUEUED_BATCHES: usize = 4;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub accounts: Accounts,
    pub processors: Vec<ProcessorReport>,
}

/// Runs the pipeline to its end. An error means that it was refused before anything was read.
pub fn run(pipeline: &Pipeline, threads: usize, ledger: &Ledger) -> Result<Report, String> {
    let store = Store::open(pipeline)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let runtime = runtime.map_err(|error| format!("cannot start {threads} threads: {error}"))?;
    let clock = Clock::start();
    let mut engine = Engine::new(pipeline, false, clock.now());
    if let Err(error) = runtime.block_on(serve(pipeline, threads, &mut engine, clock, store, ledger)) {
        log::error!("{error}");
        ledger.fail();
    }
    let report = Report { accounts: ledger.closing_accounts(), processors: engine.report() };
    runtime.shutdown_background();
    Ok(report)
}

async fn serve(
    pipeline: &Pipeline,
    threads: usize,
    engine: &mut Engine,
    clock: Clock,
    store: Store,
    ledger: &Ledger,
) -> Result<(), String> {
    let shutdown = Shutdown::default();
    let outlet = Outlet::open(pipeline, ledger, &SinkStates::default(), &shutdown.stop)?;
    shutdown
        .watch_signals(pipeline.shutdown_timeout)
        .map_err(|error| format!("cannot watch for signals: {error}"))?;
    let (queue, input) = mpsc::channel(QUEUED_BATCHES);
    let (_plan, plan) = watch::channel(engine.plan().clone());
    let gate = Gate::new(pipeline.flow_control);
    if pipeline.has_listener() {
        gate.fit_descriptors(pipeline.sources.len() + pipeline.sinks.len() + pipeline.overflow.len());
        tokio::spawn(gate.clone().keep_time(shutdown.stop.clone()));
    }
    let intake = Intake {
        plan,
        queue,
        ledger: ledger.clone(),
        gate: gate.clone(),
        memory: Memory::new(INPUT_MEMORY_BYTES),
        max_line_bytes: pipeline.max_line_bytes,
        stop: shutdown.stop.clone(),
    };
    source::start(&pipeline.sources, threads, intake).await?;
    Pump { engine, clock, input, outlet, store, shutdown }.run().await
}
