//! The smallest parts of a query: operators, and quoted and unquoted text.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::{anychar, char, none_of, satisfy};
use nom::combinator::{eof, peek, recognize};
use nom::multi::{many0, many1};
use nom::sequence::terminated;

use super::failure::{PResult, fail, first_char, required};
use crate::query::error::Problem;
use crate::query::tree::{Pattern, Symbol};

const CURLY_QUOTES: [char; 5] = ['“', '”', '„', '‘', '’'];

pub fn spaces(input: &str) -> PResult<'_, &str> {
    take_while(char::is_whitespace).parse(input)
}

pub fn and(input: &str) -> PResult<'_, &str> {
    alt((tag("&&"), |input| keyword("AND", input))).parse(input)
}

pub fn or(input: &str) -> PResult<'_, &str> {
    alt((tag("||"), |input| keyword("OR", input))).parse(input)
}

/// The word, if it stands alone: `NOTICE` does not begin with `NOT`.
pub fn keyword<'a>(word: &'static str, input: &'a str) -> PResult<'a, &'a str> {
    terminated(tag(word), peek(alt((term_end, tag("("), tag("\""))))).parse(input)
}

pub fn term_end(input: &str) -> PResult<'_, &str> {
    peek(alt((eof, tag(")"), recognize(satisfy(char::is_whitespace))))).parse(input)
}

/// Quoted text, or unquoted text up to a space or one of `stops`.
pub fn text<'a>(stops: &'static str, input: &'a str) -> PResult<'a, Pattern> {
    alt((quoted, |input| unquoted(stops, input))).map(Pattern).parse(input)
}

fn quoted(input: &str) -> PResult<'_, Vec<Symbol>> {
    let (inside, _) = char('"').parse(input)?;
    let (rest, symbols) = many0(alt((escaped, none_of("\""))).map(Symbol::Char)).parse(inside)?;
    if let Some(rest) = rest.strip_prefix('"') {
        return Ok((rest, symbols));
    }
    match inside.find(['“', '”']) {
        Some(index) => fail(first_char(&inside[index..]), Problem::CurlyQuote),
        None => fail(input, Problem::UnclosedQuote),
    }
}

fn unquoted<'a>(stops: &'static str, input: &'a str) -> PResult<'a, Vec<Symbol>> {
    if input.starts_with(CURLY_QUOTES) {
        return fail(first_char(input), Problem::CurlyQuote);
    }
    many1(alt((
        escaped.map(Symbol::Char),
        char('*').map(|_| Symbol::AnyRun),
        char('?').map(|_| Symbol::AnyChar),
        satisfy(|c| !c.is_whitespace() && !stops.contains(c)).map(Symbol::Char),
    )))
    .parse(input)
}

fn escaped(input: &str) -> PResult<'_, char> {
    let (rest, backslash) = tag("\\").parse(input)?;
    required(anychar(rest), backslash, Problem::LoneBackslash)
}
