//! How the parsers fail: softly, so that another form is tried, or for good, with a reason.

use std::sync::Arc;

use nom::error::{ErrorKind, ParseError};
use nom::{Finish, IResult, Offset};

use crate::query::error::{Problem, QueryError};

pub type Parsed<'a, T> = IResult<&'a str, T, Fault<'a>>;
pub type Failure<'a> = nom::Err<Fault<'a>>;

pub struct Fault<'a> {
    /// A slice of the query.
    pub place: &'a str,
    pub problem: Problem,
}

impl Fault<'_> {
    pub fn within(self, source: &Arc<str>) -> QueryError {
        let start = source.offset(self.place);
        QueryError { source: source.clone(), place: start..start + self.place.len(), problem: self.problem }
    }
}

/// A soft failure. The grammar turns each into another try or a [`refuse`].
impl<'a> ParseError<&'a str> for Fault<'a> {
    fn from_error_kind(input: &'a str, _: ErrorKind) -> Self {
        Self { place: first_char(input), problem: Problem::NoValue }
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub fn refuse<T>(place: &str, problem: Problem) -> Result<T, Failure<'_>> {
    Err(nom::Err::Failure(Fault { place, problem }))
}

/// Makes a soft failure final.
pub fn required<'a, T>(parsed: Parsed<'a, T>, place: &'a str, problem: Problem) -> Parsed<'a, T> {
    match parsed {
        Err(nom::Err::Error(_)) => refuse(place, problem),
        parsed => parsed,
    }
}

pub fn finish<T>(source: &Arc<str>, parsed: Parsed<T>) -> Result<T, QueryError> {
    parsed.finish().map(|(_, value)| value).map_err(|fault| fault.within(source))
}

pub fn first_char(text: &str) -> &str {
    &text[..text.chars().next().map_or(0, char::len_utf8)]
}

/// The part of `input` that lies before `rest`.
pub fn between<'a>(input: &'a str, rest: &'a str) -> &'a str {
    &input[..input.offset(rest)]
}
