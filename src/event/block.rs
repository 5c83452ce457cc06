//! Read buffers that are used again, since a fresh one costs a page fault every 4 KiB.

use parking_lot::Mutex;

pub const BLOCK_BYTES: usize = 512 << 10;
const MAX_SPARE_BLOCKS: usize = 32;

static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// [`BLOCK_BYTES`] of memory, of which the first `used` count.
pub struct Block {
    pub buffer: Vec<u8>,
    pub used: usize,
}

impl Block {
    pub fn take() -> Self {
        let spare = SPARE.lock().pop();
        Self { buffer: spare.unwrap_or_else(|| vec![0; BLOCK_BYTES]), used: 0 }
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        &self.buffer[..self.used]
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut spare = SPARE.lock();
        if spare.len() < MAX_SPARE_BLOCKS {
            spare.push(std::mem::take(&mut self.buffer));
        }
    }
}
