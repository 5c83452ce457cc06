//! Remembers completed requests, so that one that is sent again is not processed again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::fingerprint::Fingerprint;
use crate::fixed_limits::{REMEMBERED_REQUESTS, REQUEST_MEMORY};

pub struct DedupCache {
    origin: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    completed: Completed,
    /// Each token is cancelled when its request completes or fails.
    in_progress: HashMap<Fingerprint, CancellationToken>,
}

impl DedupCache {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { origin: Instant::now(), state: Mutex::default() })
    }

    /// Claims the request for processing, or returns `None` if it was completed before.
    /// Waits while an identical request is in progress.
    pub async fn claim(self: &Arc<Self>, id: Fingerprint) -> Option<Claim> {
        loop {
            let other = {
                let mut state = self.state.lock();
                if state.completed.contains(id, self.origin.elapsed()) {
                    return None;
                }
                let Some(other) = state.in_progress.get(&id) else {
                    let ended = CancellationToken::new();
                    state.in_progress.insert(id, ended.clone());
                    return Some(Claim { dedup: self.clone(), id, _ended: ended.drop_guard() });
                };
                other.clone()
            };
            other.cancelled().await;
        }
    }
}

/// Marks a request as in progress. If it is dropped without being completed, a retry is processed anew.
pub struct Claim {
    dedup: Arc<DedupCache>,
    id: Fingerprint,
    _ended: DropGuard,
}

impl Claim {
    pub fn complete(self) {
        self.dedup.state.lock().completed.insert(self.id, self.dedup.origin.elapsed());
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.dedup.state.lock().in_progress.remove(&self.id);
    }
}

#[derive(Default)]
struct Completed {
    ids: HashSet<Fingerprint>,
    /// Oldest first, each with the second in which it was completed.
    order: VecDeque<(Fingerprint, u32)>,
}

impl Completed {
    fn contains(&mut self, id: Fingerprint, now: Duration) -> bool {
        while self
            .order
            .front()
            .is_some_and(|&(_, at)| now.as_secs() - u64::from(at) > REQUEST_MEMORY.as_secs())
        {
            self.forget_oldest();
        }
        self.ids.contains(&id)
    }

    fn insert(&mut self, id: Fingerprint, now: Duration) {
        if self.order.len() == REMEMBERED_REQUESTS {
            self.forget_oldest();
        }
        self.ids.insert(id);
        self.order.push_back((id, now.as_secs() as u32));
    }

    fn forget_oldest(&mut self) {
        self.order.pop_front().map(|(id, _)| self.ids.remove(&id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: usize) -> Fingerprint {
        Fingerprint::of(&[], &number.to_le_bytes())
    }

    #[test]
    fn an_id_is_remembered_for_a_day() {
        let (mut completed, hour) = (Completed::default(), Duration::from_secs(3600));
        completed.insert(id(1), hour);
        completed.insert(id(2), 2 * hour);
        assert!(completed.contains(id(1), 25 * hour) && !completed.contains(id(3), 25 * hour));
        let later = 25 * hour + Duration::from_secs(1);
        assert!(!completed.contains(id(1), later) && completed.contains(id(2), later));
    }

    #[test]
    fn only_the_newest_ids_are_remembered() {
        let mut completed = Completed::default();
        (0..=REMEMBERED_REQUESTS).for_each(|number| completed.insert(id(number), Duration::ZERO));
        assert!(!completed.contains(id(0), Duration::ZERO) && completed.contains(id(1), Duration::ZERO));
        assert_eq!(completed.ids.len(), REMEMBERED_REQUESTS);
    }

    #[tokio::test]
    async fn a_repeat_waits_and_takes_over_only_from_a_request_that_failed() {
        let dedup = DedupCache::new();
        let first = dedup.claim(id(1)).await.unwrap();
        assert!(dedup.claim(id(2)).await.is_some());
        let (second, ()) = tokio::join!(biased; dedup.claim(id(1)), async { drop(first) });
        let (third, ()) = tokio::join!(biased; dedup.claim(id(1)), async { second.unwrap().complete() });
        assert!(third.is_none());
    }
}
