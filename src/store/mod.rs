//! Where leases are kept: a worker's own on its disk, and a fleet's in Redis.

mod disk;
mod redis;

use std::sync::Arc;

use tokio::task::JoinSet;

pub use self::disk::Disk;
pub use self::redis::Redis;
use crate::config::{Pipeline, Scope};
use crate::engine::{LeaseAnswer, LeaseRequest};

#[derive(Clone)]
pub struct Store {
    pub disk: Disk,
    pub redis: Option<Arc<Redis>>,
}

impl Store {
    pub fn open(pipeline: &Pipeline) -> Result<Self, String> {
        Ok(Self { disk: Disk::open(pipeline)?, redis: pipeline.store.clone().map(Redis::new).map(Arc::new) })
    }

    /// The disk answers only once it has written. Redis that fails answers with an outage.
    pub async fn lease(&self, scope: Scope, requests: Vec<LeaseRequest>) -> Vec<LeaseAnswer> {
        match (scope, &self.redis) {
            (Scope::Fleet, Some(redis)) => {
                // Together, so that a silent server is waited for only once.
                let call = |(redis, request): (Arc<Redis>, _)| async move { redis.lease(&request).await };
                let calls: JoinSet<_> = std::iter::repeat(redis.clone()).zip(requests).map(call).collect();
                calls.join_all().await
            }
            _ => self.disk.lease(requests).await,
        }
    }

    /// Makes one attempt at the last requests, which give back what was not spent.
    pub async fn close(&self, requests: Vec<LeaseRequest>) {
        let (own, fleet): (Vec<_>, _) =
            requests.into_iter().partition(|request| request.scope == Scope::Worker);
        if !own.is_empty()
            && let Err(error) = self.disk.try_lease(own).await
        {
            log::warn!("{error}. What was leased but not spent stays counted");
        }
        if !fleet.is_empty() {
            self.lease(Scope::Fleet, fleet).await;
        }
    }
}

/// Readable, safe in any file name or key, and different for different names.
fn plain_name(name: &str) -> String {
    let readable: String =
        name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("{readable}-{:016x}", xxhash_rust::xxh3::xxh3_64(name.as_bytes()))
}
