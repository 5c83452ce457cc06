//! What the engine asks of a store, and what comes back. The disk and Redis answer the same requests.

use crate::config::Scope;
use crate::limiter::{BucketGrant, BucketRequest, Percent, Period, QuotaClaim, QuotaShare};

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
    Quota(QuotaClaims),
}

#[derive(Clone, Debug)]
pub struct QuotaClaims {
    pub period: Period,
    /// The numbers of the period and of the day in the quota's calendar.
    pub number: u64,
    pub today: u64,
    /// By partition key.
    pub shares: Vec<(Vec<u8>, QuotaClaim)>,
    /// The percentages that partitions have crossed, to be recorded once in the period.
    pub warnings: Vec<(Vec<u8>, Percent)>,
    /// How many of those, at the end, the store has recorded before.
    pub repeated_warnings: usize,
}

impl QuotaClaims {
    /// A new account for a week or a month starts with what the partition used on this day under
    /// `period: day`, so that a change to the longer period keeps that usage.
    pub fn inherited_day(&self) -> Option<u64> {
        (self.period.days() > 1).then_some(self.today)
    }
}

#[derive(Clone, Debug)]
pub struct LeaseAnswer {
    pub holder: u64,
    /// How many workers the store has heard from lately, this one included. In an outage, the last
    /// count that it gave for any processor.
    pub workers: u64,
    pub grants: Grants,
    pub lost: LostState,
}

impl LeaseAnswer {
    /// An answer that shows no loss.
    pub fn new(holder: u64, workers: u64, grants: Grants) -> Self {
        Self { holder, workers, grants, lost: LostState::default() }
    }
}

/// The signs that a store has less on record than it once had.
#[derive(Clone, Debug, Default)]
pub struct LostState {
    /// This worker was not in the set of workers, which is also so at its start and after an outage.
    pub was_absent: bool,
    /// A bucket, an account or a warning was missing or had gone back in time.
    pub has_lost_keys: bool,
    /// For each of a quota's claims, whether its account had.
    pub partitions: Vec<bool>,
}

/// A store's grants, in the order of the claims.
#[derive(Clone, Debug)]
pub enum Grants {
    Rate(Vec<BucketGrant>),
    Quota {
        /// The period that was asked for, or a later one if the store has seen it.
        number: u64,
        shares: Vec<QuotaShare>,
        /// For each warning, whether no worker or earlier run had recorded it.
        is_first_warning: Vec<bool>,
    },
    /// The store is out of reach.
    Outage,
    /// The holder's share of a fleet's limit is on the worker's own disk.
    Saved,
}
