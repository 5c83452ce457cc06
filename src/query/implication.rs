//! Proves from their trees that all events which match one query match another. It may miss a proof, but it
//! never finds a false one.

use std::ops::{Bound, RangeBounds};

use super::number::Number;
use super::tree::{Expr, Range, Subject, Symbol, Test, ValueKind};

/// Fields that logs do not give a list of values.
const SINGLE_VALUED: [&str; 6] = ["service", "status", "level", "env", "host", "source"];

/// Counts its steps, since two large trees can be compared in very many ways.
pub struct Prover {
    pub steps_left: usize,
    /// Whether `service:a` is taken to rule out `service:b`, although `{"service":["a","b"]}` matches both.
    pub assumes_single_values: bool,
}

/// An expression or its negation.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub expr: &'a Expr,
    pub is_true: bool,
}

impl<'a> Claim<'a> {
    pub fn new(expr: &'a Expr, is_true: bool) -> Self {
        match expr {
            Expr::Not(inner) => Self::new(inner, !is_true),
            _ => Self { expr, is_true },
        }
    }

    /// Its parts, if it says that they all hold.
    pub fn all_of(self) -> Option<impl Iterator<Item = Self>> {
        self.parts(matches!((self.expr, self.is_true), (Expr::All(_), true) | (Expr::Any(_), false)))
    }

    /// Its parts, if it says that one of them holds.
    pub fn any_of(self) -> Option<impl Iterator<Item = Self>> {
        self.parts(matches!((self.expr, self.is_true), (Expr::Any(_), true) | (Expr::All(_), false)))
    }

    fn parts(self, is_wanted: bool) -> Option<impl Iterator<Item = Self>> {
        let (Expr::All(exprs) | Expr::Any(exprs)) = self.expr else { return None };
        is_wanted.then(|| exprs.iter().map(move |expr| Self::new(expr, self.is_true)))
    }
}

impl Prover {
    pub fn implies(&mut self, given: Claim, goal: Claim) -> bool {
        if !self.spend(1) {
            false
        } else if let Some(mut goals) = goal.all_of() {
            goals.all(|goal| self.implies(given, goal))
        } else if let Some(mut cases) = given.any_of() {
            cases.all(|case| self.implies(case, goal))
        } else if let (Expr::Term(subject, test), Expr::Term(other, other_test)) = (given.expr, goal.expr) {
            match (given.is_true, goal.is_true) {
                (true, true) => is_part_of(subject, test, other) && self.is_narrower(test, other_test),
                (false, false) => {
                    is_part_of(other, other_test, subject) && self.is_narrower(other_test, test)
                }
                (true, false) => subject == other && self.are_exclusive(subject, test, other_test),
                (false, true) => false,
            }
        } else {
            let pairs = (given.all_of().into_iter().flatten().map(|part| (part, goal)))
                .chain(goal.any_of().into_iter().flatten().map(|part| (given, part)));
            pairs.take(self.steps_left).any(|(given, goal)| self.implies(given, goal))
        }
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.steps_left > 0
    }

    fn is_narrower(&mut self, narrow: &Test, wide: &Test) -> bool {
        match (narrow, wide) {
            _ if narrow == wide => true,
            (_, Test::Exists) => true,
            // `200` also equals `2e2`, which `20*` does not fit.
            (Test::Equals(text), Test::Matches(wide)) if number(text).is_none() => {
                self.fits(&symbols(text), &wide.0) == Some(true)
            }
            (Test::Matches(narrow), Test::Matches(wide))
            | (Test::MatchesInAnyCase(narrow), Test::MatchesInAnyCase(wide)) => {
                self.fits(&narrow.0, &wide.0) == Some(true)
            }
            (Test::Equals(text), Test::Within(range)) => {
                number(text).zip(range.numbers()).is_some_and(|(number, ends)| ends.contains(&number))
            }
            (Test::Within(narrow), Test::Within(wide)) => is_inside(narrow, wide),
            (Test::HasWords(many), Test::HasWords(few)) => {
                self.spend(many.len() * few.len()) && many.windows(few.len()).any(|words| words == few)
            }
            (Test::Contains(long), Test::Contains(short)) => long.contains(short),
            _ => false,
        }
    }

