//! Reads `key=value` pairs.
//!
//! Two vector passes mark where a word and where a quoted value may end, so each takes one lookup.

use std::ops::Range;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::fields::Slot;
use super::json::Stops;
use super::marks::Marks;
use super::{FieldSet, Value};

pub struct LogfmtReader {
    keys: Keys,
    /// `=`, spaces and control bytes.
    breaks: Marks<b'=', b'=', { b' ' + 1 }>,
    stops: Stops,
}

impl LogfmtReader {
    pub fn new(fields: &FieldSet) -> Self {
        Self { keys: Keys::new(fields), breaks: Marks::default(), stops: Stops::default() }
    }

    /// Must come before the first [`read`](Self::read) of each block.
    pub fn prepare(&mut self, block: &[u8]) {
        self.breaks.mark(block);
        self.stops.mark(block);
    }

    /// Fills `values` from one line of the block. False means an unclosed quote, or no pair at all.
    pub fn read<'a>(&self, block: &'a [u8], line: Range<usize>, values: &mut [Option<Value<'a>>]) -> bool {
        let mut has_pair = false;
        let is_whole = self.each_item(block, line, |key, value| {
            has_pair |= value != BARE_KEY;
            self.keys.slots(key).iter().for_each(|&slot| values[slot] = Some(value));
        });
        if !has_pair {
            values.fill(None);
        }
        has_pair && is_whole.is_some()
    }

    /// A line ending stands at `line.end`, and it is both a break and a stop, so no search passes it.
    #[inline(always)]
    fn each_item<'a>(
        &self,
        block: &'a [u8],
        line: Range<usize>,
        mut found: impl FnMut(&[u8], Value<'a>),
    ) -> Option<()> {
        let mut at = line.start;
        while at < line.end {
            let (key, key_end) = if block[at] == b'"' {
                let (close, _) = self.closing_quote(block, at + 1, line.end)?;
                (&block[at + 1..close], close + 1)
            } else {
                let end = self.breaks.next(at);
                (&block[at..end], end)
            };
            let (value, end) = match block[key_end] {
                b'=' => self.value(block, key_end + 1, line.end)?,
                _ => (BARE_KEY, key_end),
            };
            if !key.is_empty() {
                found(key, value);
            }
            at = end + usize::from(block[end] <= b' ');
        }
        Some(())
    }

    /// The value that begins at `start`, and where it ends.
    #[inline(always)]
    fn value<'a>(&self, block: &'a [u8], start: usize, line_end: usize) -> Option<(Value<'a>, usize)> {
        if block[start] == b'"' {
            let (close, has_escapes) = self.closing_quote(block, start + 1, line_end)?;
            let content = &block[start + 1..close];
            return Some((
                if has_escapes { Value::Escaped(content) } else { Value::Text(content) },
                close + 1,
            ));
        }
        let mut end = self.breaks.next(start);
        while end < line_end && !matches!(block[end], b' ' | b'\t') {
            end = self.breaks.next(end + 1);
        }
        Some((Value::Text(&block[start..end]), end))
    }

    /// Also says whether there is a backslash on the way.
    #[inline(always)]
    fn closing_quote(&self, block: &[u8], mut at: usize, line_end: usize) -> Option<(usize, bool)> {
        let mut has_escapes = false;
        loop {
            at = self.stops.next(at);
            match block[..line_end].get(at)? {
                b'"' => return Some((at, has_escapes)),
                b'\\' => (at, has_escapes) = (line_end.min(at + 2), true),
                _ => at += 1,
            }
        }
    }
}

const BARE_KEY: Value = Value::Bool(true);

/// The keys that the pipeline needs.
struct Keys {
    /// For each last byte, a bit for each length, modulo 64. Most other keys fail this test.
    sieve: Box<[u64; 256]>,
    /// `a.b` and `"a.b"` are two paths to one key.
    slots: HashMap<Box<[u8]>, SmallVec<[Slot; 2]>>,
}

impl Keys {
    fn new(fields: &FieldSet) -> Self {
        let mut keys = Self { sieve: Box::new([0; 256]), slots: HashMap::new() };
        for (key, slot) in fields.slots_by_name(|name| Some(Box::<[u8]>::from(name.as_bytes()))) {
            let (row, bit) = Self::hole(&key);
            keys.sieve[row] |= bit;
            keys.slots.entry(key).or_default().push(slot);
        }
        keys
    }

    #[inline(always)]
    fn slots(&self, key: &[u8]) -> &[Slot] {
        let (row, bit) = Self::hole(key);
        if self.sieve[row] & bit == 0 { &[] } else { self.slots.get(key).map_or(&[], SmallVec::as_slice) }
    }

    #[inline(always)]
    fn hole(key: &[u8]) -> (usize, u64) {
        (key.last().map_or(0, |&byte| byte.into()), 1 << (key.len() % 64))
    }
}
