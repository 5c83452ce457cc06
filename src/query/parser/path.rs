//! Field names: `http.status`, `@user`, `labels."app.kubernetes.io/name"`.

use nom::Parser;
use nom::character::complete::char;
use nom::combinator::{consumed, eof, opt};
use nom::multi::separated_list1;
use nom::sequence::terminated;

use super::failure::{PResult, fail, first_char, required};
use super::token::text;
use crate::event::Path;
use crate::fixed_limits::NESTING_LEVELS;
use crate::query::error::Problem;
use crate::query::tree::{Pattern, plain_text};

/// Parses a name that makes up the whole input.
pub fn alone(input: &str) -> PResult<'_, Path> {
    before(|rest| required(eof(rest.trim_start()), first_char(rest), Problem::NotAName), input)
}

/// Parses a name that `end` follows. It is validated only then, since until then it may be free text.
pub fn before<'a>(end: impl Fn(&'a str) -> PResult<'a, &'a str>, input: &'a str) -> PResult<'a, Path> {
    let key = opt(|input| text(".:()\"", input));
    let name = consumed((opt(char('@')), separated_list1(char('.'), key)));
    let (rest, (written, (at_sign, keys))) = terminated(name, end).parse(input)?;
    if let [None] = keys[..] {
        return fail(first_char(input), Problem::NoFieldName);
    } else if keys.len() > NESTING_LEVELS {
        return fail(written, Problem::PathTooDeep);
    }
    let check = |key: Option<Pattern>| match key {
        Some(key) => plain_text(&key.0).ok_or(Problem::WildcardInName),
        None => Err(Problem::EmptyKey),
    };
    match keys.into_iter().map(check).collect() {
        Ok(keys) => Ok((rest, Path { keys, at_sign: at_sign.is_some() })),
        Err(problem) => fail(written, problem),
    }
}
