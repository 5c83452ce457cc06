//! Growing buffers that are used again, for messages whose size is not known in advance.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, RangeInclusive};

use parking_lot::Mutex;

/// The allocator reuses smaller ones by itself, and larger ones are rare.
const POOLED: RangeInclusive<usize> = 64 << 10..=16 << 20;
const MAX_SPARE_BYTES: usize = 48 << 20;

/// Oldest first. Each capacity is a power of two.
static SPARE: Mutex<VecDeque<Vec<u8>>> = Mutex::new(VecDeque::new());

#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// As `reserve`, but with memory that has been touched before, if there is any.
    pub fn make_room(&mut self, more: usize) {
        if self.capacity() - self.len() >= more {
            return;
        }
        let capacity = (self.len() + more).next_power_of_two();
        if !POOLED.contains(&capacity) {
            return self.reserve(more);
        }
        let found = {
            let mut spare = SPARE.lock();
            spare.iter().rposition(|bytes| bytes.capacity() == capacity).and_then(|place| spare.remove(place))
        };
        self.move_to(found.unwrap_or_else(|| Vec::with_capacity(capacity)));
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.make_room(bytes.len());
        self.extend_from_slice(bytes);
    }

    /// A few bytes must not pin a large buffer.
    pub fn trim(&mut self) {
        if self.len() < self.capacity() / 8 {
            self.move_to(Vec::new());
        }
    }

    /// The memory that it takes. The spare room of a very large one has never been touched.
    pub fn footprint(&self) -> usize {
        self.capacity().min(*POOLED.end()).max(self.len())
    }

    fn move_to(&mut self, mut bytes: Vec<u8>) {
        bytes.extend_from_slice(self);
        *self = Self(bytes);
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if POOLED.contains(&self.capacity()) && self.capacity().is_power_of_two() {
            self.clear();
            let mut spare = SPARE.lock();
            spare.push_back(std::mem::take(&mut self.0));
            while spare.iter().map(Vec::capacity).sum::<usize>() > MAX_SPARE_BYTES {
                spare.pop_front();
            }
        }
    }
}
