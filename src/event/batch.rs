//! A block of input and where its events lie.

use std::ops::Range;

use bytes::Bytes;

use super::Format;

/// What a source attaches to a batch. It is dropped when nothing holds the batch any more.
pub trait Receipt: Send + Sync {}

/// An event's place in its block. A newline stands at `end`.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub start: u32,
    pub end: u32,
}

pub struct Batch {
    bytes: Bytes,
    lines: Vec<Line>,
    format: Format,
    /// The size of the allocation behind `bytes`.
    capacity: usize,
    _receipt: Option<Box<dyn Receipt>>,
}

impl Batch {
    pub(super) fn new(bytes: Bytes, capacity: usize, lines: Vec<Line>, format: Format) -> Self {
        Self { bytes, lines, format, capacity, _receipt: None }
    }

    pub fn with_receipt(self, receipt: impl Receipt + 'static) -> Self {
        Self { _receipt: Some(Box::new(receipt)), ..self }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Roughly the memory that the batch takes on its way through, with what is noted about each event.
    pub fn footprint(&self) -> usize {
        self.capacity + 48 * self.len() + 512
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn format(&self) -> &Format {
        &self.format
    }

    /// Where the event lies, without its line ending.
    #[inline]
    pub fn span(&self, index: usize) -> Range<usize> {
        let Range { start, end } = self.span_with_ending(index);
        start..start + without_cr(&self.bytes[start..end - 1]).len()
    }

    #[inline]
    pub fn span_with_ending(&self, index: usize) -> Range<usize> {
        let Line { start, end } = self.lines[index];
        start as usize..end as usize + 1
    }

    /// The event's bytes, with no line ending counted.
    #[inline]
    pub fn size(&self, index: usize) -> usize {
        match self.format {
            Format::Multiline(_) => size_of_lines(self.line(index)),
            _ => self.span(index).len(),
        }
    }

    /// The event as it came, line ending included.
    pub fn line(&self, index: usize) -> &[u8] {
        &self.bytes[self.span_with_ending(index)]
    }
}

fn size_of_lines(event: &[u8]) -> usize {
    let endings = memchr::memchr_iter(b'\n', event).map(|end| 1 + usize::from(event[..end].ends_with(b"\r")));
    event.len() - endings.sum::<usize>()
}

#[inline]
pub(super) fn without_cr(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Makes a batch out of events that have no block.
#[derive(Default)]
pub struct BatchBuilder {
    bytes: Vec<u8>,
    lines: Vec<Line>,
}

impl BatchBuilder {
    /// Adds one event, and a newline unless it ends with one.
    pub fn push(&mut self, event: &[u8]) {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(event.strip_suffix(b"\n").unwrap_or(event));
        self.lines.push(Line { start, end: self.bytes.len() as u32 });
        self.bytes.push(b'\n');
    }

    pub fn finish(self, format: Format) -> Batch {
        let capacity = self.bytes.capacity();
        Batch::new(self.bytes.into(), capacity, self.lines, format)
    }
}
