//! What can be wrong with a query, and how its author is told.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::fixed_limits::{NESTING_LEVELS, QUERY_BYTES, QUERY_LEVELS};

/// How many characters are shown of the place, and on each side of it.
const SHOWN_CHARS: usize = 60;

/// An error or a warning, with its place in the query.
#[derive(Clone, Debug, PartialEq)]
pub struct QueryError {
    pub(super) source: Arc<str>,
    pub(super) place: Range<usize>,
    pub(super) problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Problem {
    TooLong,
    TooDeep,
    PathTooDeep,
    UnclosedQuote,
    CurlyQuote,
    UnclosedBracket,
    UnopenedBracket,
    EmptyBrackets,
    NothingBefore,
    NothingAfter,
    LoneMinus,
    LoneBackslash,
    NoSpace,
    NoValue,
    NoFieldName,
    EmptyKey,
    WildcardInName,
    NotAName,
    NoBound,
    WildcardInBound,
    NoTo,
    UnclosedRange,
    LowerCaseOperator,
}

impl Problem {
    /// What is wrong and what to do, given the text at the place.
    fn describe(self, text: &str) -> (String, String) {
        macro_rules! say {
            ($what:literal, $fix:literal) => {
                (format!($what), format!($fix))
            };
        }
        let (kib, upper) = (QUERY_BYTES >> 10, text.to_uppercase());
        match self {
            Self::TooLong => say!(
                "the query is longer than the limit of {kib} KiB",
                "shorten it with wildcards, or name a field once, as in `host:(a OR b)`"
            ),
            Self::TooDeep => say!(
                "the query is nested deeper than the limit of {QUERY_LEVELS} levels",
                "remove the brackets and NOTs that it does not need"
            ),
            Self::PathTooDeep => say!(
                "this field lies deeper than the limit of {NESTING_LEVELS} levels",
                "if the dots are part of one key, put the key in quotes"
            ),
            Self::UnclosedQuote => say!("this quote is never closed", "add a `\"` where the text ends"),
            Self::CurlyQuote => say!(
                "`{text}` is a curly quote",
                "use straight quotes, as in `\"my api\"`, or write `\\{text}` to search for it"
            ),
            Self::UnclosedBracket => say!("this bracket is never closed", "add a `)` where the group ends"),
            Self::UnopenedBracket => say!(
                "this bracket closes nothing",
                "remove it, add a `(` before it, or write `\\)` if it is part of the value"
            ),
            Self::EmptyBrackets => say!("these brackets are empty", "put a term in them, or remove them"),
            Self::NothingBefore => say!(
                "`{text}` has no term before it",
                "add a term, remove `{text}`, or write `\"{text}\"` to search for it"
            ),
            Self::NothingAfter => say!(
                "`{text}` has no term after it",
                "add a term, remove `{text}`, or write `\"{text}\"` to search for it"
            ),
            Self::LoneMinus => say!(
                "`-` has no term right after it",
                "join it to the term to leave out, as in `-status:debug`, or write `\"-\"` to search for it"
            ),
            Self::LoneBackslash => {
                say!("this backslash has no character after it", "write `\\\\` for a backslash")
            }
            Self::NoSpace => say!(
                "this follows the term before it without a space",
                "add a space; to mix spaces and wildcards, drop the quotes, as in `my\\ api*`"
            ),
            Self::NoValue => say!(
                "`{text}` has no value",
                "put the value right after the colon, with no space, or write `{text}*` for any value"
            ),
            Self::NoFieldName => {
                say!("a field name is missing here", "write one, as in `service:api` or `_exists_:user`")
            }
            Self::EmptyKey => say!(
                "the field name `{text}` has an empty part",
                "put a key on each side of every dot, as in `http.status`, or put the name in quotes"
            ),
            Self::WildcardInName => say!(
                "a field name cannot hold a wildcard",
                "name the field in full; if this is text to search for, write its colon as `\\:`"
            ),
            Self::NotAName => say!(
                "`{text}` cannot be part of a field name",
                "name one field, and quote a key with such characters, as in `labels.\"my key\"`"
            ),
            Self::NoBound => say!(
                "`{text}` has no value to compare with",
                "put one right after it, as in `code:>=500` or `code:[200 TO 299]`"
            ),
            Self::WildcardInBound => say!(
                "a comparison cannot hold a wildcard",
                "write the value in full; in a range, a lone `*` leaves that end open"
            ),
            Self::NoTo => say!(
                "a range needs an upper-case `TO` between its ends",
                "write it as in `[200 TO 299]`, or put the value in quotes if it is not a range"
            ),
            Self::UnclosedRange => say!(
                "this range is never closed",
                "end it with `]` to include the last value, or with `}}` to exclude it"
            ),
            Self::LowerCaseOperator => say!(
                "`{text}` is searched for as a word, because operators are upper case",
                "write `{upper}` for the operator, or `\"{text}\"` for the word"
            ),
        }
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let before = printable(&last_chars(&self.source[..self.place.start]));
        let place = printable(&shortened(&self.source[self.place.clone()]));
        let after = printable(&shortened(&self.source[self.place.end..]));
        let (what, fix) = self.problem.describe(&place);
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + place.len());
        let report = Level::ERROR
            .no_name()
            .primary_title(what)
            .element(Snippet::source(before + &place + &after).annotation(mark))
            .element(Level::HELP.message(fix));
        // Wide enough that the renderer cuts nothing more.
        f.write_str(&Renderer::plain().term_width(SHOWN_CHARS * 64).render(&[report]))
    }
}

impl std::error::Error for QueryError {}

pub(super) fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.into(),
    }
}

fn last_chars(text: &str) -> String {
    match text.char_indices().nth_back(SHOWN_CHARS) {
        Some((cut, c)) => format!("...{}", &text[cut + c.len_utf8()..]),
        None => text.into(),
    }
}

/// The text on one line, with nothing in it that a terminal would act on.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        let turns_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        match c {
            _ if c.is_whitespace() => shown.push(' '),
            _ if c.is_control() || turns_direction => shown.extend(c.escape_unicode()),
            _ => shown.push(c),
        }
    }
    shown
}
