//! The engine's figures, made when a reader asks for them. The engine answers between batches and with a
//! bounded share of its time, and a reader waits only so long.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{Instant, timeout};

use super::{Counters, Report};
use crate::engine::{Engine, GroupDetail, GroupList, GroupReport, GroupSearch, Now, TopGroups, Unknown};

/// While batches wait, answering is followed by a pause this many times as long, so it takes at most 5%.
const PAUSE_FACTOR: u32 = 19;
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// How long a reader waits for a fresh snapshot before it takes the last one.
const SNAPSHOT_WAIT: Duration = Duration::from_millis(500);
const SEARCH_WAIT: Duration = Duration::from_secs(8);

pub struct Snapshot {
    pub report: Report,
    /// One for each of the report's processors under [`Detail::TopGroups`], and otherwise none.
    pub top_groups: Vec<TopGroups>,
    /// The same under [`Detail::Partitions`].
    pub partitions: Vec<Vec<GroupReport>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Report,
    TopGroups,
    Partitions,
}

const DETAILS: [Detail; 3] = [Detail::Report, Detail::TopGroups, Detail::Partitions];

impl Snapshot {
    fn of(engine: &Engine, counters: &Counters, detail: Detail, now: Now) -> Arc<Self> {
        let archives = counters.archives().reports();
        let report = Report { totals: counters.totals(), processors: engine.report(now), archives };
        let top_groups = if detail == Detail::TopGroups { engine.top_groups(now) } else { Vec::new() };
        let partitions =
            if detail == Detail::Partitions { engine.fullest_partitions(now) } else { Vec::new() };
        Arc::new(Self { report, top_groups, partitions })
    }
}

/// What readers are waiting for.
#[derive(Default)]
struct Requests {
    arrived: Notify,
    /// Indexed by [`Detail`].
    snapshots: [AtomicBool; DETAILS.len()],
    searches: Mutex<VecDeque<(GroupSearch, oneshot::Sender<Option<GroupList>>)>>,
    lookups: Mutex<Vec<Lookup>>,
}

/// A request for one group.
struct Lookup {
    processor: String,
    key: Option<Vec<u8>>,
    reply: oneshot::Sender<Result<GroupDetail, Unknown>>,
}

/// Held by the task that owns the engine.
pub struct SnapshotPublisher {
    latest: [watch::Sender<Arc<Snapshot>>; DETAILS.len()],
    requests: Arc<Requests>,
    counters: Counters,
    paused_until: Instant,
}

impl SnapshotPublisher {
    pub fn new(engine: &Engine, counters: Counters, now: Now) -> Self {
        let latest = DETAILS.map(|detail| watch::Sender::new(Snapshot::of(engine, &counters, detail, now)));
        Self { latest, requests: Arc::default(), counters, paused_until: Instant::now() }
    }

    pub fn reader(&self) -> SnapshotReader {
        let latest = self.latest.each_ref().map(watch::Sender::subscribe);
        SnapshotReader { latest, requests: self.requests.clone() }
    }

    /// Ends when there is something to [`answer`](Self::answer).
    pub async fn wanted(&self) {
        self.requests.arrived.notified().await
    }

    /// Gives the snapshots and groups that were asked for, and takes one search a step further.
    pub fn answer(&self, engine: &mut Engine, now: Now) {
        let Requests { arrived, snapshots, searches, lookups } = &*self.requests;
        for detail in DETAILS.into_iter().filter(|&it| snapshots[it as usize].swap(false, Ordering::AcqRel)) {
            self.latest[detail as usize].send_replace(Snapshot::of(engine, &self.counters, detail, now));
        }
        let lookups = std::mem::take(&mut *lookups.lock());
        for Lookup { processor, key, reply } in lookups {
            _ = reply.send(engine.group(&processor, key.as_deref(), now));
        }
        let Some((mut search, reply)) = searches.lock().pop_front() else { return };
        match search.step(engine, now) {
            Poll::Ready(groups) => drop(reply.send(groups)),
            Poll::Pending if reply.is_closed() => {}
            Poll::Pending => searches.lock().push_back((search, reply)),
        }
        if !searches.lock().is_empty() {
            arrived.notify_one();
        }
    }

