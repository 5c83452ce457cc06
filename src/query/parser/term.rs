//! One term: a value, a comparison or a range, and what it applies to.

use std::ops::Bound;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till};
use nom::character::complete::{one_of, satisfy};
use nom::combinator::{consumed, not};
use nom::sequence::{delimited, terminated};

use super::failure::{NomError, PResult, between, fail, first_char, required};
use super::path;
use super::token::{spaces, term_end, text};
use crate::event::Path;
use crate::query::error::Problem;
use crate::query::tree::{Expr, Pattern, Range, Subject, Test, is_word_char, plain_text};

/// What stands before a colon, and so what the values after it mean.
pub enum Qualifier {
    Subject(Subject),
    Exists,
    Missing,
}

/// Parses a qualifier with its colon.
pub fn qualifier(input: &str) -> PResult<'_, Qualifier> {
    let field = |input| path::before(|rest| tag(":").parse(rest), input);
    alt((
        tag("_exists_:").map(|_| Qualifier::Exists),
        tag("_missing_:").map(|_| Qualifier::Missing),
        field.map(|path| Qualifier::Subject(subject(path))),
    ))
    .parse(input)
}

fn subject(path: Path) -> Subject {
    if path == Path::key("message") { Subject::Message } else { Subject::Field(path.into()) }
}

/// Parses the value after a qualifier, or free text if there is no qualifier.
pub fn term<'a>(qualifier: Option<&Qualifier>, input: &'a str) -> PResult<'a, Expr> {
    let mut exists = named.map(|subject| Expr::Term(subject, Test::Exists));
    match qualifier {
        None => value.map(free_text).parse(input),
        Some(Qualifier::Subject(subject)) => {
            test(subject, input).map(|(rest, test)| (rest, Expr::Term(subject.clone(), test)))
        }
        Some(Qualifier::Exists) => exists.parse(input),
        Some(Qualifier::Missing) => exists.map(Expr::negated).parse(input),
    }
}

pub fn value(input: &str) -> PResult<'_, Pattern> {
    text(")", input)
}

fn free_text(pattern: Pattern) -> Expr {
    if pattern.is_star() { Expr::EVERYTHING } else { Expr::Term(Subject::Message, Test::free_text(pattern)) }
}

/// The name after `_exists_:` or `_missing_:`.
pub fn named(input: &str) -> PResult<'_, Subject> {
    let end = |rest| required(term_end(rest), first_char(rest), Problem::NotAName);
    let (rest, path) = path::before(end, input)?;
    Ok((rest, subject(path)))
}

fn test<'a>(subject: &Subject, input: &'a str) -> PResult<'a, Test> {
    let read = if *subject == Subject::Message { Test::free_text } else { Test::value };
    alt((comparison, range, value.map(read))).parse(input)
}

pub fn comparison(input: &str) -> PResult<'_, Test> {
    let (rest, sign) = alt((tag(">="), tag("<="), tag(">"), tag("<"))).parse(input)?;
    let (rest, value) = required(consumed(value).parse(rest), sign, Problem::NoBound)?;
    let end = bound(value, sign.ends_with('='))?;
    let (low, high) = if sign.starts_with('>') { (end, Bound::Unbounded) } else { (Bound::Unbounded, end) };
    Ok((rest, Test::Within(Range { low, high })))
}

pub fn range(input: &str) -> PResult<'_, Test> {
    let end = |input| delimited(spaces, consumed(|input| text(")]}", input)), spaces).parse(input);
    let (rest, open) = one_of("[{").parse(input)?;
    if let Some(after) = rest.trim_start().strip_prefix([']', '}']) {
        return fail(between(input, after), Problem::EmptyBrackets);
    }
    let (rest, low) = required(end(rest), first_char(input), Problem::NoBound)?;
    let (_, next) = take_till(char::is_whitespace).parse(rest)?;
    let to = terminated(tag("TO"), not(satisfy(is_word_char))).parse(rest);
    let (rest, to) = required(to, if next.is_empty() { input } else { next }, Problem::NoTo)?;
    let (rest, high) = required(end(rest), to, Problem::NoBound)?;
    let (rest, close) =
        required(one_of("]}").parse(rest), between(input, rest).trim_end(), Problem::UnclosedRange)?;
    let open_or_bound = |end: (_, Pattern), is_included| {
        if end.1.is_star() { Ok(Bound::Unbounded) } else { bound(end, is_included) }
    };
    let test = match (open_or_bound(low, open == '[')?, open_or_bound(high, close == ']')?) {
        (Bound::Unbounded, Bound::Unbounded) => Test::Exists,
        (low, high) => Test::Within(Range { low, high }),
    };
    Ok((rest, test))
}

fn bound((written, value): (&str, Pattern), is_included: bool) -> Result<Bound<String>, NomError<'_>> {
    match plain_text(&value.0) {
        Some(text) if is_included => Ok(Bound::Included(text)),
        Some(text) => Ok(Bound::Excluded(text)),
        None => fail(written, Problem::WildcardInBound),
    }
}
