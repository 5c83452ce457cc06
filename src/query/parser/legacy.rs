//! What terms mean in the older syntax, which is that of Vector's `datadog_search` condition.

use std::ops::Bound;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::one_of;
use nom::combinator::{consumed, not, verify};
use nom::multi::many_m_n;
use nom::sequence::{preceded, terminated};

use super::failure::PResult;
use super::term::{Qualifier, comparison, named, range, value};
use super::token::{and, keyword, or, spaces, term_end, text};
use crate::event::Path;
use crate::query::tree::{Expr, Pattern, Range, Subject, Symbol, Test, ValueKind, plain_text};

/// Free text is searched for in these as well as in the message.
const TEXT_FIELDS: [&str; 3] = ["custom.error.message", "custom.error.stack", "custom.title"];
const TAG_FIELDS: [&str; 2] = ["tags", "ddtags"];

/// What a name before a colon refers to.
enum LegacyField {
    /// The message or another text field, which is searched for words.
    Text(Vec<Subject>),
    /// A field whose name is written with `@`.
    Attribute(Subject),
    /// A field that needs no `@`, such as `host`.
    Reserved(Vec<Subject>),
    /// Any other name: the entries of `tags` or `ddtags` that begin with this key and a colon.
    Tag(String),
    AnyTag,
}

/// Parses the value after a qualifier, or free text if there is no qualifier.
pub fn term<'a>(qualifier: Option<&Qualifier>, input: &'a str) -> PResult<'a, Expr> {
    let mut exists = named.map(|subject| LegacyField::of(Some(&subject)).exists());
    let subject = match qualifier {
        Some(Qualifier::Exists) => return exists.parse(input),
        Some(Qualifier::Missing) => return exists.map(Expr::negated).parse(input),
        Some(Qualifier::Subject(subject)) => Some(subject),
        None => None,
    };
    let target = LegacyField::of(subject);
    let compared = alt((comparison, range)).map(|test| match test {
        Test::Within(range) => target.within(range),
        _ => target.exists(),
    });
    let matched = value.map(|pattern| match subject {
        None if pattern.is_star() => Expr::EVERYTHING,
        _ => target.matches(pattern),
    });
    alt((compared, matched)).parse(input)
}

pub fn everything(input: &str) -> PResult<'_, Expr> {
    terminated(tag("*:*"), term_end).map(|_| Expr::EVERYTHING).parse(input)
}

/// Parses unquoted words as one phrase, but for a last one that AND or OR takes. Also returns the words.
pub fn phrase<'a>(qualifier: Option<&Qualifier>, input: &'a str) -> PResult<'a, (Expr, Vec<&'a str>)> {
    let subject = if let Some(Qualifier::Subject(subject)) = qualifier { Some(subject) } else { None };
    let operator = alt((and, or, |input| keyword("NOT", input)));
    let plain = verify(|input| text(":()\"", input), |word: &Pattern| !word.0.contains(&Symbol::AnyRun));
    let word = preceded((spaces, not(operator), not(one_of("+-!<>[{\""))), consumed(plain));
    let words = many_m_n(2, usize::MAX, terminated(word, (term_end, not((spaces, alt((and, or)))))));
    let (rest, words) = verify(words, |_: &Vec<_>| qualifier.is_none() || subject.is_some()).parse(input)?;
    let (written, words): (_, Vec<_>) = words.into_iter().map(|(written, word)| (written, word.0)).unzip();
    Ok((rest, (LegacyField::of(subject).matches(Pattern(words.join(&Symbol::Char(' ')))), written)))
}

impl LegacyField {
    fn of(subject: Option<&Subject>) -> Self {
        let name = match subject {
            None => {
                return Self::Text([Subject::Message].into_iter().chain(TEXT_FIELDS.map(field)).collect());
            }
            Some(Subject::Field(path)) if path.at_sign && !path.keys.iter().any(|key| key.contains('"')) => {
                let path = Path { keys: path.keys.clone(), at_sign: false };
                return Self::Attribute(Subject::Field(path.into()));
            }
            Some(Subject::Field(path)) => {
                format!("{}{}", if path.at_sign { "@" } else { "" }, path.keys.join("."))
            }
            Some(message) => return Self::Text(vec![message.clone()]),
        };
        match name.as_str() {
            "host" | "status" | "service" | "trace_id" | "timestamp" => Self::Reserved(vec![field(&name)]),
            "source" => Self::Reserved(vec![field("source"), field("ddsource")]),
            "tags" => Self::AnyTag,
            name if TEXT_FIELDS.contains(&name) => Self::Text(vec![field(name)]),
            name => name
                .strip_prefix('@')
                .map_or_else(|| Self::Tag(name.into()), |path| Self::Attribute(field(path))),
        }
    }

