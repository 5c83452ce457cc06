//! Hands settled events to every sink, and bounds how much may be waiting for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::link::Link;
use super::parcel::{Consignment, Parcel};
use crate::config::{Pipeline, Sink};
use crate::engine::{Fate, Job};
use crate::event::Batch;
use crate::flow::{Ledger, Outcome, SinkStates};

/// Past this, the engine takes no input, so the slowest sink sets the pace.
const MAX_WAITING_BYTES: usize = 4 << 20;

type Queue = mpsc::UnboundedSender<Consignment>;

pub struct Outlet {
    sinks: Vec<Queue>,
    overflow: Vec<Queue>,
    ledger: Ledger,
    waiting: Arc<Waiting>,
    /// Shared by the parcels sent since the last [`delivered`](Self::delivered).
    epoch: (Arc<oneshot::Sender<()>>, oneshot::Receiver<()>),
    tasks: TaskTracker,
}

#[derive(Default)]
struct Waiting {
    bytes: AtomicUsize,
    shrunk: Notify,
}

/// A parcel's part of what is waiting.
pub struct Load {
    bytes: usize,
    waiting: Arc<Waiting>,
    _epoch: Arc<oneshot::Sender<()>>,
}

impl Drop for Load {
    fn drop(&mut self) {
        self.waiting.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
        self.waiting.shrunk.notify_one();
    }
}

impl Outlet {
    /// Starts the sinks. They cancel `stop` when reading on would only lose more.
    pub fn open(
        pipeline: &Pipeline,
        ledger: &Ledger,
        states: &SinkStates,
        stop: &CancellationToken,
    ) -> Result<Self, String> {
        let tasks = TaskTracker::new();
        // Files and stdin are read on while any sink works. Network senders can keep their logs instead.
        let has_senders = pipeline.has_listener();
        let new_guard = || Arc::new(stop.clone().drop_guard());
        let all_sinks = (!has_senders).then(new_guard);
        let start = |sink: &Sink, is_main: bool| {
            let (queue, consignments) = mpsc::unbounded_channel();
            let link = Link {
                id: sink.id.clone(),
                consignments,
                ledger: ledger.clone(),
                state: states.add(&sink.id),
                stop: stop.clone(),
                _stop_on_end: match (has_senders, is_main) {
                    (true, _) => Some(new_guard()),
                    (false, true) => all_sinks.clone(),
                    (false, false) => None,
                },
                _task: tasks.token(),
            };
            super::start(sink, link).map(|()| queue)
        };
        Ok(Self {
            sinks: pipeline.sinks.iter().map(|sink| start(sink, true)).collect::<Result<_, _>>()?,
            overflow: pipeline.overflow.iter().map(|sink| start(sink, false)).collect::<Result<_, _>>()?,
            ledger: ledger.clone(),
            waiting: Arc::default(),
            epoch: new_epoch(),
            tasks,
        })
    }

    pub fn send(&self, job: &Job) {
        let (mut onward, mut overflowed, mut dropped) = (Vec::with_capacity(job.fates.len()), Vec::new(), 0);
        for (event, fate) in (job.first as u32..).zip(&job.fates) {
            match fate {
                Fate::Onward => onward.push(event),
                Fate::Overflowed => overflowed.push(event),
                Fate::Dropped => dropped += 1,
                Fate::Held => {}
            }
        }
        self.ledger.settle(Outcome::Dropped, dropped);
        job.batch().settle(job.fates.len() - onward.len() - overflowed.len());
        self.dispatch(&self.sinks, job.batch(), onward, Some(Outcome::Sent));
        self.dispatch(&self.overflow, job.batch(), overflowed, Some(Outcome::Overflowed));
    }

    pub fn send_summaries(&self, batch: Batch) {
        let events = (0..batch.len() as u32).collect();
        self.dispatch(&self.sinks, &Arc::new(batch), events, None);
    }

    fn dispatch(&self, queues: &[Queue], batch: &Arc<Batch>, events: Vec<u32>, outcome: Option<Outcome>) {
        if events.is_empty() {
            return;
        }
        let bytes = batch.footprint();
        self.waiting.bytes.fetch_add(bytes, Ordering::Relaxed);
        let load = Load { bytes, waiting: self.waiting.clone(), _epoch: self.epoch.0.clone() };
        let (batch, ledger) = (batch.clone(), self.ledger.clone());
        let parcel =
            Arc::new(Parcel { batch, events, outcome, ledger, losses: Default::default(), _load: load });
        for queue in queues {
            // A sink that has ended drops its consignment, which counts it as undelivered.
            let _ = queue.send(Consignment::new(parcel.clone()));
        }
    }

    pub fn has_room(&self) -> bool {
        self.waiting.bytes.load(Ordering::Relaxed) < MAX_WAITING_BYTES
    }

    pub async fn room(&self) {
        while !self.has_room() {
            self.waiting.shrunk.notified().await;
        }
    }

    /// Ends once the sinks are done with all that was sent since the last call.
    pub fn delivered(&mut self) -> impl Future<Output = ()> + use<> {
        let (_, ended) = std::mem::replace(&mut self.epoch, new_epoch());
        async { _ = ended.await }
    }

    /// Waits for the sinks to deliver what they have.
    pub async fn close(self) {
        drop((self.sinks, self.overflow));
        self.tasks.close();
        self.tasks.wait().await;
    }
}

fn new_epoch() -> (Arc<oneshot::Sender<()>>, oneshot::Receiver<()>) {
    let (sender, receiver) = oneshot::channel();
    (Arc::new(sender), receiver)
}
