//! From text to a tree.

mod fault;
mod legacy;
mod logic;
mod path;
mod term;
mod token;

use std::cell::RefCell;
use std::sync::Arc;

use self::fault::{Fault, finish};
use super::Syntax;
use super::error::{Problem, QueryError};
use super::tree::Node;
use crate::event::Path;
use crate::fixed_limits::QUERY_BYTES;

/// The tree, and the warnings.
pub fn parse_query(syntax: Syntax, source: &Arc<str>) -> Result<(Node, Vec<QueryError>), QueryError> {
    check_length(source)?;
    let lookalikes = RefCell::default();
    let tree = finish(source, logic::query(syntax, source, &lookalikes))?;
    let warn = |place| Fault { place, problem: Problem::LowerCaseOperator }.within(source);
    Ok((tree, lookalikes.into_inner().into_iter().map(warn).collect()))
}

/// Reads a field's name, as a query writes it.
pub fn parse_path(text: &str) -> Result<Path, QueryError> {
    let source = Arc::from(text);
    check_length(&source)?;
    finish(&source, path::alone(source.trim_start()))
}

fn check_length(source: &Arc<str>) -> Result<(), QueryError> {
    match source.char_indices().find(|(index, c)| index + c.len_utf8() > QUERY_BYTES) {
        Some((index, _)) => Err(Fault { place: &source[index..], problem: Problem::TooLong }.within(source)),
        None => Ok(()),
    }
}
