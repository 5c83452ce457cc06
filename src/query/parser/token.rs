//! The smallest parts of a query: operators, and quoted and unquoted text.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::{anychar, char, none_of, satisfy};
use nom::combinator::{eof, peek, recognize};
use nom::multi::{many0, many1};
use nom::sequence::terminated;

use super::fault::{Parsed, first_char, refuse, required};
use crate::query::error::Problem;
use crate::query::tree::{Pattern, Piece};

const CURLY_QUOTES: [char; 5] = ['“', '”', '„', '‘', '’'];

pub fn spaces(input: &str) -> Parsed<'_, &str> {
    take_while(char::is_whitespace).parse(input)
}

pub fn and(input: &str) -> Parsed<'_, &str> {
    alt((tag("&&"), |input| keyword("AND", input))).parse(input)
}

pub fn or(input: &str) -> Parsed<'_, &str> {
    alt((tag("||"), |input| keyword("OR", input))).parse(input)
}

/// The word, if it stands alone: `NOTICE` does not begin with `NOT`.
pub fn keyword<'a>(word: &'static str, input: &'a str) -> Parsed<'a, &'a str> {
    terminated(tag(word), peek(alt((term_end, tag("("), tag("\""))))).parse(input)
}

pub fn term_end(input: &str) -> Parsed<'_, &str> {
    peek(alt((eof, tag(")"), recognize(satisfy(char::is_whitespace))))).parse(input)
}

/// Quoted text, or unquoted text up to a space or one of `stops`.
pub fn text<'a>(stops: &'static str, input: &'a str) -> Parsed<'a, Pattern> {
    alt((quoted, |input| unquoted(stops, input))).map(Pattern).parse(input)
}

fn quoted(input: &str) -> Parsed<'_, Vec<Piece>> {
    let (inside, _) = char('"').parse(input)?;
    let (rest, pieces) = many0(alt((escaped, none_of("\""))).map(Piece::Char)).parse(inside)?;
    if let Some(rest) = rest.strip_prefix('"') {
        return Ok((rest, pieces));
    }
    match inside.find(['“', '”']) {
        Some(index) => refuse(first_char(&inside[index..]), Problem::CurlyQuote),
        None => refuse(input, Problem::UnclosedQuote),
    }
}

fn unquoted<'a>(stops: &'static str, input: &'a str) -> Parsed<'a, Vec<Piece>> {
    if input.starts_with(CURLY_QUOTES) {
        return refuse(first_char(input), Problem::CurlyQuote);
    }
    many1(alt((
        escaped.map(Piece::Char),
        char('*').map(|_| Piece::AnyRun),
        char('?').map(|_| Piece::AnyChar),
        satisfy(|c| !c.is_whitespace() && !stops.contains(c)).map(Piece::Char),
    )))
    .parse(input)
}

fn escaped(input: &str) -> Parsed<'_, char> {
    let (rest, backslash) = tag("\\").parse(input)?;
    required(anychar(rest), backslash, Problem::LoneBackslash)
}
