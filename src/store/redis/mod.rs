//! A fleet's leases, in Redis or Valkey.

mod node;
mod scripts;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use node::Node;
use parking_lot::Mutex;
use redis::{ErrorKind, RedisError};

use crate::config::StoreUrl;
use crate::engine::{Grants, LeaseAnswer, LeaseRequest};
use crate::fixed_limits::STORE_ANSWER;

pub struct Redis {
    url: StoreUrl,
    /// Tells this process from the other workers.
    worker: u64,
    /// By key prefix, since in a cluster each processor's keys may be on another node.
    nodes: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Node>>>>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    health: StoreHealth,
    /// The key prefixes whose last call failed.
    failing: HashSet<String>,
    last_problem: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StoreHealth {
    pub is_up: bool,
    /// As last seen.
    pub workers: u64,
    pub round_trips: u64,
    pub errors: u64,
}

impl Redis {
    /// Connects at the first request.
    pub fn new(url: StoreUrl) -> Self {
        Self {
            url,
            worker: RandomState::new().hash_one(0),
            nodes: Mutex::default(),
            record: Mutex::default(),
        }
    }

    pub fn health(&self) -> StoreHealth {
        self.record.lock().health
    }

    pub async fn lease(&self, request: &LeaseRequest) -> LeaseAnswer {
        let prefix = scripts::key_prefix(request);
        let node = self.nodes.lock().entry_ref(&prefix).or_default().clone();
        let (mut node, mut replies) = (node.lock().await, Vec::new());
        for call in scripts::calls(request, self.worker) {
            match node.call(self.url.server(), &call).await {
                Ok(reply) => replies.push(reply),
                Err(error) => {
                    self.note_failure(prefix, request.is_last, &error);
                    return LeaseAnswer {
                        holder: request.holder,
                        workers: self.health().workers,
                        grants: Grants::Outage,
                    };
                }
            }
            self.record.lock().health.round_trips += 1;
        }
        let answer = scripts::answer(request, &replies);
        self.note_success(&prefix, answer.workers);
        answer
    }

    fn note_success(&self, prefix: &str, workers: u64) {
        let mut record = self.record.lock();
        let has_recovered = record.failing.remove(prefix) && record.failing.is_empty();
        (record.health.is_up, record.health.workers) = (record.failing.is_empty(), workers);
        drop(record);
        if has_recovered {
            log::info!("the store {} answers again; rejoining the fleet", self.url);
        }
    }

    fn note_failure(&self, prefix: String, is_last: bool, error: &RedisError) {
        let (problem, mut record) = (self.problem(error), self.record.lock());
        let is_news = record.failing.is_empty() || record.last_problem != problem;
        // A processor that has gone will not call again to clear it.
        _ = if is_last { record.failing.remove(&prefix) } else { record.failing.insert(prefix) };
        record.last_problem.clone_from(&problem);
        record.health.is_up = false;
        record.health.errors += 1;
        let workers = record.health.workers.max(1);
        drop(record);
        if is_last {
            log::warn!("the store {} {problem}. It has not heard what this worker used last", self.url);
        } else if is_news {
            let share = format!("this worker enforces its own share, 1/{workers} of each fleet limit");
            log::warn!("the store {} {problem}. Until it answers, {share}", self.url);
        }
    }

    /// Completes "the store…".
    fn problem(&self, error: &RedisError) -> String {
        match (error.kind(), error.code()) {
            (ErrorKind::AuthenticationFailed, _) | (_, Some("WRONGPASS")) => {
                "refused the password (authentication failed); check the user and password in `store`".into()
            }
            // The refusal to select a database carries the server's words, but not its code.
            _ if error.code() == Some("NOAUTH") || error.to_string().contains("Authentication required") => {
                "needs a password (authentication failed); add it to `store`".into()
            }
            _ if error.is_timeout() => format!("gave no answer in {STORE_ANSWER:?}"),
            _ if error.is_io_error() => format!("is unreachable: {error}"),
            _ => format!("answered with an error: {}", self.url.without_password(&error.to_string())),
        }
    }
}
