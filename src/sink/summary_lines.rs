//! Summaries as a terminal gets them: a short, dim line in place of each JSON event.

use crate::engine::Summaries;
use crate::event::{Batch, BatchBuilder, Format};
use crate::printable::one_line;
use crate::terminal;

pub fn summary_lines(summaries: &Summaries) -> Batch {
    let mut lines = BatchBuilder::default();
    summaries.in_short().for_each(|text| lines.push(terminal::dim(&one_line(&text)).as_bytes()));
    lines.finish(Format::Text)
}
