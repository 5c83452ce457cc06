//! A thread that reads one worker again and again, so that a hung one holds up nothing else.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;

use super::reading::{self, ReadError, Reading, Request};

const INTERVAL: Duration = Duration::from_secs(2);
/// Typing a search asks for a round with each key.
const LEAST_INTERVAL: Duration = Duration::from_millis(300);
/// Each round asks again for the last seconds of the series, whose last step may not have been finished.
const OVERLAP_SECONDS: i64 = 15;

/// The thread ends when this is dropped.
pub struct Poller(SyncSender<()>);

impl Poller {
    pub fn start(
        address: &str,
        request: Arc<Mutex<Request>>,
        report: impl Fn(Result<Reading, ReadError>) + Send + 'static,
    ) -> io::Result<Self> {
        let (client, (waker, wakes)) = (reading::client(address), sync_channel(1));
        thread::Builder::new().name("poller".into()).spawn(move || {
            // The process that answered last, and from when its series is still needed.
            let mut last: Option<(String, i64)> = None;
            loop {
                let request = request.lock().clone();
                let mut outcome = Reading::take(&client, &request, last.as_ref().map(|(_, since)| *since));
                if let (Ok(reading), Some((worker, _))) = (&outcome, &last)
                    && reading.overview.worker != *worker
                {
                    outcome = Reading::take(&client, &request, None);
                }
                if let Ok(Reading { overview, .. }) = &outcome {
                    last = Some((overview.worker.clone(), overview.now.0.as_second() - OVERLAP_SECONDS));
                }
                report(outcome);
                thread::sleep(LEAST_INTERVAL);
                if wakes.recv_timeout(INTERVAL - LEAST_INTERVAL) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
            }
        })?;
        Ok(Self(waker))
    }

    /// Begins the next round early, because the request has changed.
    pub fn wake(&self) {
        let _ = self.0.try_send(());
    }
}
