//! Buffers that are used again, since a fresh one costs a page fault every 4 KiB.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, RangeInclusive};

use parking_lot::Mutex;

/// The allocator reuses smaller ones by itself, and larger ones are rare.
const POOLED: RangeInclusive<usize> = 64 << 10..=16 << 20;
const MAX_SPARE_BYTES: usize = 48 << 20;
/// Below this, growing by doubling wastes too little to matter.
const LARGE_BYTES: usize = 512 << 10;
/// glibc maps a block of this size by itself. A smaller one may come from a heap, which keeps it once freed.
const ALWAYS_MAPPED_BYTES: usize = 33 << 20;

/// Oldest first. Each capacity is a power of two. They keep their old bytes, so that none needs zeroing again.
static SPARE: Mutex<VecDeque<Vec<u8>>> = Mutex::new(VecDeque::new());

#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// `length` bytes of any value, to be read into.
    pub fn scratch(length: usize) -> Self {
        let mut bytes = take(length.next_power_of_two());
        bytes.resize(length, 0);
        Self(bytes)
    }

    /// As `reserve`, but with memory that has been touched before, if there is any.
    pub fn make_room(&mut self, more: usize) {
        if self.capacity() - self.len() >= more {
            return;
        }
        match (self.len() + more).next_power_of_two() {
            capacity if POOLED.contains(&capacity) => self.move_to(take(capacity)),
            _ => self.reserve(more),
        }
    }

    /// The same for a buffer that should come to hold `promised` bytes. It grows in fewer steps, so
    /// less is copied, but to no more than a small multiple of what it has.
    pub fn make_room_toward(&mut self, more: usize, promised: usize) {
        let (needed, mut room) = (self.len() + more, promised);
        while room / 8 >= needed.max(1) {
            room /= 8;
        }
        self.make_room(room.max(needed) - self.len());
    }

    /// The same when memory is short. A large buffer grows by an eighth, in a mapping of its own: that
    /// moves without a copy, and goes back to the system when it is dropped.
    pub fn make_room_frugally(&mut self, more: usize) {
        if self.len() < LARGE_BYTES || self.capacity() - self.len() >= more {
            return self.make_room(more);
        }
        SPARE.lock().retain(|bytes| bytes.capacity() <= LARGE_BYTES);
        // An odd capacity marks such a mapping, and keeps it from becoming a spare.
        let (length, is_mapped) = (self.len(), self.capacity() % 2 == 1);
        let capacity = (length + more.max(length / 8)) | 1;
        if is_mapped {
            return self.reserve_exact(capacity - length);
        }
        let mut mapped = Vec::with_capacity(capacity.max(ALWAYS_MAPPED_BYTES));
        mapped.extend_from_slice(self);
        mapped.shrink_to(capacity);
        self.0 = mapped;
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
        bytes.clear();
        bytes.extend_from_slice(self);
        *self = Self(bytes);
    }
}

fn take(capacity: usize) -> Vec<u8> {
    let mut spare = SPARE.lock();
    let place = spare.iter().rposition(|bytes| bytes.capacity() == capacity);
    place.and_then(|place| spare.remove(place)).unwrap_or_else(|| Vec::with_capacity(capacity))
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
            let mut spare = SPARE.lock();
            spare.push_back(std::mem::take(&mut self.0));
            while spare.iter().map(Vec::capacity).sum::<usize>() > MAX_SPARE_BYTES {
                spare.pop_front();
            }
        }
    }
}
