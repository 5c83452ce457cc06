//! Makes a format out of a function that splits a line into a fixed list of fields.

use std::ops::Range;

use crate::event::fields::Slot;
use crate::event::format::LineParser;
use crate::event::{Format, Value};

/// `split` gives a value for each of `names`, or `None` if the line is not in this format.
pub fn format<const N: usize, Split>(description: &str, names: [&'static str; N], split: Split) -> Format
where
    Split: Fn(&[u8]) -> Option<[Option<Value<'_>>; N]> + Copy + Send + Sync + 'static,
{
    Format::new(description, move |fields| FixedFieldParser {
        split,
        wanted: fields.slots_by_name(|name| names.iter().position(|&known| known == name)),
        has_message: names.contains(&"message"),
    })
}

struct FixedFieldParser<const N: usize, Split> {
    split: Split,
    /// The fields that the pipeline needs, as indexes into the format's names.
    wanted: Vec<(usize, Slot)>,
    has_message: bool,
}

impl<const N: usize, Split> LineParser for FixedFieldParser<N, Split>
where
    Split: Fn(&[u8]) -> Option<[Option<Value<'_>>; N]> + Send,
{
    fn parse<'a>(&mut self, block: &'a [u8], line: Range<usize>, values: &mut [Option<Value<'a>>]) -> bool {
        let Some(found) = &(self.split)(&block[line]) else { return false };
        self.wanted.iter().for_each(|&(index, slot)| values[slot] = found[index]);
        self.has_message
    }
}
