//! The framing in which a newline ends each line. Unless lines are joined, a batch is the block as read.

use std::mem;

use bytes::Bytes;

use super::framer::{BLOCK_BYTES, Framed, Framer};
use super::joiner::Joiner;
use crate::event::batch::{Line, is_blank, without_cr};
use crate::event::{Batch, Buffer, Format, LineRegex};

pub struct NewlineFramer {
    format: Format,
    max_line_bytes: usize,
    /// The start of a line whose end has not arrived.
    partial: Vec<u8>,
    /// The stream is inside a refused line, whose rest is discarded.
    skipping: bool,
    lines_seen: u64,
    joiner: Option<Box<Joiner>>,
}

impl NewlineFramer {
    pub fn new(multiline_start: Option<LineRegex>, format: Format, max_line_bytes: usize) -> Self {
        let joiner = multiline_start.map(|start| Joiner::new(start, max_line_bytes).into());
        Self { format, max_line_bytes, partial: Vec::new(), skipping: false, lines_seen: 0, joiner }
    }

    /// `bytes` holds whole lines, in an allocation of `capacity`. `ends_event` flushes the joiner after them.
    fn frame(&mut self, bytes: Bytes, capacity: usize, ends_event: bool) -> Framed {
        let mut lines = Vec::with_capacity(bytes.len() / 128);
        let mut overlong = Vec::new();
        let mut next = 0;
        for end in memchr::memchr_iter(b'\n', &bytes) {
            let start = mem::replace(&mut next, end + 1);
            let line = without_cr(&bytes[start..end]);
            self.lines_seen += 1;
            if mem::take(&mut self.skipping) {
                self.end_event();
            } else if line.len() > self.max_line_bytes {
                overlong.push(self.lines_seen);
                self.end_event();
            } else if let Some(joiner) = &mut self.joiner {
                joiner.push(&bytes[start..next]);
            } else if !is_blank(line) {
                lines.push(Line { start: start as u32, end: end as u32 });
            }
        }
        if without_cr(&self.partial).len() > self.max_line_bytes {
            overlong.push(self.lines_seen + 1);
            self.partial = Vec::new();
            self.skipping = true;
        }
        if ends_event {
            self.end_event();
        }
        let batch = match &mut self.joiner {
            Some(joiner) => joiner.take_batch(self.format.clone()),
            None => Batch::new(bytes, capacity, lines, self.format.clone()),
        };
        Framed { batch, overlong }
    }

    /// A refused line also ends the pending event, since it may have been the start of the next.
    fn end_event(&mut self) {
        self.joiner.iter_mut().for_each(|joiner| joiner.end_event());
    }

    fn pending_bytes(&self) -> usize {
        self.joiner.as_ref().map_or(0, |joiner| joiner.pending_bytes())
    }
}

impl Framer for NewlineFramer {
    fn headroom(&self) -> usize {
        if self.partial.len() <= BLOCK_BYTES / 4 { self.partial.len() } else { 0 }
    }

    fn frame_block(&mut self, mut block: Buffer, end: usize) -> Framed {
        let start = self.headroom();
        let Some(last_newline) = memchr::memrchr(b'\n', &block[start..end]) else {
            if !self.skipping {
                self.partial.extend_from_slice(&block[start..end]);
            }
            return self.frame(Bytes::new(), 0, false);
        };
        let used = start + last_newline + 1;
        let mut head = mem::replace(&mut self.partial, block[used..end].to_vec());
        // A short read is copied, so that a few lines do not keep a whole block in memory.
        let (capacity, bytes) = if start == head.len() && used >= BLOCK_BYTES / 8 {
            block[..start].copy_from_slice(&head);
            (BLOCK_BYTES, Bytes::from_owner(block).slice(..used))
        } else {
            head.extend_from_slice(&block[start..used]);
            (head.capacity(), head.into())
        };
        self.frame(bytes, capacity, false)
    }

    /// The input must end with a newline. The batches share it, so nothing is copied.
    fn frame_complete(&mut self, rest: &mut Bytes) -> Option<Framed> {
        let least = rest.len().min(BLOCK_BYTES).checked_sub(1)?;
        let size = least + memchr::memchr(b'\n', &rest[least..])? + 1;
        Some(self.frame(rest.split_to(size), size, rest.is_empty()))
    }

    fn finish(&mut self) -> Framed {
        let mut last = mem::take(&mut self.partial);
        last.extend((!last.is_empty()).then_some(b'\n'));
        let capacity = last.capacity();
        self.frame(last.into(), capacity, true)
    }

    fn has_pending_event(&self) -> bool {
        self.pending_bytes() > 0
    }

    fn flush(&mut self) -> Framed {
        self.frame(Bytes::new(), 0, true)
    }

    fn discard_partial_line(&mut self) -> bool {
        let was_inside_line = !is_blank(&mem::take(&mut self.partial));
        self.skipping |= was_inside_line;
        was_inside_line
    }

    fn buffered_bytes(&self) -> usize {
        self.partial.len() + self.pending_bytes()
    }

    fn lines_seen(&self) -> u64 {
        self.lines_seen
    }
}
