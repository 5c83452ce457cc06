//! Records one processor's decision on each event, for `simulate`.

use crate::engine::classified::Match;

#[derive(Default)]
pub struct DecisionLog {
    decisions: Vec<Decision>,
    /// The decisions' keys, one after another.
    keys: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Decision {
    /// The event's place in its batch.
    pub event: usize,
    /// The time used for the buckets, in nanoseconds from an arbitrary origin.
    pub time: u64,
    pub size: u64,
    pub is_excess: bool,
    /// Its group found no room under `max_groups`.
    pub is_past_max_groups: bool,
    /// An override set its limit.
    pub has_override: bool,
    pub key_hash: u32,
    key_len: u32,
}

impl DecisionLog {
    pub(super) fn push(
        &mut self,
        found: &Match,
        key: &[u8],
        time: u64,
        is_excess: bool,
        is_past_max_groups: bool,
    ) {
        self.keys.extend_from_slice(key);
        self.decisions.push(Decision {
            event: found.event as usize,
            time,
            size: found.size.into(),
            is_excess,
            is_past_max_groups,
            has_override: found.tier > 0,
            key_hash: found.hash,
            key_len: found.key_len,
        });
    }

    /// Hands over each decision with its group's key, and forgets them.
    pub fn drain(&mut self, mut take: impl FnMut(Decision, &[u8])) {
        let mut keys = self.keys.as_slice();
        for decision in self.decisions.drain(..) {
            let key;
            (key, keys) = keys.split_at(decision.key_len as usize);
            take(decision, key);
        }
        self.keys.clear();
    }
}
