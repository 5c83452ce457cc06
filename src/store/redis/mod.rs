//! Leases capacity from Redis or Valkey, where a fleet of workers shares its limits.

mod cluster;
mod connection;
mod dry_run;
mod error;
mod keys;
mod lost_state;
mod node;
mod overrides;
mod scripts;
mod sentinel;
mod servers;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use connection::NodeConnection;
use error::CallError;
use hashbrown::{HashMap, HashSet};
pub use overrides::OVERRIDES_KEY;
use overrides::SharedOverrides;
use parking_lot::Mutex;
use servers::Servers;

use crate::config::{StoreConfig, StoreUrl};
use crate::engine::{Grants, LeaseAnswer, LeaseRequest};

pub struct RedisStore {
    url: StoreUrl,
    servers: Arc<Servers>,
    /// A random id that tells this process from the other workers.
    worker: u64,
    is_dry_run: bool,
    /// By key prefix, since in a cluster each processor's keys may be on another node.
    connections: Mutex<HashMap<String, Arc<tokio::sync::Mutex<NodeConnection>>>>,
    tracker: Mutex<HealthTracker>,
    losses: Mutex<lost_state::LossTracker>,
}

#[derive(Debug, thiserror::Error)]
#[error("the store {url} {problem}")]
pub struct StoreError {
    /// Without the password.
    url: String,
    problem: String,
}

/// The store's health, and what is needed to log each problem only once.
#[derive(Default)]
struct HealthTracker {
    health: StoreHealth,
    /// The key prefixes whose last call failed.
    failing: HashSet<String>,
    last_problem: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StoreHealth {
    pub is_up: bool,
    /// The size of the fleet in the store's last answer.
    pub workers: u64,
    pub round_trips: u64,
    pub errors: u64,
}

impl RedisStore {
    /// Connects at the first request.
    pub fn new(config: StoreConfig, is_dry_run: bool) -> Self {
        let worker = RandomState::new().hash_one(0);
        let (url, servers) = (config.url.clone(), Servers::new(config));
        Self {
            url,
            servers,
            worker,
            is_dry_run,
            connections: Mutex::default(),
            tracker: Mutex::default(),
            losses: Mutex::default(),
        }
    }

    pub fn health(&self) -> StoreHealth {
        self.tracker.lock().health
    }

    /// How many answers have shown that the store lost data.
    pub fn losses(&self) -> u64 {
        self.losses.lock().count
    }

    /// Sets the size of the fleet until the store tells it.
    pub fn assume_workers(&self, workers: u64) {
        self.tracker.lock().health.workers = workers;
    }

    pub async fn lease(&self, request: &LeaseRequest) -> LeaseAnswer {
        let (calls, answer): (_, fn(_, &[_]) -> _) = match self.is_dry_run {
            true => (dry_run::calls(request), dry_run::answer),
            false => (scripts::calls(request, self.worker), scripts::answer),
        };
        if calls.is_empty() {
            return answer(request, &[]);
        }
        let (prefix, start) = (keys::prefix(request), std::time::Instant::now());
        let connection = self.connection(&prefix);
        let (mut connection, mut replies) = (connection.lock().await, Vec::new());
        for call in calls {
            match connection.call(&self.servers, &call).await {
                Ok(reply) => replies.push(reply),
                Err(error) => {
                    self.note_failure(prefix, request.is_last, &error);
                    let workers = self.health().workers;
                    return LeaseAnswer::new(request.holder, workers, Grants::Outage);
                }
            }
            self.tracker.lock().health.round_trips += 1;
        }
        let answer = answer(request, &replies);
        self.note_success(&prefix, answer.workers);
        let warning = self.losses.lock().observe(request, start, &answer.lost);
        warning.inspect(|warning| log::warn!("the store {} {warning}", self.url));
        answer
    }

    /// See [`overrides::call`]. The store's health is that of the leases, so this does not count towards it.
    pub async fn swap_overrides(
        &self,
        revision: &str,
        replacement: Option<(String, String)>,
    ) -> Result<SharedOverrides, StoreError> {
        let (connection, call) = (self.connection(OVERRIDES_KEY), overrides::call(revision, replacement));
        let reply = connection.lock().await.call(&self.servers, &call).await;
        let (time, revision, content) =
            reply.map_err(|error| StoreError { url: self.url.to_string(), problem: error.to_string() })?;
        Ok(SharedOverrides { time, revision, content })
    }

    fn connection(&self, prefix: &str) -> Arc<tokio::sync::Mutex<NodeConnection>> {
        self.connections.lock().entry_ref(prefix).or_default().clone()
    }

    fn note_success(&self, prefix: &str, workers: u64) {
        let mut tracker = self.tracker.lock();
        let has_recovered = tracker.failing.remove(prefix) && tracker.failing.is_empty();
        (tracker.health.is_up, tracker.health.workers) = (tracker.failing.is_empty(), workers);
        drop(tracker);
        if has_recovered {
            log::info!("the store {} answers again; rejoining the fleet", self.url);
        }
    }

    fn note_failure(&self, prefix: String, is_last: bool, error: &CallError) {
        let (problem, mut tracker) = (error.to_string(), self.tracker.lock());
        let is_new_problem = tracker.failing.is_empty() || tracker.last_problem != problem;
        // A removed processor makes no further call that could clear its failure.
        _ = if is_last { tracker.failing.remove(&prefix) } else { tracker.failing.insert(prefix) };
        tracker.last_problem.clone_from(&problem);
        tracker.health.is_up = false;
        tracker.health.errors += 1;
        let workers = tracker.health.workers.max(1);
        drop(tracker);
        if is_last {
            log::warn!("the store {} {problem}. It has not heard what this worker used last", self.url);
        } else if is_new_problem {
            let share = format!("this worker enforces its own share, 1/{workers} of each fleet limit");
            log::warn!("the store {} {problem}. Until it answers, {share}", self.url);
        }
    }
}
