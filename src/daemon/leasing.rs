//! The lease requests in flight. The disk and Redis each have one round at a time, and neither waits for the
//! other.

use tokio::task::{JoinError, JoinSet};

use super::sharing::ShareSaver;
use crate::config::Scope;
use crate::engine::{Engine, Grants, LeaseAnswer, LeaseRequest, Now};
use crate::sink::Fanout;
use crate::store::Store;

pub struct LeaseClient {
    store: Store,
    shares: Option<ShareSaver>,
    /// The holders whose closing request reached Redis.
    closed: Vec<u64>,
    own: JoinSet<Vec<LeaseAnswer>>,
    fleet: JoinSet<Vec<LeaseAnswer>>,
}

impl LeaseClient {
    pub fn new(store: Store, shares: Option<ShareSaver>) -> Self {
        Self { store, shares, closed: Vec::new(), own: JoinSet::new(), fleet: JoinSet::new() }
    }

    /// Sends the engine's lease requests to each store that has none in flight.
    pub fn request(&mut self, engine: &mut Engine, fanout: &Fanout, now: Now) {
        self.shares.iter_mut().for_each(|shares| shares.save(engine, now));
        for (scope, round) in [(Scope::Worker, &mut self.own), (Scope::Fleet, &mut self.fleet)] {
            let requests = if round.is_empty() { engine.lease_requests(scope, now) } else { Vec::new() };
            if requests.is_empty() {
                continue;
            }
            // A crash loses admitted events that are not yet written, so file sinks are flushed before the
            // next lease. Waiting for a network sink would cost a round trip per lease.
            let (written, store) = ((scope == Scope::Worker).then(|| fanout.written()), self.store.clone());
            round.spawn(async move {
                if let Some(written) = written {
                    written.await;
                }
                store.lease(scope, requests).await
            });
        }
    }

    /// Waits for a store's answers, for ever if none are due. An error means that its task panicked.
    pub async fn answers(&mut self) -> Result<Vec<LeaseAnswer>, JoinError> {
        tokio::select! {
            Some(answers) = self.own.join_next() => answers,
            Some(answers) = self.fleet.join_next() => answers,
            Some(answers) = async { self.shares.as_mut()?.answers().await } => answers,
            else => std::future::pending().await,
        }
    }

    /// Waits for the Redis round in flight, so that its grants can be given back at shutdown.
    pub async fn last_answers(&mut self) -> Result<Vec<LeaseAnswer>, JoinError> {
        self.own.abort_all();
        self.fleet.join_next().await.unwrap_or(Ok(Vec::new()))
    }

    /// Gives back what was not spent.
    pub async fn close(&mut self, requests: Vec<LeaseRequest>) {
        let answers = self.store.close(requests).await.into_iter();
        self.closed = answers.filter(|it| !matches!(it.grants, Grants::Outage)).map(|it| it.holder).collect();
    }

    /// Saves the worker's shares as the run leaves them.
    pub async fn finish(&mut self, engine: &mut Engine) {
        if let Some(shares) = self.shares.take() {
            shares.finish(engine.last_shares(&self.closed)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::read;

    #[tokio::test]
    async fn a_panic_in_a_round_is_an_error() {
        let tree = serde_json::json!({"processors": [{"type": "throttle", "threshold": 1, "window": 1}]});
        let mut leasing = LeaseClient::new(Store::open(&read::pipeline(&tree).unwrap()).unwrap(), None);
        leasing.own.spawn(async { panic!("on purpose") });
        assert!(leasing.answers().await.is_err_and(|error| error.is_panic()));
    }
}
