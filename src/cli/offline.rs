//! What `explain` and `test` share: they read a pipeline, but open none of its parts.

use std::env;
use std::path::Path;

use super::error::Result;
use super::resolve;
use crate::config::{Pipeline, PipelineFile, stand_in_for_unset};
use crate::event::{Decoding, Format, Framing};

/// Needs none of the variables that only sources, sinks, the store and the API use.
pub fn read_file(path: &Path) -> Result<PipelineFile> {
    let text = resolve::decode_file(path, &resolve::read_file(path)?)?;
    let lookup = |variable: &str| env::var(variable).ok();
    Ok(PipelineFile::parse_edited(&path.to_string_lossy(), &text, &lookup, stand_in_for_unset)?)
}

/// How the first source reads events, for input that is lines. A protocol's events are given as JSON, as
/// sinks of lines get them.
pub fn line_decoding(pipeline: &Pipeline) -> Decoding {
    let Decoding { framing, mut layout } = pipeline.sources[0].decoding.clone();
    if let Format::Records(_) = layout.format {
        layout.format = Format::Json;
    }
    layout.envelope = false;
    Decoding { framing: Framing::Newline { multiline_start: framing.multiline_start().cloned() }, layout }
}
