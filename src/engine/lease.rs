//! What the engine asks of a store, and what comes back. The disk and Redis answer the same requests.

use crate::config::Scope;
use crate::limiter::{BucketGrant, BucketRequest, QuotaClaim, QuotaShare};

#[derive(Clone, Debug)]
pub struct LeaseRequest {
    /// A worker's own leases come from its disk, and a fleet's from Redis.
    pub scope: Scope,
    /// A throttle's id, or a quota's name.
    pub name: String,
    /// Identifies the lease holder, uniquely within the process.
    pub holder: u64,
    /// The worker leaves the fleet with this request.
    pub is_last: bool,
    pub claims: Claims,
}

#[derive(Clone, Debug)]
pub enum Claims {
    /// By the bucket's name, which is the same on every worker.
    Rate(Vec<(Vec<u8>, BucketRequest)>),
    /// By partition key, for a day counted from 1970 in UTC.
    Quota { day: u64, claims: Vec<(Vec<u8>, QuotaClaim)> },
}

#[derive(Clone, Debug)]
pub struct LeaseAnswer {
    pub holder: u64,
    /// How many workers the store has heard from lately, this one included. In an outage, the last
    /// count that it gave for any processor.
    pub workers: u64,
    pub grants: Grants,
}

/// A store's grants, in the order of the claims.
#[derive(Clone, Debug)]
pub enum Grants {
    Rate(Vec<BucketGrant>),
    Quota {
        /// The day that was asked for, or a later one if the store has seen it.
        day: u64,
        shares: Vec<QuotaShare>,
        /// The store had less on record than it once granted.
        has_lost_data: bool,
    },
    /// The store is out of reach.
    Outage,
}
