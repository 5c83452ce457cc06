//! Cuts a stream of bytes into batches of whole events.

use std::mem;

use bytes::Bytes;

use super::batch::{Line, without_cr};
use super::joiner::Joiner;
use super::{Batch, Buffer, Format};

const BLOCK_BYTES: usize = 512 << 10;

/// What one read completed.
pub struct Framed {
    pub batch: Batch,
    /// The numbers, from 1, of the lines that were too long.
    pub overlong: Vec<u64>,
}

pub struct Framer {
    format: Format,
    max_line_bytes: usize,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    /// Inside a line that was refused, whose rest is thrown away.
    skipping: bool,
    lines_seen: u64,
    /// Only where an event may have several lines.
    joiner: Option<Box<Joiner>>,
}

impl Framer {
    pub fn new(format: Format, max_line_bytes: usize) -> Self {
        let joiner = match &format {
            Format::Multiline(multiline) => Some(Joiner::new(multiline.start.clone(), max_line_bytes).into()),
            _ => None,
        };
        Self { format, max_line_bytes, partial: Vec::new(), skipping: false, lines_seen: 0, joiner }
    }

    /// Lets `read` fill a buffer, and frames what it brought. `None` means that it brought nothing.
    ///
    /// The buffer is only borrowed for the call, so a quiet stream owns none.
    pub fn read<E>(&mut self, read: impl FnOnce(&mut [u8]) -> Result<usize, E>) -> Result<Option<Framed>, E> {
        let mut block = Buffer::scratch(BLOCK_BYTES);
        // Leave room to put a short partial line in front, which saves copying the block behind it.
        let room = if self.partial.len() <= BLOCK_BYTES / 4 { self.partial.len() } else { 0 };
        let end = room + read(&mut block[room..])?;
        if end == room {
            return Ok(None);
        }
        let fresh = &block[room..end];
        let Some(last_newline) = memchr::memrchr(b'\n', fresh) else {
            if !self.skipping {
                self.partial.extend_from_slice(fresh);
            }
            return Ok(Some(self.frame(Bytes::new(), 0, false)));
        };
        let used = room + last_newline + 1;
        let mut head = mem::replace(&mut self.partial, block[used..end].to_vec());
        // A few lines must not pin a whole block.
        let (capacity, bytes) = if room == head.len() && used >= BLOCK_BYTES / 8 {
            block[..room].copy_from_slice(&head);
            (BLOCK_BYTES, Bytes::from_owner(block).slice(..used))
        } else {
            head.extend_from_slice(&block[room..used]);
            (head.capacity(), head.into())
        };
        Ok(Some(self.frame(bytes, capacity, false)))
    }

    /// Frames an input that is all there and ends with a newline. Its batches share it, and copy nothing.
    pub fn frame_whole(mut self, mut rest: Bytes) -> impl Iterator<Item = Framed> {
        std::iter::from_fn(move || {
            let least = rest.len().min(BLOCK_BYTES).checked_sub(1)?;
            let size = least + memchr::memchr(b'\n', &rest[least..])? + 1;
            Some(self.frame(rest.split_to(size), size, rest.is_empty()))
        })
    }

    /// Ends the input: frames a last line that has no newline, and the held event.
    pub fn finish(&mut self) -> Framed {
        let mut last = mem::take(&mut self.partial);
        last.extend((!last.is_empty()).then_some(b'\n'));
        let capacity = last.capacity();
        self.frame(last.into(), capacity, true)
    }

    /// Whether an event of whole lines waits to see if the next line joins it.
    pub fn holds_event(&self) -> bool {
        self.joiner.as_ref().is_some_and(|joiner| joiner.held_bytes() > 0)
    }

    /// Ends the held event, as silence or a broken stream must. An unfinished line stays.
    pub fn release(&mut self) -> Framed {
        self.frame(Bytes::new(), 0, true)
    }

    /// The size of the held event, and of the line whose end has not come yet.
    pub fn unfinished_bytes(&self) -> usize {
        self.partial.len() + self.joiner.as_ref().map_or(0, |joiner| joiner.held_bytes())
    }

    /// How many lines have ended, whatever became of them.
    pub fn lines_seen(&self) -> u64 {
        self.lines_seen
    }

    /// Throws away the unfinished line, and the rest of it when that comes. Returns whether there was one.
    pub fn cut_off(&mut self) -> bool {
        let was_inside_line = !is_blank(&mem::take(&mut self.partial));
        self.skipping |= was_inside_line;
        was_inside_line
    }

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
            Some(joiner) => joiner.take_ended().finish(self.format.clone()),
            None => Batch::new(bytes, capacity, lines, self.format.clone()),
        };
        Framed { batch, overlong }
    }

    /// A refused line ends an event too, since it may have been the start of the next.
    fn end_event(&mut self) {
        self.joiner.iter_mut().for_each(|joiner| joiner.end_event());
    }
}

#[inline]
pub(super) fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| matches!(byte, b' ' | b'\t' | b'\r'))
}
