//! What the engine asks of a store, and what comes back.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::limit::{Claim, Share};

#[derive(Clone, Debug)]
pub enum LeaseRequest {
    Quota(QuotaClaims),
}

#[derive(Clone, Debug)]
pub enum LeaseAnswer {
    Quota(QuotaShares),
}

#[derive(Clone, Debug)]
pub struct QuotaClaims {
    pub name: String,
    /// Tells this set of meters from every other in the process.
    pub holder: u64,
    /// Days since 1970, in UTC.
    pub day: u64,
    /// By partition key.
    pub claims: Vec<(Vec<u8>, Claim)>,
}

#[derive(Clone, Debug)]
pub struct QuotaShares {
    pub holder: u64,
    /// The day that was asked for, or a later one if the store has seen it.
    pub day: u64,
    /// In the order of the claims.
    pub shares: Vec<Share>,
}

pub fn new_holder() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
