//! Errors and warnings about a query, shown with the offending text underlined and a fix.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::fixed_limits::{NESTING_LEVELS, QUERY_BYTES, QUERY_LEVELS};

/// How many characters are shown of the offending text, and on each side of it.
const SHOWN_CHARS: usize = 60;

/// An error or a warning, with the bytes of the query that it points at.
#[derive(Clone, Debug, PartialEq)]
pub struct QueryError {
    pub(super) source: Arc<str>,
    pub(super) span: Range<usize>,
    pub(super) problem: Problem,
    /// What to write in their place, for the problems whose fix has that.
    pub(super) replacement: String,
}

/// Defines [`Problem`] from a list of names, each with its message and its fix. Both are format strings,
/// which can use the variables between the bars.
macro_rules! problems {
    (|$text:ident, $replacement:ident, $kib:ident| $($name:ident => $message:literal, $fix:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(super) enum Problem { $($name),* }

        impl Problem {
            fn describe(self, $text: &str, $replacement: &str) -> (String, String) {
                let $kib = QUERY_BYTES >> 10;
                match self { $(Self::$name => (format!($message), format!($fix))),* }
            }
        }
    };
}

problems! { |text, replacement, kib|
    TooLong => "the query is longer than the limit of {kib} KiB",
        "shorten it with wildcards, or name a field once, as in `host:(a OR b)`";
    TooDeep => "the query is nested deeper than the limit of {QUERY_LEVELS} levels",
        "remove the brackets and NOTs that it does not need";
    PathTooDeep => "this field lies deeper than the limit of {NESTING_LEVELS} levels",
        "if the dots are part of one key, put the key in quotes";
    UnclosedQuote => "this quote is never closed", "add a `\"` where the text ends";
    CurlyQuote => "`{text}` is a curly quote",
        "use straight quotes, as in `\"my api\"`, or write `\\{text}` to search for it";
    UnclosedBracket => "this bracket is never closed", "add a `)` where the group ends";
    UnopenedBracket => "this bracket closes nothing",
        "remove it, add a `(` before it, or write `\\)` if it is part of the value";
    EmptyBrackets => "these brackets are empty", "put a term in them, or remove them";
    NothingBefore => "`{text}` has no term before it",
        "add a term, remove `{text}`, or write `\"{text}\"` to search for it";
    NothingAfter => "`{text}` has no term after it",
        "add a term, remove `{text}`, or write `\"{text}\"` to search for it";
    LoneMinus => "`-` has no term right after it",
        "join it to the term to leave out, as in `-status:debug`, or write `\"-\"` to search for it";
    LoneBackslash => "this backslash has no character after it", "write `\\\\` for a backslash";
    NoSpace => "this follows the term before it without a space",
        "add a space; to mix spaces and wildcards, drop the quotes, as in `my\\ api*`";
    NoValue => "`{text}` has no value",
        "put the value right after the colon, with no space, or write `{text}*` for any value";
    NoFieldName => "a field name is missing here", "write one, as in `service:api` or `_exists_:user`";
    EmptyKey => "the field name `{text}` has an empty part",
        "put a key on each side of every dot, as in `http.status`, or put the name in quotes";
    WildcardInName => "a field name cannot hold a wildcard",
        "name the field in full; if this is text to search for, write its colon as `\\:`";
    NotAName => "`{text}` cannot be part of a field name",
        "name one field, and quote a key with such characters, as in `labels.\"my key\"`";
    NoBound => "`{text}` has no value to compare with",
        "put one right after it, as in `code:>=500` or `code:[200 TO 299]`";
    WildcardInBound => "a comparison cannot hold a wildcard",
        "write the value in full; in a range, a lone `*` leaves that end open";
    NoTo => "a range needs an upper-case `TO` between its ends",
        "write it as in `[200 TO 299]`, or put the value in quotes if it is not a range";
    UnclosedRange => "this range is never closed",
        "end it with `]` to include the last value, or with `}}` to exclude it";
    LowerCaseOperator => "`{text}` is searched for as a word, because operators are upper case",
        "write `{replacement}` for the operator, or `\"{text}\"` for the word";
    NotAnOperator => "`{text}` is searched for as text, because it is no operator",
        "write `{replacement}`, or put it in quotes to search for it";
    Comparison => "`{text}` is searched for in the message, because a field takes a colon",
        "write `{replacement}`, or put it in quotes to search for it";
    PartOfValue => "all of `{text}` is taken as the value",
        "write `{replacement}` in its place, or put it in quotes if that is meant";
    NoList => "`{text}` is taken as one value, not as several",
        "write `{replacement}` in its place, or put it in quotes if that is meant";
    SingleQuotes => "single quotes are searched for like any other character", "write `{replacement}`";
    Regex => "`{text}` looks like a regular expression, which a query cannot have",
        "write `*` for any text and `?` for one character, or put it in quotes to search for it";
    PercentSign => "the `%` of `{text}` is a plain character",
        "write `{replacement}` for any text there, or put it in quotes to search for it";
}

impl QueryError {
    /// For a warning, which has no room to underline.
    pub(super) fn on_one_line(&self) -> String {
        let shown = |text| printable(&shortened(text));
        let (what, fix) =
            self.problem.describe(&shown(&self.source[self.span.clone()]), &shown(&self.replacement));
        format!("in `{}`, {what}; {fix}", shown(self.source.trim()))
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let before = printable(&last_chars(&self.source[..self.span.start]));
        let span = printable(&shortened(&self.source[self.span.clone()]));
        let after = printable(&shortened(&self.source[self.span.end..]));
        let (what, fix) = self.problem.describe(&span, &self.replacement);
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + span.len());
        let report = Level::ERROR
            .no_name()
            .primary_title(what)
            .element(Snippet::source(before + &span + &after).annotation(mark))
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
