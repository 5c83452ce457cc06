//! Parses the text of a query into an [`Expr`].

mod failure;
mod legacy;
mod logic;
mod path;
mod slips;
mod term;
mod token;

use std::cell::RefCell;
use std::sync::Arc;

use self::failure::{SyntaxFailure, finish};
use self::slips::Slip;
use super::Syntax;
use super::error::{Problem, QueryError};
use super::tree::Expr;
use crate::event::Path;
use crate::fixed_limits::QUERY_BYTES;

/// Returns the expression and any warnings.
pub fn parse_query(syntax: Syntax, source: &Arc<str>) -> Result<(Expr, Vec<QueryError>), QueryError> {
    check_length(source)?;
    let warnings = RefCell::default();
    let tree = finish(source, logic::query(syntax, source, &warnings))?;
    let warn = |Slip { span, problem, replacement }| QueryError {
        replacement,
        ..SyntaxFailure { span, problem }.into_error(source)
    };
    Ok((tree, warnings.into_inner().into_iter().map(warn).collect()))
}

/// Reads a field's name, as a query writes it.
pub fn parse_path(text: &str) -> Result<Path, QueryError> {
    let source = Arc::from(text);
    check_length(&source)?;
    finish(&source, path::alone(source.trim_start()))
}

fn check_length(source: &Arc<str>) -> Result<(), QueryError> {
    match source.char_indices().find(|(index, c)| index + c.len_utf8() > QUERY_BYTES) {
        Some((index, _)) => {
            Err(SyntaxFailure { span: &source[index..], problem: Problem::TooLong }.into_error(source))
        }
        None => Ok(()),
    }
}
