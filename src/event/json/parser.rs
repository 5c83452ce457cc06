//! The full JSON grammar. It stops at the first damage and keeps what was complete before it.

use std::ops::Range;

use super::stops::Stops;
use super::tokens;
use crate::event::FieldSet;
use crate::event::fields::{ROOT, Slot};

const MAX_DEPTH: usize = crate::fixed_limits::NESTING_LEVELS;

/// The part of a line that changes between lines of one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// What stands between a string value's quotes.
    String,
    /// A number, boolean or null.
    Scalar,
}

/// What the parser saw, as places in the block.
#[derive(Default)]
pub struct ParsedLine {
    spans: Vec<Option<Range<usize>>>,
    /// In order, and no more than a shape may have plus one.
    pub holes: Vec<(Hole, Range<usize>)>,
}

impl ParsedLine {
    pub const MAX_HOLES: usize = 255;

    pub fn found(&self) -> impl Iterator<Item = (Slot, Range<usize>)> {
        self.spans.iter().enumerate().filter_map(|(slot, span)| Some((slot, span.clone()?)))
    }
}

/// Returns whether the line is one whole JSON object.
pub fn parse(
    fields: &FieldSet,
    block: &[u8],
    stops: &Stops,
    line: Range<usize>,
    parsed: &mut ParsedLine,
) -> bool {
    parsed.spans.clear();
    parsed.spans.resize(fields.nodes.len(), None);
    parsed.holes.clear();
    let mut parser = Parser { fields, text: &block[..line.end], stops, at: line.start, parsed };
    parser.peek() == Some(b'{') && parser.object(Some(ROOT), 1).is_some() && parser.peek().is_none()
}

struct Parser<'a> {
    fields: &'a FieldSet,
    text: &'a [u8],
    stops: &'a Stops,
    at: usize,
    parsed: &'a mut ParsedLine,
}

impl Parser<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    fn string(&mut self) -> Option<Range<usize>> {
        self.eat(b'"')?;
        let content = self.at..self.stops.closing_quote(self.text, self.at)?;
        self.at = content.end + 1;
        Some(content)
    }

    fn value(&mut self, slot: Option<Slot>, depth: usize) -> Option<()> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => {
                let content = self.string()?;
                self.hole(Hole::String, content);
            }
            b'{' => self.object(slot, depth + 1)?,
            b'[' => self.sequence(b']', depth + 1, |parser| parser.value(None, depth + 1))?,
            _ => {
                self.at = tokens::scalar_end(self.text, start)?;
                // A number at the very end may have been cut short.
                match self.text.get(self.at) {
                    Some(b',' | b'}' | b']' | b' ' | b'\t' | b'\r') => {}
                    None if first.is_ascii_alphabetic() => {}
                    _ => return None,
                }
                self.hole(Hole::Scalar, start..self.at);
            }
        }
        if let Some(slot) = slot {
            if first != b'{' {
                self.forget(slot);
            }
            self.parsed.spans[slot] = Some(start..self.at);
        }
        Some(())
    }

    fn object(&mut self, slot: Option<Slot>, depth: usize) -> Option<()> {
        if let Some(slot) = slot {
            self.forget(slot);
        }
        let parent = slot.filter(|&slot| !self.fields.nodes[slot].children.is_empty());
        self.sequence(b'}', depth, |parser| {
            let key = parser.string()?;
            parser.eat(b':')?;
            let child = parent.and_then(|parent| parser.child(parent, key));
            parser.value(child, depth)
        })
    }

    /// Reads from an opening bracket to its `closer`.
    fn sequence(&mut self, closer: u8, depth: usize, item: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        self.at += 1;
        if self.eat(closer).is_some() {
            return Some(());
        }
        loop {
            item(self)?;
            if self.eat(b',').is_none() {
                return self.eat(closer);
            }
        }
    }

    fn child(&self, parent: Slot, key: Range<usize>) -> Option<Slot> {
        if self.stops.next(key.start) < key.end {
            return self.fields.child(parent, &tokens::unescape(&self.text[key]));
        }
        self.fields.child(parent, &self.text[key])
    }

    /// The last of two equal keys wins, so all that the first one held goes.
    fn forget(&mut self, slot: Slot) {
        if self.parsed.spans[slot].take().is_some() {
            for &child in self.fields.nodes[slot].children.values() {
                self.forget(child);
            }
        }
    }

    fn hole(&mut self, hole: Hole, span: Range<usize>) {
        if self.parsed.holes.len() <= ParsedLine::MAX_HOLES {
            self.parsed.holes.push((hole, span));
        }
    }
}
