//! A tree in plain words.

use std::ops::Bound;

use super::error::{printable, shortened};
use super::tree::{Kind, Node, Range, Subject, Test};

pub fn explain(tree: &Node) -> String {
    let mut lines = Vec::new();
    add_lines(tree, 0, &mut lines);
    lines.join("\n")
}

fn add_lines(node: &Node, depth: usize, lines: &mut Vec<String>) {
    let (line, children) = match node {
        Node::All(nodes) if nodes.is_empty() => ("every event".into(), &[][..]),
        Node::All(nodes) => ("all of".into(), &nodes[..]),
        Node::Any(nodes) => ("any of".into(), &nodes[..]),
        Node::Not(node) => ("not".into(), std::slice::from_ref(&**node)),
        Node::Term(subject, test) => (format!("{} {}", name(subject), demand(test)), &[][..]),
    };
    lines.push("  ".repeat(depth) + &printable(&line));
    children.iter().for_each(|child| add_lines(child, depth + 1, lines));
}

fn name(subject: &Subject) -> String {
    match subject {
        Subject::Only(Kind::Anything | Kind::Scalar, subject) => name(subject),
        Subject::Only(Kind::String, subject) => format!("{}, if a string,", name(subject)),
        Subject::Only(Kind::Number, subject) => format!("{}, if a number,", name(subject)),
        Subject::Only(Kind::Array, subject) => format!("an entry of {}", name(subject)),
        Subject::Message => "the message".into(),
        Subject::Field(path) => format!("field {}", shortened(&path.to_string())),
    }
}

fn demand(test: &Test) -> String {
    match test {
        Test::Exists => "exists".into(),
        Test::Equals(text) => format!("equals {text:?}"),
        Test::Fits(pattern) => format!("fits the pattern {pattern}"),
        Test::Within(range) => comparison(range, range.numbers().is_some()),
        Test::Sorts(range) => comparison(range, false),
        Test::HasBounded(pattern) => format!("has {pattern} between word boundaries"),
        Test::HasWords(words) => match &words[..] {
            [word] => format!("has the word {word:?}, in any case"),
            words => format!("has the words {:?} in a row, in any case", words.join(" ")),
        },
        Test::Contains(text) => format!("contains {text:?}, in any case"),
        Test::FitsInAnyCase(pattern) => format!("fits the pattern {pattern} in full, in any case"),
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
