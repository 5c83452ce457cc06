//! What terms mean in the older syntax, which is that of Vector's `datadog_search` condition.

use std::ops::Bound;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::one_of;
use nom::combinator::{consumed, not, verify};
use nom::multi::many_m_n;
use nom::sequence::{preceded, terminated};

use super::fault::Parsed;
use super::term::{Scope, comparison, named, range, value};
use super::token::{and, keyword, or, spaces, term_end, text};
use crate::event::Path;
use crate::query::tree::{Kind, Node, Pattern, Piece, Range, Subject, Test, plain_text};

/// Free text is searched for in these as well as in the message.
const TEXT_FIELDS: [&str; 3] = ["custom.error.message", "custom.error.stack", "custom.title"];
const TAG_FIELDS: [&str; 2] = ["tags", "ddtags"];

/// What a name stands for.
enum Target {
    /// Searched for words.
    Text(Vec<Subject>),
    /// Written with `@`.
    Attribute(Subject),
    /// Known without `@`.
    Reserved(Vec<Subject>),
    /// The entries that begin with this key and a colon.
    Tag(String),
    AnyTag,
}

/// A value in a scope, or free text where there is none.
pub fn term<'a>(scope: Option<&Scope>, input: &'a str) -> Parsed<'a, Node> {
    let mut exists = named.map(|subject| Target::of(Some(&subject)).exists());
    let subject = match scope {
        Some(Scope::Exists) => return exists.parse(input),
        Some(Scope::Missing) => return exists.map(Node::negated).parse(input),
        Some(Scope::Subject(subject)) => Some(subject),
        None => None,
    };
    let target = Target::of(subject);
    let compared = alt((comparison, range)).map(|test| match test {
        Test::Within(range) => target.within(range),
        _ => target.exists(),
    });
    let matched = value.map(|pattern| match subject {
        None if pattern.is_star() => Node::EVERYTHING,
        _ => target.matches(pattern),
    });
    alt((compared, matched)).parse(input)
}

pub fn everything(input: &str) -> Parsed<'_, Node> {
    terminated(tag("*:*"), term_end).map(|_| Node::EVERYTHING).parse(input)
}

/// Plain words in a row are one value, except for a last one that AND or OR takes. Gives them too.
pub fn phrase<'a>(scope: Option<&Scope>, input: &'a str) -> Parsed<'a, (Node, Vec<&'a str>)> {
    let subject = if let Some(Scope::Subject(subject)) = scope { Some(subject) } else { None };
    let operator = alt((and, or, |input| keyword("NOT", input)));
    let plain = verify(|input| text(":()\"", input), |word: &Pattern| !word.0.contains(&Piece::AnyRun));
    let word = preceded((spaces, not(operator), not(one_of("+-!<>[{\""))), consumed(plain));
    let words = many_m_n(2, usize::MAX, terminated(word, (term_end, not((spaces, alt((and, or)))))));
    let (rest, words) = verify(words, |_: &Vec<_>| scope.is_none() || subject.is_some()).parse(input)?;
    let (written, words): (_, Vec<_>) = words.into_iter().map(|(written, word)| (written, word.0)).unzip();
    Ok((rest, (Target::of(subject).matches(Pattern(words.join(&Piece::Char(' ')))), written)))
}

impl Target {
    fn of(subject: Option<&Subject>) -> Self {
        let name = match subject {
            None => {
                return Self::Text([Subject::Message].into_iter().chain(TEXT_FIELDS.map(field)).collect());
            }
            Some(Subject::Field(path)) if path.at_sign && !path.keys.iter().any(|key| key.contains('"')) => {
                return Self::Attribute(Subject::Field(
                    Path { keys: path.keys.clone(), at_sign: false }.into(),
                ));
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

    fn exists(&self) -> Node {
        match self {
            Self::Text(subjects) | Self::Reserved(subjects) => on_any(Kind::Anything, subjects, Test::Exists),
            Self::Attribute(subject) => on(Kind::Anything, subject, Test::Exists),
            Self::AnyTag => on_any(Kind::Anything, &TAG_FIELDS.map(field), Test::Exists),
            Self::Tag(key) => Node::any(vec![
                on_tags(Test::Equals(key.clone())),
                self.matches(Pattern(vec![Piece::AnyRun])),
            ]),
        }
    }

    fn matches(&self, pattern: Pattern) -> Node {
        let pieces =
            pattern.0.into_iter().map(|piece| if piece == Piece::AnyChar { Piece::Char('?') } else { piece });
        let test = |pieces: Vec<Piece>| plain_text(&pieces).map_or(Test::Fits(Pattern(pieces)), Test::Equals);
        match self {
            Self::Text(subjects) => {
                // Here a star is a wildcard even in quotes.
                let pieces =
                    pieces.map(|piece| if piece == Piece::Char('*') { Piece::AnyRun } else { piece });
                on_any(Kind::String, subjects, Test::HasBounded(Pattern(pieces.collect())))
            }
            Self::Attribute(subject) => match test(pieces.collect()) {
                equals @ Test::Equals(_) => on(Kind::Scalar, subject, equals),
                fits => on(Kind::String, subject, fits),
            },
            Self::Reserved(subjects) => on_any(Kind::String, subjects, test(pieces.collect())),
            Self::Tag(key) => {
                on_tags(test(key.chars().chain([':']).map(Piece::Char).chain(pieces).collect()))
            }
            Self::AnyTag => on_tags(test(pieces.collect())),
        }
    }

    /// Only an attribute that is a number compares by value.
    fn within(&self, range: Range) -> Node {
        match self {
            Self::Text(subjects) | Self::Reserved(subjects) => {
                on_any(Kind::String, subjects, Test::Sorts(range))
            }
            Self::Attribute(subject) => {
                let by_value =
                    range.numbers().map(|_| on(Kind::Number, subject, Test::Within(range.clone())));
                Node::any(
                    by_value.into_iter().chain([on(Kind::String, subject, Test::Sorts(range))]).collect(),
                )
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

/// The dots of a name part its keys, except between quotes.
fn field(name: &str) -> Subject {
    let mut is_quoted = false;
    let keys = name.split(|c| {
        is_quoted ^= c == '"';
        c == '.' && !is_quoted
    });
    Subject::Field(Path { keys: keys.map(|key| key.replace('"', "")).collect(), at_sign: false }.into())
}

fn on(kind: Kind, subject: &Subject, test: Test) -> Node {
    Node::Term(Subject::Only(kind, subject.clone().into()), test)
}

fn on_any(kind: Kind, subjects: &[Subject], test: Test) -> Node {
    Node::any(subjects.iter().map(|subject| on(kind, subject, test.clone())).collect())
}

fn on_tags(test: Test) -> Node {
    on_any(Kind::Array, &TAG_FIELDS.map(field), test)
}
