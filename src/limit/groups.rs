//! The table that gives each group's key a small number, within `max_groups`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::KeyHasher;

/// A table this large may put new groups in the place of idle ones, so that memory follows the
/// live groups and not every key ever seen.
const GROUPS_BEFORE_FORGETTING: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(u32);

impl GroupId {
    /// Shared by the groups that found the table full.
    pub const SPILL: Self = Self(0);

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..).map(Self)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a new group goes.
pub enum Place {
    Fresh,
    /// In place of this group, which is to be forgotten.
    Replacing(GroupId),
    Spill,
}

pub struct Groups {
    /// The hash is kept, so that growing the table reads no key.
    index: HashTable<(GroupId, u32)>,
    /// A UUID fits without an allocation.
    keys: Vec<SmallVec<[u8; 40]>>,
    /// Each group under a time no later than the one from which it is idle.
    by_idle_time: BinaryHeap<Reverse<(u64, GroupId)>>,
    /// The groups that `by_idle_time` lacks. It is filled only once it is needed.
    unlisted: Vec<GroupId>,
}

impl Default for Groups {
    fn default() -> Self {
        let spill_key = SmallVec::new();
        Self {
            index: HashTable::new(),
            keys: vec![spill_key],
            by_idle_time: BinaryHeap::new(),
            unlisted: Vec::new(),
        }
    }
}

impl Groups {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        (1..self.keys.len() as u32).map(GroupId)
    }

    pub fn key(&self, group: GroupId) -> &[u8] {
        &self.keys[group.index()]
    }

    #[inline]
    pub fn find(&self, key: &[u8], hash: u32) -> Option<GroupId> {
        let is_it = |&(group, stored): &(GroupId, u32)| stored == hash && self.key(group) == key;
        self.index.find(widen(hash), is_it).map(|&(group, _)| group)
    }

    /// Adds a key that [`find`](Self::find) did not know.
    #[inline]
    pub fn insert(&mut self, key: &[u8], hash: u32, place: Place) -> GroupId {
        let group = match place {
            Place::Spill => return GroupId::SPILL,
            Place::Fresh => {
                self.keys.push(SmallVec::from_slice(key));
                GroupId(self.keys.len() as u32 - 1)
            }
            Place::Replacing(group) => {
                let old = std::mem::replace(&mut self.keys[group.index()], SmallVec::from_slice(key));
                let old_hash = widen(KeyHasher::shared().hash(&old));
                if let Ok(entry) = self.index.find_entry(old_hash, |entry| entry.0 == group) {
                    entry.remove();
                }
                group
            }
        };
        self.index.insert_unique(widen(hash), (group, hash), |&(_, hash)| widen(hash));
        self.unlisted.push(group);
        group
    }

    /// Must follow anything that can make groups idle sooner, such as a higher limit.
    pub fn forget_idle_times(&mut self) {
        self.by_idle_time.clear();
        self.unlisted = self.ids().collect();
    }

    /// Decides where a new group goes. The caller must forget a group that is replaced.
    pub fn find_place(
        &mut self,
        max_groups: usize,
        forgets_early: bool,
        now: u64,
        idle_from: impl Fn(GroupId) -> u64,
    ) -> Place {
        let is_full = self.len() >= max_groups;
        let may_forget = is_full || (forgets_early && self.len() >= GROUPS_BEFORE_FORGETTING);
        match may_forget.then(|| self.take_idle(now, idle_from)).flatten() {
            Some(group) => Place::Replacing(group),
            None if is_full => Place::Spill,
            None => Place::Fresh,
        }
    }

    /// The group that has been idle longest, if any is by `now`.
    fn take_idle(&mut self, now: u64, idle_from: impl Fn(GroupId) -> u64) -> Option<GroupId> {
        for group in self.unlisted.drain(..) {
            self.by_idle_time.push(Reverse((idle_from(group), group)));
        }
        loop {
            let mut first = self.by_idle_time.peek_mut().filter(|first| first.0.0 <= now)?;
            let Reverse((listed, group)) = *first;
            match idle_from(group) {
                actual if actual > listed => first.0.0 = actual,
                _ => return Some(std::collections::binary_heap::PeekMut::pop(first).0.1),
            }
        }
    }
}

/// The table takes its tag from the top bits and its place from the bottom ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
