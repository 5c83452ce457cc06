//! A hash by which a request is recognised when it is sent again.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_seed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 16]);

/// Random, so that no sender can make its request pass for another's.
static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));

impl Fingerprint {
    /// Hashes the content as well as the name, because some senders reuse an id for other events.
    pub fn of(name: &[&[u8]], content: &[u8]) -> Self {
        let mut hasher = Xxh3::with_seed(*SEED);
        for part in name {
            hasher.update(&part.len().to_le_bytes());
            hasher.update(part);
        }
        hasher.update(&xxh3_128_with_seed(content, *SEED).to_le_bytes());
        Self(hasher.digest128().to_le_bytes())
    }
}
