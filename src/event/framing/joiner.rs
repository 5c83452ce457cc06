//! Joins lines into events of several lines, such as stack traces.

use std::mem;

use crate::event::batch::{is_blank, without_cr};
use crate::event::{Batch, BatchBuilder, Format, LineRegex};

pub struct Joiner {
    start: LineRegex,
    max_bytes: usize,
    /// The event that the next line may yet join, with its line endings.
    pending: Vec<u8>,
    /// Counts each line ending as one byte, so that `max_bytes` splits CRLF and LF input at the same line.
    pending_size: usize,
    ended: BatchBuilder,
}

impl Joiner {
    pub fn new(start: LineRegex, max_bytes: usize) -> Self {
        Self { start, max_bytes, pending: Vec::new(), pending_size: 0, ended: BatchBuilder::default() }
    }

    /// Takes a line with its newline.
    pub fn push(&mut self, line: &[u8]) {
        let text = without_cr(&line[..line.len() - 1]);
        if self.pending_size + text.len() > self.max_bytes || self.start.is_match(text) {
            self.end_event();
        }
        if !self.pending.is_empty() || !is_blank(text) {
            self.pending.extend_from_slice(line);
            self.pending_size += text.len() + 1;
        }
    }

    pub fn end_event(&mut self) {
        if !self.pending.is_empty() {
            self.ended.push(&self.pending);
            self.pending.clear();
            self.pending_size = 0;
        }
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.len()
    }

    /// The events that have ended since the last call.
    pub fn take_batch(&mut self, format: Format) -> Batch {
        // An idle connection must not keep the memory that its largest event took.
        self.pending.shrink_to(2 * self.pending.len());
        let mut batch = mem::take(&mut self.ended).finish(format);
        batch.is_multiline = true;
        batch
    }
}
