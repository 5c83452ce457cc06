//! Fills the driver's queue from the disk, and moves the cursor past the events that it is done with.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Notify, mpsc, watch};

use super::cursor::Cursor;
use super::reader::{Found, Reader};
use super::store::Synced;
use super::wait::wait;
use super::window::Window;
use crate::event::{Batch, Codec};
use crate::fixed_limits::SINK_IN_FLIGHT_BYTES;
use crate::sink::context::LastSender;
use crate::sink::finalizer::Finalizer;
use crate::sink::queue::QueueSender;
use crate::sink::slice::Slice;
use crate::status::{BufferAccount, Finished};
use crate::warning_limiter::WarningLimiter;
use crate::wire::datadog::sender_of;

/// While one request is stuck, no more than this is sent past it, which bounds what a restart repeats.
const WINDOW_BYTES: usize = 2 * SINK_IN_FLIGHT_BYTES;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

/// The number of a part of the window, and what became of it.
type Report = (usize, Finished);

pub struct Feeder {
    id: String,
    folder: PathBuf,
    reader: Reader,
    window: Window,
    cursor: Arc<Cursor>,
    account: BufferAccount,
    progress: watch::Sender<()>,
    warnings: WarningLimiter,
}

impl Feeder {
    pub fn new(
        id: &str,
        folder: &Path,
        cursor: Arc<Cursor>,
        synced: watch::Receiver<Synced>,
        account: BufferAccount,
    ) -> Self {
        Self {
            id: id.into(),
            folder: folder.into(),
            reader: Reader::new(synced, cursor.marks().delivered),
            window: Window::default(),
            cursor,
            account,
            progress: watch::Sender::default(),
            warnings: WarningLimiter::new(BETWEEN_WARNINGS),
        }
    }

    /// Changes when the cursor moves, and closes when it will not move again.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.progress.subscribe()
    }

    /// `room` is notified when the queue changes. The sink sends the records of `codec` as they are.
    pub fn run(
        mut self,
        queue: QueueSender,
        room: &Notify,
        codec: Option<&'static dyn Codec>,
        last_sender: &LastSender,
    ) {
        let (reporter, mut reports) = mpsc::unbounded_channel::<Report>();
        loop {
            let room = room.notified();
            self.reader.close_removed();
            self.advance(std::iter::from_fn(|| reports.try_recv().ok()));
            if queue.is_closed() || self.reader.is_finished() {
                break;
            }
            let has_room = queue.has_room() && self.window.footprint() < WINDOW_BYTES;
            if let Some((batches, mut skipped, time)) = has_room.then(|| self.read()).flatten() {
                for batch in batches {
                    let events: Vec<_> = (skipped.min(batch.len()) as u32..batch.len() as u32).collect();
                    skipped -= batch.len() - events.len();
                    // After a restart, a buffered summary may have to go before any Agent has called.
                    if let Some(sender) = sender_of(&batch, 0) {
                        last_sender.lock().get_or_insert_with(|| sender.clone());
                    }
                    if !events.is_empty() {
                        queue.send(self.track(batch, events, codec, time, reporter.clone()));
                    }
                }
                continue;
            }
            let report = wait(RETRY_PAUSE, async {
                tokio::select! {
                    report = reports.recv() => report,
                    () = room => None,
                    Ok(()) = self.reader.synced.changed() => None,
                }
            });
            self.advance(report.flatten());
        }
        drop((queue, reporter));
        while let Some(report) = reports.blocking_recv() {
            self.advance([report]);
        }
    }

    /// The next record's batches, how many of their events were delivered before, and when they were stored.
    /// Damage gives no batches.
    fn read(&mut self) -> Option<(Vec<Batch>, usize, Option<Timestamp>)> {
        let id = &self.id;
        let events = match self.reader.next() {
            Ok(found) => match found? {
                Found::Events { batches, skipped, time } => return Some((batches, skipped, Some(time))),
                Found::Damage(damage) => {
                    log::warn!("sink {id}: {damage}");
                    damage.events
                }
                Found::Missing(events) => {
                    log::warn!("sink {id}: {events} events are missing from {}", self.folder.display());
                    events
                }
            },
            Err(error) => {
                if self.warnings.admits("read") {
                    log::warn!("sink {id}: {error}. Retrying; to give its events up, remove the file");
                }
                return None;
            }
        };
        let part = self.window.push(events, 0, None);
        self.window.finish(part, Finished { events, lost: events, damaged: events, dead_lettered: 0 });
        Some((Vec::new(), 0, None))
    }

    fn track(
        &mut self,
        batch: Batch,
        events: Vec<u32>,
        codec: Option<&'static dyn Codec>,
        time: Option<Timestamp>,
        reporter: mpsc::UnboundedSender<Report>,
    ) -> Slice {
        let part = self.window.push(events.len() as u64, batch.footprint(), time);
        let finalizer =
            Finalizer::reporting(events.len(), move |finished| _ = reporter.send((part, finished)));
        // The sink may have been of another type when the events were stored.
        match (batch.layout().format.codec() != codec).then(|| batch.to_lines(&events)).flatten() {
            Some(lines) => Slice::whole(lines, Some(finalizer)),
            None => Slice::new(batch.into(), events, Some(finalizer)),
        }
    }

    fn advance(&mut self, reports: impl IntoIterator<Item = Report>) {
        reports.into_iter().for_each(|(part, finished)| self.window.finish(part, finished));
        let finished = self.window.advance();
        if finished.events > 0 {
            self.cursor.update(|marks| marks.delivered += finished.events);
            self.progress.send_replace(());
        }
        self.account.finish(finished, self.window.oldest());
    }
}
