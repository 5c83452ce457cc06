//! Joins lines into events of several lines, such as stack traces.

use std::mem;

use super::batch::without_cr;
use super::framer::is_blank;
use super::{BatchBuilder, LineRegex};

pub struct Joiner {
    start: LineRegex,
    max_bytes: usize,
    /// The event that the next line may yet join, with its line endings.
    held: Vec<u8>,
    /// With one byte for each line ending, so that CRLF cuts an event at the same line as LF.
    held_size: usize,
    ended: BatchBuilder,
}

impl Joiner {
    pub fn new(start: LineRegex, max_bytes: usize) -> Self {
        Self { start, max_bytes, held: Vec::new(), held_size: 0, ended: BatchBuilder::default() }
    }

    /// Takes a line with its newline.
    pub fn push(&mut self, line: &[u8]) {
        let text = without_cr(&line[..line.len() - 1]);
        if self.held_size + text.len() > self.max_bytes || self.start.is_match(text) {
            self.end_event();
        }
        if !self.held.is_empty() || !is_blank(text) {
            self.held.extend_from_slice(line);
            self.held_size += text.len() + 1;
        }
    }

    pub fn end_event(&mut self) {
        if !self.held.is_empty() {
            self.ended.push(&self.held);
            self.held.clear();
            self.held_size = 0;
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.held.len()
    }

    /// The events that have ended since the last call.
    pub fn take_ended(&mut self) -> BatchBuilder {
        // A quiet connection must not keep the room that its largest event took.
        self.held.shrink_to(2 * self.held.len());
        mem::take(&mut self.ended)
    }
}