    fn are_exclusive(&mut self, subject: &Subject, one: &Test, other: &Test) -> bool {
        let is_single = matches!(subject.base(), Subject::Field(path)
            if matches!(&path.keys[..], [key] if SINGLE_VALUED.contains(&key.as_str())));
        (self.assumes_single_values && is_single)
            && match (one, other) {
                (Test::Equals(a), Test::Equals(b)) => a != b && number(a).and(number(b)).is_none(),
                (Test::Equals(text), Test::Matches(pattern))
                | (Test::Matches(pattern), Test::Equals(text)) => {
                    number(text).is_none() && self.fits(&symbols(text), &pattern.0) == Some(false)
                }
                _ => false,
            }
    }

    /// Matches one pattern against another, whose own wildcards only a wildcard can take. `None` is no verdict.
    fn fits(&mut self, text: &[Symbol], pattern: &[Symbol]) -> Option<bool> {
        // Only a pattern with a `?` reads broken UTF-8 as this character.
        if pattern.contains(&Symbol::Char(char::REPLACEMENT_CHARACTER)) {
            return None;
        }
        let (mut in_text, mut in_pattern, mut last_star) = (0, 0, None);
        while let Some(&symbol) = text.get(in_text) {
            self.spend(1).then_some(())?;
            match (pattern.get(in_pattern), last_star) {
                (Some(Symbol::AnyRun), _) => {
                    in_pattern += 1;
                    last_star = Some((in_text, in_pattern));
                }
                (Some(&it), _) if it == symbol || it == Symbol::AnyChar && symbol != Symbol::AnyRun => {
                    (in_text, in_pattern) = (in_text + 1, in_pattern + 1);
                }
                (_, Some((star_end, after_star))) => {
                    (in_text, in_pattern) = (star_end + 1, after_star);
                    last_star = Some((in_text, in_pattern));
                }
                (_, None) => return Some(false),
            }
        }
        Some(pattern[in_pattern..].iter().all(|&symbol| symbol == Symbol::AnyRun))
    }
}

/// Whether each value of `narrow` that passes `test` is also a value of `wide`.
fn is_part_of(narrow: &Subject, test: &Test, wide: &Subject) -> bool {
    let (Subject::Only(kind, field), Subject::Only(wide_kind, wide_field)) = (narrow, wide) else {
        return narrow == wide;
    };
    let is_string =
        matches!(test, Test::Equals(text) if number(text).is_none() && text.parse::<bool>().is_err());
    field == wide_field
        && match (kind, wide_kind) {
            (_, ValueKind::Anything) => true,
            (ValueKind::Scalar, ValueKind::String) => is_string,
            _ => kind == wide_kind,
        }
}

fn is_inside(narrow: &Range, wide: &Range) -> bool {
    let Some((narrow, wide)) = narrow.numbers().zip(wide.numbers()) else { return false };
    let holds = |narrow: &Bound<Number>, wide: &Bound<Number>, inward| match (narrow, wide) {
        (_, Bound::Unbounded) => true,
        (Bound::Unbounded, _) => false,
        (Bound::Included(narrow), Bound::Excluded(wide)) => narrow.cmp(wide) == inward,
        (
            Bound::Included(narrow) | Bound::Excluded(narrow),
            Bound::Included(wide) | Bound::Excluded(wide),
        ) => narrow == wide || narrow.cmp(wide) == inward,
    };
    holds(&narrow.0, &wide.0, std::cmp::Ordering::Greater)
        && holds(&narrow.1, &wide.1, std::cmp::Ordering::Less)
}

fn number(text: &str) -> Option<Number<'static>> {
    Number::read(text.as_bytes()).map(Number::into_owned)
}

fn symbols(text: &str) -> Vec<Symbol> {
    text.chars().map(Symbol::Char).collect()
}
