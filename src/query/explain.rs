//! Describes a parsed query in plain words, for `logweir query --explain`.

use std::ops::Bound;

use super::error::{printable, shortened};
use super::tree::{Expr, Range, Subject, Test, ValueKind};

pub fn explain(tree: &Expr) -> String {
    let mut lines = Vec::new();
    add_lines(tree, 0, &mut lines);
    lines.join("\n")
}

fn add_lines(expr: &Expr, depth: usize, lines: &mut Vec<String>) {
    let (line, children) = match expr {
        Expr::All(exprs) if exprs.is_empty() => ("every event".into(), &[][..]),
        Expr::All(exprs) => ("all of".into(), &exprs[..]),
        Expr::Any(exprs) => ("any of".into(), &exprs[..]),
        Expr::Not(expr) => ("not".into(), std::slice::from_ref(&**expr)),
        Expr::Term(subject, test) => {
            (format!("{} {}", describe_subject(subject), describe_test(test)), &[][..])
        }
    };
    lines.push("  ".repeat(depth) + &printable(&line));
    children.iter().for_each(|child| add_lines(child, depth + 1, lines));
}

fn describe_subject(subject: &Subject) -> String {
    match subject {
        Subject::Only(ValueKind::Anything | ValueKind::Scalar, subject) => describe_subject(subject),
        Subject::Only(ValueKind::String, subject) => format!("{}, if a string,", describe_subject(subject)),
        Subject::Only(ValueKind::Number, subject) => format!("{}, if a number,", describe_subject(subject)),
        Subject::Only(ValueKind::Array, subject) => format!("an entry of {}", describe_subject(subject)),
        Subject::Message => "the message".into(),
        Subject::Field(path) => format!("field {}", shortened(&path.to_string())),
    }
}

fn describe_test(test: &Test) -> String {
    match test {
        Test::Exists => "exists".into(),
        Test::Equals(text) => format!("equals {text:?}"),
        Test::Matches(pattern) => format!("fits the pattern {pattern}"),
        Test::Within(range) => comparison(range, range.numbers().is_some()),
        Test::Sorts(range) => comparison(range, false),
        Test::HasBounded(pattern) => format!("has {pattern} between word boundaries"),
        Test::HasWords(words) => match &words[..] {
            [word] => format!("has the word {word:?}, in any case"),
            words => format!("has the words {:?} in a row, in any case", words.join(" ")),
        },
        Test::Contains(text) => format!("contains {text:?}, in any case"),
        Test::MatchesInAnyCase(pattern) => format!("fits the pattern {pattern} in full, in any case"),
    }
}

fn comparison(range: &Range, is_numeric: bool) -> String {
    let show = |text: &String| if is_numeric { text.clone() } else { format!("{text:?}") };
    let end = |bound: &Bound<String>, sign: char| match bound {
        Bound::Included(text) => Some(format!("{sign}= {}", show(text))),
        Bound::Excluded(text) => Some(format!("{sign} {}", show(text))),
        Bound::Unbounded => None,
    };
    let ends: Vec<_> = [end(&range.low, '>'), end(&range.high, '<')].into_iter().flatten().collect();
    format!("is {} {}", if is_numeric { "a number" } else { "text that sorts" }, ends.join(" and "))
}
