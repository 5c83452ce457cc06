//! Requests that entered the pipeline, but whose senders left before the answer.
//!
//! Such a sender sends the request again. That copy takes the first one's outcome, so it is neither
//! charged to a limit nor delivered. Each abandoned request stands in for one copy only, so every
//! acknowledgement still has a delivery of its own, even among senders whose logs are identical.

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

/// A sender that closes its side sooner after a request has only finished sending, and still listens.
pub const HALF_CLOSE: Duration = Duration::from_millis(100);

/// How long it may take the task of another connection to notice its end.
const NOTICE_TIME: Duration = Duration::from_millis(25);

/// Whether the way in which a connection ended shows that the sender has left.
pub fn has_left(end: &io::Result<()>, is_after_silence: bool) -> bool {
    match end {
        Err(error) if is_stopped(error) => false,
        Err(error) if error.kind() == ErrorKind::ConnectionReset => true,
        _ => is_after_silence,
    }
}

/// Ends if the sender leaves. `has_more` waits for the connection's next byte, or gives false at its end.
pub async fn departure(has_more: impl Future<Output = io::Result<bool>>) {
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
    /// Each request that has waited long enough for its sender to leave holds a clone.
    at_risk: Arc<()>,
}

#[derive(Default)]
struct State {
    /// Each list is oldest first.
    by_content: HashMap<Fingerprint, VecDeque<(Instant, Completion)>>,
    /// When each was added, taken or not. Oldest first.
    order: VecDeque<(Instant, Fingerprint)>,
}

impl AbandonedRequests {
    /// Runs a request's wait for the sinks, in which it may be [inserted](Self::insert).
    pub async fn watch<T>(&self, wait: impl Future<Output = T>) -> T {
        let mark_at_risk = async {
            sleep(HALF_CLOSE).await;
            let _at_risk = self.at_risk.clone();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = wait => outcome,
            never = mark_at_risk => never,
        }
    }

    /// For a new connection. It may bring a retry, whose sender closed the last one only this moment.
    pub async fn catch_up(&self) {
        if Arc::strong_count(&self.at_risk) > 1 {
            sleep(NOTICE_TIME).await;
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

    /// The outcome of a request of which this one is a copy. Usually there is none, and nothing is hashed.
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
