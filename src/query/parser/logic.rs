//! The grammar of AND, OR, NOT and brackets.
//!
//! ```text
//! any     = all { OR all }
//! all     = operand { [AND] operand }
//! operand = NOT operand | [qualifier ":"] ( "(" any ")" | term )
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

use super::failure::{PResult, between, fail, first_char, required};
use super::legacy;
use super::slips::{Slip, Word};
use super::term::{Qualifier, qualifier, term};
use super::token::{and, keyword, or, spaces, term_end};
use crate::fixed_limits::QUERY_LEVELS;
use crate::query::Syntax;
use crate::query::error::Problem;
use crate::query::tree::Expr;

/// Parses all of `source`, and notes what is probably a slip.
pub fn query<'a>(syntax: Syntax, source: &'a str, warnings: &RefCell<Vec<Slip<'a>>>) -> PResult<'a, Expr> {
    let context = ParseContext { syntax, source, warnings, qualifier: None, brackets: 0, negations: 0 };
    let (rest, tree) = terminated(opt(|input| context.any(input)), spaces).parse(source)?;
    required(eof(rest), first_char(rest), Problem::UnopenedBracket)?;
    Ok((rest, tree.unwrap_or(Expr::EVERYTHING)))
}

/// The state that nested parts inherit: the syntax, the enclosing qualifier and the depth.
#[derive(Clone, Copy)]
struct ParseContext<'a, 'outer> {
    syntax: Syntax,
    source: &'a str,
    warnings: &'outer RefCell<Vec<Slip<'a>>>,
    qualifier: Option<&'outer Qualifier>,
    brackets: usize,
    negations: usize,
}

impl<'a> ParseContext<'a, '_> {
    fn any(self, input: &'a str) -> PResult<'a, Expr> {
        let more = |input| {
            let (rest, operator) = preceded(spaces, or).parse(input)?;
            required(self.all(Self::operand, rest), operator, Problem::NothingAfter)
        };
        if let (_, Some(operator)) = preceded(spaces, opt(alt((and, or)))).parse(input)? {
            return fail(operator, Problem::NothingBefore);
        }
        let (rest, first) = self.all(Self::phrase_or_operand, input)?;
        let (rest, mut exprs) = many0(more).parse(rest)?;
        exprs.insert(0, first);
        Ok((rest, Expr::any(exprs)))
    }

    fn all(self, first: fn(Self, &'a str) -> PResult<'a, Expr>, input: &'a str) -> PResult<'a, Expr> {
        let more = |input| match preceded(spaces, opt(and)).parse(input)? {
            (rest, Some(operator)) => required(self.operand(rest), operator, Problem::NothingAfter),
            (rest, None) => self.phrase_or_operand(rest),
        };
        let (rest, first) = first(self, input)?;
        let (rest, mut exprs) = many0(more).parse(rest)?;
        exprs.insert(0, first);
        Ok((rest, Expr::all(exprs)))
    }

    fn phrase_or_operand(self, input: &'a str) -> PResult<'a, Expr> {
        let phrase = opt(|input| legacy::phrase(self.qualifier, input));
        let (rest, Some(Some((expr, words)))) = cond(self.is_legacy(), phrase).parse(input)? else {
            return self.operand(input);
        };
        words.into_iter().for_each(|word| self.note_slip(word));
        Ok((rest, expr))
    }

    /// Fails recoverably where no operand begins: at AND, OR, `)` or the end.
    fn operand(self, input: &'a str) -> PResult<'a, Expr> {
        let (input, _) = terminated(spaces, not(alt((term_end, and, or)))).parse(input)?;
        if let (rest, Some(operator)) = opt(|input| self.modifier(input)).parse(input)? {
            return self.modified(operator, rest);
        }
        if self.is_legacy()
            && let everything @ Ok(_) = legacy::everything(input)
        {
            return everything;
        }
        if (self.qualifier.is_none() || self.is_legacy())
            && let (rest, Some((written, qualifier))) = opt(consumed(qualifier)).parse(input)?
        {
            return required(
                ParseContext { qualifier: Some(&qualifier), ..self }.group_or_term(rest),
                written,
                Problem::NoValue,
            );
        }
        self.group_or_term(input)
    }

    /// Parses `NOT`, `!` or `-`. The older syntax also has `+`, which changes nothing.
    fn modifier(self, input: &'a str) -> PResult<'a, &'a str> {
        let makes_a_sign = satisfy(|c| self.qualifier.is_some() && !self.is_legacy() && c.is_ascii_digit());
        let plus = verify(tag("+"), |_: &str| self.is_legacy());
        alt((|input| keyword("NOT", input), tag("!"), terminated(tag("-"), not(makes_a_sign)), plus))
            .parse(input)
    }

    fn modified(self, operator: &'a str, input: &'a str) -> PResult<'a, Expr> {
        if self.negations == QUERY_LEVELS {
            return fail(operator, Problem::TooDeep);
        } else if operator == "-" && term_end(input).is_ok() {
            return fail(operator, Problem::LoneMinus);
        }
        let inner = Self { negations: self.negations + 1, ..self };
        let (rest, expr) = required(inner.operand(input), operator, Problem::NothingAfter)?;
        Ok((rest, if operator == "+" { expr } else { expr.negated() }))
    }

    fn group_or_term(self, input: &'a str) -> PResult<'a, Expr> {
        let (inside, Some(open)) = opt(tag("(")).parse(input)? else {
            return self.term(input);
        };
        if self.brackets == QUERY_LEVELS {
            return fail(open, Problem::TooDeep);
        }
        let inner = Self { brackets: self.brackets + 1, ..self };
        let (rest, expr) = opt(|input| inner.any(input)).parse(inside)?;
        let (rest, _) = required((spaces, tag(")")).parse(rest), open, Problem::UnclosedBracket)?;
        match expr {
            Some(expr) => Ok((rest, expr)),
            None => fail(between(input, rest), Problem::EmptyBrackets),
        }
    }

    fn term(self, input: &'a str) -> PResult<'a, Expr> {
        let (rest, expr) =
            if self.is_legacy() { legacy::term(self.qualifier, input) } else { term(self.qualifier, input) }?;
        required(peek(alt((term_end, and, or))).parse(rest), first_char(rest), Problem::NoSpace)?;
        self.note_slip(between(input, rest));
        Ok((rest, expr))
    }

    fn is_legacy(self) -> bool {
        self.syntax == Syntax::Legacy
    }

    fn note_slip(self, text: &'a str) {
        let before = between(self.source, text);
        let after = &self.source[before.len() + text.len()..];
        let word = Word { before, text, after, is_value: self.qualifier.is_some() };
        self.warnings.borrow_mut().extend(word.slip());
    }
}