    /// Answers even if more batches wait, unless it has had its share of the time.
    pub fn after_batch(&mut self, engine: &mut Engine, now: Now) {
        let start = Instant::now();
        if start >= self.paused_until && pin!(self.requests.arrived.notified()).enable() {
            self.answer(engine, now);
            self.paused_until = Instant::now() + (start.elapsed() * PAUSE_FACTOR).min(LONGEST_PAUSE);
        }
    }
}

pub struct SnapshotReader {
    latest: [watch::Receiver<Arc<Snapshot>>; DETAILS.len()],
    requests: Arc<Requests>,
}

#[derive(Debug, thiserror::Error)]
#[error("the worker is too busy to list its groups; try again")]
pub struct EngineBusy;

impl SnapshotReader {
    /// A fresh snapshot, or the last one if the engine does not get round to it.
    pub async fn get(&self, detail: Detail) -> Arc<Snapshot> {
        let mut latest = self.latest[detail as usize].clone();
        latest.mark_unchanged();
        self.requests.snapshots[detail as usize].store(true, Ordering::Release);
        self.requests.arrived.notify_one();
        let _ = timeout(SNAPSHOT_WAIT, latest.changed()).await;
        latest.borrow().clone()
    }

    /// `None` if there is no such processor.
    pub async fn groups(&self, search: GroupSearch) -> Result<Option<GroupList>, EngineBusy> {
        let (reply, groups) = oneshot::channel();
        {
            let mut searches = self.requests.searches.lock();
            searches.retain(|(_, reply)| !reply.is_closed());
            searches.push_back((search, reply));
        }
        self.wait_for(groups).await
    }

    /// `key` is `None` for the groups past `max_groups`.
    pub async fn group(
        &self,
        processor: String,
        key: Option<Vec<u8>>,
    ) -> Result<Result<GroupDetail, Unknown>, EngineBusy> {
        let (reply, group) = oneshot::channel();
        {
            let mut lookups = self.requests.lookups.lock();
            lookups.retain(|lookup| !lookup.reply.is_closed());
            lookups.push(Lookup { processor, key, reply });
        }
        self.wait_for(group).await
    }

    async fn wait_for<T>(&self, answer: oneshot::Receiver<T>) -> Result<T, EngineBusy> {
        self.requests.arrived.notify_one();
        timeout(SEARCH_WAIT, answer).await.ok().and_then(Result::ok).ok_or(EngineBusy)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::advance;

    use super::*;
    use crate::config::read;
    use crate::engine::GroupOrder;

    const NOW: Now = Now { monotonic: 0, wall: jiff::Timestamp::UNIX_EPOCH };

    fn start() -> (Engine, Counters, SnapshotPublisher) {
        let tree = json!({"processors": [{"id": "t", "type": "throttle", "threshold": 1, "window": 1}]});
        let (engine, counters) =
            (Engine::new(&read::pipeline(&tree).unwrap(), true, NOW), Counters::default());
        let publisher = SnapshotPublisher::new(&engine, counters.clone(), NOW);
        (engine, counters, publisher)
    }

    #[tokio::test(start_paused = true)]
    async fn only_what_a_reader_asks_for_is_published() {
        let (mut engine, counters, mut publisher) = start();
        let reader = publisher.reader();
        let received = || reader.latest.each_ref().map(|latest| latest.borrow().report.totals.received);
        counters.receive(1);
        advance(LONGEST_PAUSE).await;
        publisher.after_batch(&mut engine, NOW);
        assert_eq!(received(), [0, 0, 0]);
        let (snapshot, ()) = tokio::join!(biased; reader.get(Detail::Report), async { publisher.after_batch(&mut engine, NOW) });
        assert_eq!((snapshot.report.totals.received, snapshot.top_groups.len()), (1, 0));
        assert_eq!(received(), [1, 0, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_reader_does_not_hang_on_a_blocked_engine() {
        let (_, counters, publisher) = start();
        counters.receive(1);
        let (reader, asked) = (publisher.reader(), Instant::now());
        assert_eq!(reader.get(Detail::TopGroups).await.report.totals.received, 0);
        assert_eq!(asked.elapsed(), SNAPSHOT_WAIT);
        for _ in 0..3 {
            assert!(reader.groups(GroupSearch::new("t".into(), GroupOrder::Excluded, 1, "")).await.is_err());
        }
        assert_eq!(reader.requests.searches.lock().len(), 1, "abandoned searches must not pile up");
    }
}
