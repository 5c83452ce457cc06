//! Reads fields from JSON lines without building a tree.
//!
//! One vector pass marks every byte that can end a string. A line is then tried against the
//! shapes of the lines before it, and only a line of a new shape goes through the full parser.

mod parser;
mod shapes;
mod stops;
mod tokens;
mod walk;

use std::ops::Range;

use parser::ParsedLine;
use shapes::Shapes;
pub use stops::Stops;
pub use tokens::{scalar_end, unescape, unescape_into};
pub use walk::any_in_array;

use super::{FieldSet, Value};

#[derive(Default)]
pub struct JsonReader {
    stops: Stops,
    shapes: Shapes,
    parsed: ParsedLine,
}

impl JsonReader {
    /// Must come before the first [`read`](Self::read) of each block.
    pub fn prepare(&mut self, block: &[u8]) {
        self.stops.mark(block);
    }

    /// Fills `values` from one line of the block. False means damage, or no JSON at all.
    #[inline]
    pub fn read<'a>(
        &mut self,
        fields: &FieldSet,
        block: &'a [u8],
        line: Range<usize>,
        values: &mut [Option<Value<'a>>],
    ) -> bool {
        let stops = &self.stops;
        self.shapes
            .recognise(block, stops, line.clone(), |slot, span| values[slot] = value(block, stops, span))
            || self.parse(fields, block, line, values)
    }

    #[inline(never)]
    fn parse<'a>(
        &mut self,
        fields: &FieldSet,
        block: &'a [u8],
        line: Range<usize>,
        values: &mut [Option<Value<'a>>],
    ) -> bool {
        let is_whole = parser::parse(fields, block, &self.stops, line.clone(), &mut self.parsed);
        for (slot, span) in self.parsed.found() {
            values[slot] = value(block, &self.stops, span);
        }
        if is_whole {
            self.shapes.learn(block, line, &self.parsed);
        }
        is_whole
    }
}

#[inline(always)]
fn value<'a>(block: &'a [u8], stops: &Stops, span: Range<usize>) -> Option<Value<'a>> {
    Some(tokens::value(&block[span.clone()], || stops.next(span.start + 1) + 1 < span.end))
}
