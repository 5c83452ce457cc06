//! What a query means, apart from how it is written and how it is run.

use std::fmt::{self, Write};
use std::ops::Bound;
use std::sync::Arc;

use super::number::Number;
use crate::event::Path;

#[derive(Debug, PartialEq)]
pub enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
    Term(Subject, Test),
}

/// What a term looks at.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Field(Arc<Path>),
    Message,
    /// A subject whose value is of this kind, and which is reached through no array.
    Only(Kind, Arc<Subject>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Anything,
    String,
    Number,
    /// A string, number or boolean.
    Scalar,
    Array,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Exists,
    Equals(String),
    Fits(Pattern),
    Within(Range),
    /// Has these words in a row, in any letter case.
    HasWords(Vec<String>),
    /// Has this text anywhere, in any letter case.
    Contains(String),
    FitsInAnyCase(Pattern),
    /// Lies in the range by code point, even if its ends are numbers.
    Sorts(Range),
    /// Has a stretch that fits, with a word boundary at each end.
    HasBounded(Pattern),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(pub Vec<Piece>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece {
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

impl Node {
    pub const EVERYTHING: Self = Self::All(Vec::new());

    pub fn all(nodes: Vec<Self>) -> Self {
        Self::join(nodes, Self::All, |node| if let Self::All(inner) = node { inner } else { vec![node] })
    }

    pub fn any(nodes: Vec<Self>) -> Self {
        Self::join(nodes, Self::Any, |node| if let Self::Any(inner) = node { inner } else { vec![node] })
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Not(inner) => *inner,
            node => Self::Not(node.into()),
        }
    }

    pub fn each_subject<'a>(&'a self, visit: &mut impl FnMut(&'a Subject)) {
        match self {
            Self::All(nodes) | Self::Any(nodes) => nodes.iter().for_each(|node| node.each_subject(visit)),
            Self::Not(node) => node.each_subject(visit),
            Self::Term(subject, _) => visit(subject),
        }
    }

    fn join(nodes: Vec<Self>, wrap: fn(Vec<Self>) -> Self, unwrap: fn(Self) -> Vec<Self>) -> Self {
        let mut nodes: Vec<_> = nodes.into_iter().flat_map(unwrap).collect();
        if nodes.len() == 1 { nodes.remove(0) } else { wrap(nodes) }
    }
}

impl Test {
    /// What a value asks of an ordinary field.
    pub fn value(pattern: Pattern) -> Self {
        match plain_text(&pattern.0) {
            Some(text) => Self::Equals(text),
            None if pattern.is_star() => Self::Exists,
            None => Self::Fits(pattern),
        }
    }

    /// What a value asks of the message.
    pub fn free_text(pattern: Pattern) -> Self {
        if let Some(text) = plain_text(&pattern.0) {
            let words = text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty());
            let words: Vec<_> = words.map(str::to_owned).collect();
            return if words.is_empty() { Self::Contains(text) } else { Self::HasWords(words) };
        }
        match &pattern.0[..] {
            [Piece::AnyRun] => Some(Self::Exists),
            [Piece::AnyRun, middle @ .., Piece::AnyRun] => plain_text(middle).map(Self::Contains),
            _ => None,
        }
        .unwrap_or(Self::FitsInAnyCase(pattern))
    }
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text that the pieces spell, unless one is a wildcard.
pub fn plain_text(pieces: &[Piece]) -> Option<String> {
    pieces.iter().map(|piece| if let Piece::Char(c) = piece { Some(c) } else { None }).collect()
}

impl Pattern {
    pub fn is_star(&self) -> bool {
        self.0 == [Piece::AnyRun]
    }
}

/// Writes the pattern as a field's value, so that a query would read it back the same.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("\"\"");
        }
        self.0.iter().try_for_each(|&piece| match piece {
            Piece::AnyRun => f.write_char('*'),
            Piece::AnyChar => f.write_char('?'),
            Piece::Char(c) if is_word_char(c) || "-./:@!=,+".contains(c) => f.write_char(c),
            Piece::Char(c) => write!(f, "\\{c}"),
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
