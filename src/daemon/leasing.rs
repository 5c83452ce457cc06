//! The lease requests that are under way. The disk and Redis each have one round at a time, and
//! neither waits for the other.

use tokio::task::JoinSet;

use crate::config::Scope;
use crate::engine::{Engine, LeaseAnswer, Now};
use crate::sink::Outlet;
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
    pub fn request(&mut self, engine: &mut Engine, outlet: &mut Outlet, now: Now) {
        for (scope, round) in [(Scope::Worker, &mut self.own), (Scope::Fleet, &mut self.fleet)] {
            let requests = if round.is_empty() { engine.lease_requests(scope, now) } else { Vec::new() };
            if requests.is_empty() {
                continue;
            }
            // Admitted events that a crash catches on their way out are forfeited too. So they leave
            // before the next lease is taken from the disk, which keeps the loss to one lease.
            let (delivered, store) =
                ((scope == Scope::Worker).then(|| outlet.delivered()), self.store.clone());
            round.spawn(async move {
                if let Some(delivered) = delivered {
                    delivered.await;
                }
                store.lease(scope, requests).await
            });
        }
    }

    /// Never ends if nothing was asked.
    pub async fn answers(&mut self) -> Vec<LeaseAnswer> {
        tokio::select! {
            Some(answers) = self.own.join_next() => answers.unwrap_or_default(),
            Some(answers) = self.fleet.join_next() => answers.unwrap_or_default(),
            else => std::future::pending().await,
        }
    }

    /// What Redis is granting just now, which can only be given back once it is known.
    pub async fn last_answers(&mut self) -> Vec<LeaseAnswer> {
        self.own.abort_all();
        self.fleet.join_next().await.and_then(Result::ok).unwrap_or_default()
    }
}