    fn exists(&self) -> Expr {
        match self {
            Self::Text(subjects) | Self::Reserved(subjects) => {
                on_any(ValueKind::Anything, subjects, Test::Exists)
            }
            Self::Attribute(subject) => on(ValueKind::Anything, subject, Test::Exists),
            Self::AnyTag => on_any(ValueKind::Anything, &TAG_FIELDS.map(field), Test::Exists),
            Self::Tag(key) => Expr::any(vec![
                on_tags(Test::Equals(key.clone())),
                self.matches(Pattern(vec![Symbol::AnyRun])),
            ]),
        }
    }

    fn matches(&self, pattern: Pattern) -> Expr {
        let Pattern(symbols) = pattern;
        let symbols =
            symbols.into_iter().map(|it| if it == Symbol::AnyChar { Symbol::Char('?') } else { it });
        let test =
            |symbols: Vec<Symbol>| plain_text(&symbols).map_or(Test::Matches(Pattern(symbols)), Test::Equals);
        match self {
            Self::Text(subjects) => {
                // Here a star is a wildcard even in quotes.
                let symbols = symbols.map(|it| if it == Symbol::Char('*') { Symbol::AnyRun } else { it });
                on_any(ValueKind::String, subjects, Test::HasBounded(Pattern(symbols.collect())))
            }
            Self::Attribute(subject) => match test(symbols.collect()) {
                equals @ Test::Equals(_) => on(ValueKind::Scalar, subject, equals),
                fits => on(ValueKind::String, subject, fits),
            },
            Self::Reserved(subjects) => on_any(ValueKind::String, subjects, test(symbols.collect())),
            Self::Tag(key) => {
                on_tags(test(key.chars().chain([':']).map(Symbol::Char).chain(symbols).collect()))
            }
            Self::AnyTag => on_tags(test(symbols.collect())),
        }
    }

    /// Only an attribute that is a number compares by value.
    fn within(&self, range: Range) -> Expr {
        match self {
            Self::Text(subjects) | Self::Reserved(subjects) => {
                on_any(ValueKind::String, subjects, Test::Sorts(range))
            }
            Self::Attribute(subject) => {
                let by_value =
                    range.numbers().map(|_| on(ValueKind::Number, subject, Test::Within(range.clone())));
                let by_text = on(ValueKind::String, subject, Test::Sorts(range));
                Expr::any(by_value.into_iter().chain([by_text]).collect())
            }
            Self::Tag(key) => {
                let end = |bound: Bound<String>, when_open| match bound {
                    Bound::Unbounded => when_open,
                    bound => bound.map(|value| format!("{key}:{value}")),
                };
                // `;` is the character after `:`.
                let (first, past_last) =
                    (Bound::Included(format!("{key}:")), Bound::Excluded(format!("{key};")));
                on_tags(Test::Sorts(Range { low: end(range.low, first), high: end(range.high, past_last) }))
            }
            Self::AnyTag => on_tags(Test::Sorts(range)),
        }
    }
}

/// Splits a name into keys at the dots that are not between quotes.
fn field(name: &str) -> Subject {
    let mut is_quoted = false;
    let keys = name.split(|c| {
        is_quoted ^= c == '"';
        c == '.' && !is_quoted
    });
    Subject::Field(Path { keys: keys.map(|key| key.replace('"', "")).collect(), at_sign: false }.into())
}

fn on(kind: ValueKind, subject: &Subject, test: Test) -> Expr {
    Expr::Term(Subject::Only(kind, subject.clone().into()), test)
}

fn on_any(kind: ValueKind, subjects: &[Subject], test: Test) -> Expr {
    Expr::any(subjects.iter().map(|subject| on(kind, subject, test.clone())).collect())
}

fn on_tags(test: Test) -> Expr {
    on_any(ValueKind::Array, &TAG_FIELDS.map(field), test)
}
