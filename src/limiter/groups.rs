//! The table that gives each group's key a small number, within `max_groups`.

use std::hint::black_box;

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::idle::IdleGroups;
use super::{GroupId, KeyHasher};

/// From this size, new groups may replace idle ones, so that memory follows the live groups and not every key
/// ever seen.
const GROUPS_BEFORE_FORGETTING: usize = 50_000;
/// A smaller table stays in the CPU cache, so prefetching would gain nothing.
const GROUPS_WORTH_PREFETCHING: usize = 30_000;

/// Where a new group goes in the table.
pub enum GroupSlot {
    New,
    /// In place of this group, which is to be forgotten.
    Replacing(GroupId),
    CatchAll,
}

pub struct GroupTable {
    /// The hash is kept, so that growing the table reads no key.
    index: HashTable<(GroupId, u32)>,
    /// Indexed by [`GroupId`]. A UUID fits without an allocation.
    keys: Vec<SmallVec<[u8; 40]>>,
    idle: IdleGroups,
}

impl Default for GroupTable {
    fn default() -> Self {
        let catch_all_key = SmallVec::new();
        Self { index: HashTable::new(), keys: vec![catch_all_key], idle: IdleGroups::default() }
    }
}

impl GroupTable {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        self.ids_from(0)
    }

    /// All but the first `skipped` of [`ids`](Self::ids).
    pub fn ids_from(&self, skipped: usize) -> impl Iterator<Item = GroupId> + use<> {
        (skipped as u32 + 1..self.keys.len() as u32).map(GroupId)
    }

    pub fn key(&self, group: GroupId) -> &[u8] {
        &self.keys[group.index()]
    }

    /// `None` for the catch-all group, which stands for many keys.
    pub fn own_key(&self, group: GroupId) -> Option<&[u8]> {
        (group != GroupId::CATCH_ALL).then(|| self.key(group))
    }

    /// Loads these hashes' entries into the CPU cache. In so tight a loop, the cache misses overlap.
    pub fn prefetch(&self, hashes: impl Iterator<Item = u32>) {
        if self.len() >= GROUPS_WORTH_PREFETCHING {
            let first = |hash| self.index.iter_hash(widen(hash)).next().map_or(0, |entry| entry.1);
            black_box(hashes.map(first).fold(0, u32::wrapping_add));
        }
    }

    #[inline]
    pub fn find(&self, key: &[u8], hash: u32) -> Option<GroupId> {
        let is_match = |&(group, stored): &(GroupId, u32)| stored == hash && self.key(group) == key;
        self.index.find(widen(hash), is_match).map(|&(group, _)| group)
    }

    /// The reverse of [`own_key`](Self::own_key).
    pub fn find_own(&self, key: Option<&[u8]>) -> Option<GroupId> {
        key.map_or(Some(GroupId::CATCH_ALL), |key| self.find(key, KeyHasher::shared().hash(key)))
    }

    /// Adds a key that [`find`](Self::find) did not know.
    #[inline]
    pub fn insert(&mut self, key: &[u8], hash: u32, place: GroupSlot) -> GroupId {
        let group = match place {
            GroupSlot::CatchAll => return GroupId::CATCH_ALL,
            GroupSlot::New => {
                self.keys.push(SmallVec::from_slice(key));
                GroupId(self.keys.len() as u32 - 1)
            }
            GroupSlot::Replacing(group) => {
                let old = std::mem::replace(&mut self.keys[group.index()], SmallVec::from_slice(key));
                let old_hash = widen(KeyHasher::shared().hash(&old));
                if let Ok(entry) = self.index.find_entry(old_hash, |entry| entry.0 == group) {
                    entry.remove();
                }
                group
            }
        };
        self.index.insert_unique(widen(hash), (group, hash), |&(_, hash)| widen(hash));
        self.idle.track(group);
        group
    }

    /// Call this after anything that can make groups idle sooner, such as a higher limit.
    pub fn forget_idle_times(&mut self) {
        self.idle = IdleGroups::default();
        self.ids().for_each(|group| self.idle.track(group));
    }

    /// Decides where a new group goes. The caller must forget a group that is replaced.
    pub fn find_slot(
        &mut self,
        max_groups: usize,
        forgets_early: bool,
        now: u64,
        idle_from: impl Fn(GroupId) -> u64,
    ) -> GroupSlot {
        let is_full = self.len() >= max_groups;
        let may_forget = is_full || (forgets_early && self.len() >= GROUPS_BEFORE_FORGETTING);
        match may_forget.then(|| self.idle.take(now, idle_from)).flatten() {
            Some(group) => GroupSlot::Replacing(group),
            None if is_full => GroupSlot::CatchAll,
            None => GroupSlot::New,
        }
    }
}

/// Spreads the hash over 64 bits, since hashbrown uses both the top bits and the bottom ones.
#[inline]
pub(super) fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
