//! The syntax tree of a query, which both syntaxes parse into and the matcher is compiled from.

use std::fmt::{self, Write};
use std::ops::Bound;
use std::sync::Arc;

use super::number::Number;
use crate::event::Path;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Not(Box<Expr>),
    Term(Subject, Test),
}

/// What a term looks at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Field(Arc<Path>),
    Message,
    /// A subject whose value is of this kind, and which is reached through no array.
    Only(ValueKind, Arc<Subject>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    Anything,
    String,
    Number,
    /// A string, number or boolean.
    Scalar,
    Array,
}

/// What a term requires of its subject's value.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Exists,
    Equals(String),
    Matches(Pattern),
    Within(Range),
    /// Has these words in a row, in any letter case.
    HasWords(Vec<String>),
    /// Has this text anywhere, in any letter case.
    Contains(String),
    MatchesInAnyCase(Pattern),
    /// Lies in the range by code point, even if its ends are numbers.
    Sorts(Range),
    /// Contains a match of the pattern, with a word boundary at each end.
    HasBounded(Pattern),
}

/// Text that may have wildcards.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(pub Vec<Symbol>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symbol {
    Char(char),
    /// `?`
    AnyChar,
    /// `*`
    AnyRun,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub low: Bound<String>,
    pub high: Bound<String>,
}

impl Expr {
    pub const EVERYTHING: Self = Self::All(Vec::new());

    pub fn all(exprs: Vec<Self>) -> Self {
        Self::join(exprs, Self::All, |expr| if let Self::All(inner) = expr { inner } else { vec![expr] })
    }

    pub fn any(exprs: Vec<Self>) -> Self {
        Self::join(exprs, Self::Any, |expr| if let Self::Any(inner) = expr { inner } else { vec![expr] })
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            expr => Self::Not(expr.into()),
        }
    }

    pub fn each_subject<'a>(&'a self, visit: &mut impl FnMut(&'a Subject)) {
        match self {
            Self::All(exprs) | Self::Any(exprs) => exprs.iter().for_each(|expr| expr.each_subject(visit)),
            Self::Not(expr) => expr.each_subject(visit),
            Self::Term(subject, _) => visit(subject),
        }
    }

    fn join(exprs: Vec<Self>, wrap: fn(Vec<Self>) -> Self, unwrap: fn(Self) -> Vec<Self>) -> Self {
        let mut exprs: Vec<_> = exprs.into_iter().flat_map(unwrap).collect();
        if exprs.len() == 1 { exprs.remove(0) } else { wrap(exprs) }
    }
}

impl Subject {
    /// The field or the message, whatever kind of value it has.
    pub fn base(&self) -> &Self {
        if let Self::Only(_, subject) = self { subject } else { self }
    }
}

impl Test {
    /// The test that `field:pattern` stands for.
    pub fn value(pattern: Pattern) -> Self {
        match plain_text(&pattern.0) {
            Some(text) => Self::Equals(text),
            None if pattern.is_star() => Self::Exists,
            None => Self::Matches(pattern),
        }
    }

    /// The test that free text stands for.
    pub fn free_text(pattern: Pattern) -> Self {
        if let Some(text) = plain_text(&pattern.0) {
            let words = text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty());
            let words: Vec<_> = words.map(str::to_owned).collect();
            return if words.is_empty() { Self::Contains(text) } else { Self::HasWords(words) };
        }
        match &pattern.0[..] {
            [Symbol::AnyRun] => Some(Self::Exists),
            [Symbol::AnyRun, middle @ .., Symbol::AnyRun] => plain_text(middle).map(Self::Contains),
            _ => None,
        }
        .unwrap_or(Self::MatchesInAnyCase(pattern))
    }
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text that the pieces spell, unless one is a wildcard.
pub fn plain_text(symbols: &[Symbol]) -> Option<String> {
    symbols.iter().map(|symbol| if let Symbol::Char(c) = symbol { Some(c) } else { None }).collect()
}

impl Pattern {
    pub fn is_star(&self) -> bool {
        self.0 == [Symbol::AnyRun]
    }
}

/// Writes the pattern as a field's value, so that a query would read it back the same.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("\"\"");
        }
        self.0.iter().try_for_each(|&symbol| match symbol {
            Symbol::AnyRun => f.write_char('*'),
            Symbol::AnyChar => f.write_char('?'),
            Symbol::Char(c) if is_word_char(c) || "-./:@!=,+".contains(c) => f.write_char(c),
            Symbol::Char(c) => write!(f, "\\{c}"),
        })
    }
}

impl Range {
    /// The ends as numbers, unless one of them is not a number.
    pub fn numbers(&self) -> Option<(Bound<Number<'static>>, Bound<Number<'static>>)> {
        let number = |text: &str| Number::read(text.as_bytes()).map(Number::into_owned);
        let end = |bound: &Bound<String>| match bound {
            Bound::Included(text) => number(text).map(Bound::Included),
            Bound::Excluded(text) => number(text).map(Bound::Excluded),
            Bound::Unbounded => Some(Bound::Unbounded),
        };
        end(&self.low).zip(end(&self.high))
    }
}
