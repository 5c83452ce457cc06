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

use parser::Outline;
use shapes::Shapes;
pub use stops::Stops;
pub use tokens::{scalar_end, unescape, unescape_into};
pub use walk::any_in_array;

use super::{FieldSet, Value};

#[derive(Default)]
pub struct JsonReader {
    stops: Stops,
    shapes: Shapes,
    outline: Outline,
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
        let mut found = |slot: usize, span: Range<usize>| {
            values[slot] =
                Some(tokens::value(&block[span.clone()], || stops.next(span.start + 1) + 1 < span.end));
        };
        if self.shapes.recognise(block, stops, line.clone(), &mut found) {
            return true;
        }
        let is_whole = parser::parse(fields, block, stops, line.clone(), &mut self.outline);
        for (slot, span) in self.outline.found() {
            found(slot, span);
        }
        if is_whole {
            self.shapes.learn(block, line, &self.outline);
        }
        is_whole
    }
}
