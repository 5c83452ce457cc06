//! Byte buffers from a shared pool, because fresh memory costs a page fault every 4 KiB.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut, RangeInclusive};

use parking_lot::Mutex;

/// The capacities that are pooled. The allocator reuses smaller buffers by itself, and larger ones are rare.
const POOLED: RangeInclusive<usize> = 64 << 10..=16 << 20;
const MAX_POOL_BYTES: usize = 48 << 20;
/// Below this, growing by doubling wastes too little to matter.
const LARGE_BYTES: usize = 512 << 10;
/// glibc gives an allocation of this size its own memory mapping. A smaller one may come from a heap,
/// which does not return freed memory to the system.
const ALWAYS_MAPPED_BYTES: usize = 33 << 20;

/// Unused buffers, oldest first. Each has a power-of-two capacity, and keeps its bytes to avoid zeroing.
static POOL: Mutex<VecDeque<Vec<u8>>> = Mutex::new(VecDeque::new());

#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    /// The bytes are in a memory mapping of their own, which is never pooled.
    is_mapped: bool,
}

impl Buffer {
    /// A buffer of `length` bytes of any value, to be read into.
    pub fn scratch(length: usize) -> Self {
        let mut bytes = take(length.next_power_of_two());
        bytes.resize(length, 0);
        Self { bytes, is_mapped: false }
    }

    /// Like `Vec::reserve`, but takes the memory from the pool if it can.
    pub fn make_room(&mut self, more: usize) {
        if self.capacity() - self.len() >= more {
            return;
        }
        match (self.len() + more).next_power_of_two() {
            capacity if POOLED.contains(&capacity) => self.move_to(take(capacity)),
            _ => self.reserve(more),
        }
    }

    /// Reserves for a message whose sender announced `promised` bytes. Growing eightfold copies less than
    /// doubling, and a false announcement still cannot reserve much more than has arrived.
    pub fn make_room_toward(&mut self, more: usize, promised: usize) {
        let (needed, mut room) = (self.len() + more, promised);
        while room / 8 >= needed.max(1) {
            room /= 8;
        }
        self.make_room(room.max(needed) - self.len());
    }

    /// Reserves when memory is short. A large buffer grows by an eighth, in a mapping of its own, which
    /// grows without a copy and returns to the system when dropped.
    pub fn make_room_frugally(&mut self, more: usize) {
        if self.len() < LARGE_BYTES || self.capacity() - self.len() >= more {
            return self.make_room(more);
        }
        POOL.lock().retain(|bytes| bytes.capacity() <= LARGE_BYTES);
        let more = more.max(self.len() / 8);
        if self.is_mapped {
            return self.reserve_exact(more);
        }
        let capacity = self.len() + more;
        let mut mapped = Vec::with_capacity(capacity.max(ALWAYS_MAPPED_BYTES));
        mapped.extend_from_slice(self);
        mapped.shrink_to(capacity);
        (self.bytes, self.is_mapped) = (mapped, true);
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.make_room(bytes.len());
        self.extend_from_slice(bytes);
    }

    /// Gives up the capacity if the buffer is mostly empty.
    pub fn trim(&mut self) {
        if self.len() < self.capacity() / 8 {
            self.move_to(Vec::new());
        }
    }

    /// The resident memory. The unused capacity of a buffer too large for the pool was never touched.
    pub fn footprint(&self) -> usize {
        self.capacity().min(*POOLED.end()).max(self.len())
    }

    fn move_to(&mut self, mut bytes: Vec<u8>) {
        bytes.clear();
        bytes.extend_from_slice(self);
        *self = Self { bytes, is_mapped: false };
    }
}

fn take(capacity: usize) -> Vec<u8> {
    let mut pool = POOL.lock();
    let index = pool.iter().rposition(|bytes| bytes.capacity() == capacity);
    index.and_then(|index| pool.remove(index)).unwrap_or_else(|| Vec::with_capacity(capacity))
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.is_mapped && POOLED.contains(&self.capacity()) && self.capacity().is_power_of_two() {
            let mut pool = POOL.lock();
            pool.push_back(std::mem::take(&mut self.bytes));
            while pool.iter().map(Vec::capacity).sum::<usize>() > MAX_POOL_BYTES {
                pool.pop_front();
            }
        }
    }
}
