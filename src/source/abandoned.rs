//! Remembers requests that entered the pipeline, but whose senders disconnected before the answer.
//!
//! Such a sender retries. The retry gets the original's outcome, so it is neither charged to a limit nor
//! delivered. Each original matches one retry only, so that senders with identical logs lose nothing.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::ack::Completion;
use super::draining::is_stopped;
use super::fingerprint::Fingerprint;
use crate::fixed_limits::{ABANDONED_REQUEST_MEMORY, ABANDONED_REQUESTS};

/// A sender that closes its side within this time of a request has only half-closed, and awaits the answer.
pub const HALF_CLOSE: Duration = Duration::from_millis(100);

/// How long a connection's task may take to notice that its sender has disconnected.
const DISCONNECT_LATENCY: Duration = Duration::from_millis(25);

/// Whether the way in which a connection ended shows that the sender has left.
pub fn has_left(end: &io::Result<()>, is_after_silence: bool) -> bool {
    match end {
        Err(error) if is_stopped(error) => false,
        Err(error) if error.kind() == ErrorKind::ConnectionReset => true,
        _ => is_after_silence,
    }
}

/// Resolves if the sender disconnects. `has_more` waits for the next byte, and is false at the end of input.
pub async fn disconnected(has_more: impl Future<Output = io::Result<bool>>) {
    sleep(HALF_CLOSE).await;
    let mut has_more = std::pin::pin!(has_more);
    let (read, is_after_silence) = match timeout(Duration::ZERO, &mut has_more).await {
        Ok(read) => (read, false),
        Err(_) => (has_more.await, true),
    };
    if matches!(read, Ok(true)) || !has_left(&read.map(drop), is_after_silence) {
        std::future::pending().await
    }
}

#[derive(Default)]
pub struct AbandonedRequests {
    state: Mutex<State>,
    /// Its reference count tells how many requests have waited long enough that their senders may give up.
    slow_requests: Arc<()>,
}

#[derive(Default)]
struct State {
    /// When each request was abandoned, and its outcome. Oldest first.
    by_content: HashMap<Fingerprint, VecDeque<(Instant, Completion)>>,
    /// For expiry, oldest first. Entries stay here after they are taken from `by_content`.
    order: VecDeque<(Instant, Fingerprint)>,
}

impl AbandonedRequests {
    /// Wraps a request's wait for the sinks, so that [`Self::wait_for_disconnects`] knows that it may yet be abandoned.
    pub async fn watch<T>(&self, wait: impl Future<Output = T>) -> T {
        let count_as_slow = async {
            sleep(HALF_CLOSE).await;
            let _counted = self.slow_requests.clone();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = wait => outcome,
            never = count_as_slow => never,
        }
    }

    /// Delays a new connection briefly, since it may bring a retry whose original is not recorded here yet.
    pub async fn wait_for_disconnects(&self) {
        if Arc::strong_count(&self.slow_requests) > 1 {
            sleep(DISCONNECT_LATENCY).await;
        }
    }

    pub fn insert(&self, fingerprint: Fingerprint, completion: Completion) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.by_content.entry(fingerprint).or_default().push_back((now, completion));
        state.order.push_back((now, fingerprint));
        state.expire();
    }

    pub fn is_empty(&self) -> bool {
        let mut state = self.state.lock();
        state.expire();
        state.by_content.is_empty()
    }

    /// The outcome of the abandoned request that this one repeats. Usually there is none, and nothing is hashed.
    pub fn take(&self, fingerprint: impl FnOnce() -> Fingerprint) -> Option<Completion> {
        if self.is_empty() {
            return None;
        }
        let fingerprint = fingerprint();
        self.state.lock().remove_if(fingerprint, |_| true)
    }
}

impl State {
    fn expire(&mut self) {
        while let Some(&(added, fingerprint)) = self.order.front()
            && (self.order.len() > ABANDONED_REQUESTS || added.elapsed() > ABANDONED_REQUEST_MEMORY)
        {
            self.order.pop_front();
            self.remove_if(fingerprint, |time| time <= added);
        }
    }

    fn remove_if(
        &mut self,
        fingerprint: Fingerprint,
        is_wanted: impl Fn(Instant) -> bool,
    ) -> Option<Completion> {
        let requests = self.by_content.get_mut(&fingerprint).filter(|requests| is_wanted(requests[0].0))?;
        let (_, completion) = requests.pop_front()?;
        if requests.is_empty() {
            self.by_content.remove(&fingerprint);
        }
        Some(completion)
    }
}
