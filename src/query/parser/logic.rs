//! How terms combine.
//!
//! ```text
//! any     = all { OR all }
//! all     = operand { [AND] operand }
//! operand = NOT operand | [scope ":"] ( "(" any ")" | term )
//! ```
//!
//! In the older syntax, an operand with no operator before it may be a phrase without quotes.

use std::cell::RefCell;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::satisfy;
use nom::combinator::{cond, consumed, eof, not, opt, peek, verify};
use nom::multi::many0;
use nom::sequence::{preceded, terminated};

use super::fault::{Parsed, between, first_char, refuse, required};
use super::legacy;
use super::term::{Scope, scope, term};
use super::token::{and, keyword, or, spaces, term_end};
use crate::fixed_limits::QUERY_LEVELS;
use crate::query::Syntax;
use crate::query::error::Problem;
use crate::query::tree::Node;

/// Parses all of `source`, and notes each `and`, `or` and `not` that stands between two terms.
pub fn query<'a>(syntax: Syntax, source: &'a str, lookalikes: &RefCell<Vec<&'a str>>) -> Parsed<'a, Node> {
    let context = Context { syntax, source, lookalikes, scope: None, brackets: 0, negations: 0 };
    let (rest, tree) = terminated(opt(|input| context.any(input)), spaces).parse(source)?;
    required(eof(rest), first_char(rest), Problem::UnopenedBracket)?;
    Ok((rest, tree.unwrap_or(Node::EVERYTHING)))
}

/// What surrounds the part that is being read.
#[derive(Clone, Copy)]
struct Context<'a, 'outer> {
    syntax: Syntax,
    source: &'a str,
    lookalikes: &'outer RefCell<Vec<&'a str>>,
    scope: Option<&'outer Scope>,
    brackets: usize,
    negations: usize,
}

impl<'a> Context<'a, '_> {
    fn any(self, input: &'a str) -> Parsed<'a, Node> {
        let more = |input| {
            let (rest, operator) = preceded(spaces, or).parse(input)?;
            required(self.all(Self::operand, rest), operator, Problem::NothingAfter)
        };
        if let (_, Some(operator)) = preceded(spaces, opt(alt((and, or)))).parse(input)? {
            return refuse(operator, Problem::NothingBefore);
        }
        let (rest, first) = self.all(Self::phrase_or_operand, input)?;
        let (rest, mut nodes) = many0(more).parse(rest)?;
        nodes.insert(0, first);
        Ok((rest, Node::any(nodes)))
    }

    fn all(self, first: fn(Self, &'a str) -> Parsed<'a, Node>, input: &'a str) -> Parsed<'a, Node> {
        let more = |input| match preceded(spaces, opt(and)).parse(input)? {
            (rest, Some(operator)) => required(self.operand(rest), operator, Problem::NothingAfter),
            (rest, None) => self.phrase_or_operand(rest),
        };
        let (rest, first) = first(self, input)?;
        let (rest, mut nodes) = many0(more).parse(rest)?;
        nodes.insert(0, first);
        Ok((rest, Node::all(nodes)))
    }

    fn phrase_or_operand(self, input: &'a str) -> Parsed<'a, Node> {
        let phrase = opt(|input| legacy::phrase(self.scope, input));
        let (rest, Some(Some((node, words)))) = cond(self.is_legacy(), phrase).parse(input)? else {
            return self.operand(input);
        };
        for word in words {
            self.note_lookalike(word, &input[between(input, word).len() + word.len()..]);
        }
        Ok((rest, node))
    }

    /// Fails softly where none begins: at AND, OR, `)` or the end.
    fn operand(self, input: &'a str) -> Parsed<'a, Node> {
        let (input, _) = terminated(spaces, not(alt((term_end, and, or)))).parse(input)?;
        if let (rest, Some(operator)) = opt(|input| self.modifier(input)).parse(input)? {
            return self.modified(operator, rest);
        }
        if self.is_legacy()
            && let everything @ Ok(_) = legacy::everything(input)
        {
            return everything;
        }
        if (self.scope.is_none() || self.is_legacy())
            && let (rest, Some((written, scope))) = opt(consumed(scope)).parse(input)?
        {
            return required(
                Context { scope: Some(&scope), ..self }.group_or_term(rest),
                written,
                Problem::NoValue,
            );
        }
        let (rest, node) = self.group_or_term(input)?;
        self.note_lookalike(between(input, rest), rest);
        Ok((rest, node))
    }

    /// The older syntax also has `+`, which changes nothing.
    fn modifier(self, input: &'a str) -> Parsed<'a, &'a str> {
        let makes_a_sign = satisfy(|c| self.scope.is_some() && !self.is_legacy() && c.is_ascii_digit());
        let plus = verify(tag("+"), |_: &str| self.is_legacy());
        alt((|input| keyword("NOT", input), tag("!"), terminated(tag("-"), not(makes_a_sign)), plus))
            .parse(input)
    }

    fn modified(self, operator: &'a str, input: &'a str) -> Parsed<'a, Node> {
        if self.negations == QUERY_LEVELS {
            return refuse(operator, Problem::TooDeep);
        } else if operator == "-" && term_end(input).is_ok() {
            return refuse(operator, Problem::LoneMinus);
        }
        let inner = Self { negations: self.negations + 1, ..self };
        let (rest, node) = required(inner.operand(input), operator, Problem::NothingAfter)?;
        Ok((rest, if operator == "+" { node } else { node.negated() }))
    }

    fn group_or_term(self, input: &'a str) -> Parsed<'a, Node> {
        let (inside, Some(open)) = opt(tag("(")).parse(input)? else {
            return self.term(input);
        };
        if self.brackets == QUERY_LEVELS {
            return refuse(open, Problem::TooDeep);
        }
        let inner = Self { brackets: self.brackets + 1, ..self };
        let (rest, node) = opt(|input| inner.any(input)).parse(inside)?;
        let (rest, _) = required((spaces, tag(")")).parse(rest), open, Problem::UnclosedBracket)?;
        match node {
            Some(node) => Ok((rest, node)),
            None => refuse(between(input, rest), Problem::EmptyBrackets),
        }
    }

    fn term(self, input: &'a str) -> Parsed<'a, Node> {
        let (rest, node) =
            if self.is_legacy() { legacy::term(self.scope, input) } else { term(self.scope, input) }?;
        required(peek(alt((term_end, and, or))).parse(rest), first_char(rest), Problem::NoSpace)?;
        Ok((rest, node))
    }

    fn is_legacy(self) -> bool {
        self.syntax == Syntax::Legacy
    }

    fn note_lookalike(self, word: &'a str, rest: &'a str) {
        if !["and", "or", "not"].iter().any(|operator| word.eq_ignore_ascii_case(operator)) {
            return;
        }
        let before = between(self.source, word).trim_end();
        let follows_a_term = !before.is_empty() && !before.ends_with(['(', '-', '!']);
        if follows_a_term && alt((term_end, and, or)).parse(rest.trim_start()).is_err() {
            self.lookalikes.borrow_mut().push(word);
        }
    }
}
