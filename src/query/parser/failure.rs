//! How the parsers fail: recoverably, so that another form is tried, or fatally, with a reason.

use std::sync::Arc;

use nom::error::{ErrorKind, ParseError};
use nom::{Finish, IResult, Offset};

use crate::query::error::{Problem, QueryError};

pub type PResult<'a, T> = IResult<&'a str, T, SyntaxFailure<'a>>;
pub type NomError<'a> = nom::Err<SyntaxFailure<'a>>;

pub struct SyntaxFailure<'a> {
    /// The offending text. It must be a slice of the query, since its address gives its position.
    pub span: &'a str,
    pub problem: Problem,
}

impl SyntaxFailure<'_> {
    pub fn into_error(self, source: &Arc<str>) -> QueryError {
        let start = source.offset(self.span);
        QueryError {
            source: source.clone(),
            span: start..start + self.span.len(),
            problem: self.problem,
            replacement: String::new(),
        }
    }
}

/// nom's own, recoverable failures. Users never see one: the grammar tries another form or calls [`fail`].
impl<'a> ParseError<&'a str> for SyntaxFailure<'a> {
    fn from_error_kind(input: &'a str, _: ErrorKind) -> Self {
        Self { span: first_char(input), problem: Problem::NoValue }
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub fn fail<T>(span: &str, problem: Problem) -> Result<T, NomError<'_>> {
    Err(nom::Err::Failure(SyntaxFailure { span, problem }))
}

/// Turns a recoverable failure into a fatal one that reports `problem` at `span`.
pub fn required<'a, T>(parsed: PResult<'a, T>, span: &'a str, problem: Problem) -> PResult<'a, T> {
    match parsed {
        Err(nom::Err::Error(_)) => fail(span, problem),
        parsed => parsed,
    }
}

pub fn finish<T>(source: &Arc<str>, parsed: PResult<T>) -> Result<T, QueryError> {
    parsed.finish().map(|(_, value)| value).map_err(|failure| failure.into_error(source))
}

pub fn first_char(text: &str) -> &str {
    &text[..text.chars().next().map_or(0, char::len_utf8)]
}

/// The part of `input` that lies before `rest`.
pub fn between<'a>(input: &'a str, rest: &'a str) -> &'a str {
    &input[..input.offset(rest)]
}
