//! The lease requests that are under way. The disk and Redis each have one round at a time, and
//! neither waits for the other.

use tokio::task::{JoinError, JoinSet};

use crate::config::Scope;
use crate::engine::{Engine, LeaseAnswer, Now};
use crate::sink::Fanout;
use crate::store::Store;

pub struct Leasing {
    pub store: Store,
    own: JoinSet<Vec<LeaseAnswer>>,
    fleet: JoinSet<Vec<LeaseAnswer>>,
}

impl Leasing {
    pub fn new(store: Store) -> Self {
        Self { store, own: JoinSet::new(), fleet: JoinSet::new() }
    }

    /// Sends what the engine wants to each store that is free.
    pub fn request(&mut self, engine: &mut Engine, fanout: &Fanout, now: Now) {
        for (scope, round) in [(Scope::Worker, &mut self.own), (Scope::Fleet, &mut self.fleet)] {
            let requests = if round.is_empty() { engine.lease_requests(scope, now) } else { Vec::new() };
            if requests.is_empty() {
                continue;
            }
            // Admitted events that a crash catches on their way out are forfeited too, so files get theirs
            // before the next lease is taken. Waiting for a network sink would cost a round trip a lease.
            let (written, store) = ((scope == Scope::Worker).then(|| fanout.written()), self.store.clone());
            round.spawn(async move {
                if let Some(written) = written {
                    written.await;
                }
                store.lease(scope, requests).await
            });
        }
    }

    /// Never ends if nothing was asked. An error is a panic, after which events would wait for ever.
    pub async fn answers(&mut self) -> Result<Vec<LeaseAnswer>, JoinError> {
        tokio::select! {
            Some(answers) = self.own.join_next() => answers,
            Some(answers) = self.fleet.join_next() => answers,
            else => std::future::pending().await,
        }
    }

    /// What Redis is granting just now, which can only be given back once it is known.
    pub async fn last_answers(&mut self) -> Result<Vec<LeaseAnswer>, JoinError> {
        self.own.abort_all();
        self.fleet.join_next().await.unwrap_or(Ok(Vec::new()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::read;

    #[tokio::test]
    async fn a_panic_in_a_round_is_an_error() {
        let tree = serde_json::json!({"processors": [{"type": "throttle", "threshold": 1, "window": 1}]});
        let mut leasing = Leasing::new(Store::open(&read::pipeline(&tree).unwrap()).unwrap());
        leasing.own.spawn(async { panic!("on purpose") });
        assert!(leasing.answers().await.is_err_and(|error| error.is_panic()));
    }
}
