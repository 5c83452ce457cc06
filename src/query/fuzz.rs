//! What must hold of queries, whatever the input.

use super::tree::Node;
use super::{Matcher, Query, QueryError, Syntax, parse_path};
use crate::event::{BatchBuilder, FieldSet, Format, Path, Reader};

/// The input's last line is an event, and what comes before it is the query.
pub fn query(input: &[u8]) {
    let (text, line) = input.split_at(memchr::memrchr(b'\n', input).unwrap_or(input.len()));
    let (text, line) = (String::from_utf8_lossy(text), line.get(1..).unwrap_or_default());
    for syntax in [Syntax::Current, Syntax::Legacy] {
        match Query::parse_as(syntax, &text) {
            Ok(query) => {
                query.warnings().iter().for_each(is_helpful);
                is_printable(&query.explain());
                query.paths().into_iter().for_each(reads_back);
                assert_eq!(matches(&query, line), holds(&query.tree, line), "in the {syntax:?} syntax");
            }
            Err(error) => is_helpful(&error),
        }
    }
    parse_path(&text).map_or_else(|error| is_helpful(&error), reads_back);
}

fn is_helpful(error: &QueryError) {
    let shown = error.to_string();
    assert!(shown.contains("help: "), "{shown}");
    is_printable(&shown);
}

fn is_printable(text: &str) {
    assert!(text.chars().all(|c| c == '\n' || !c.is_control()), "{text:?}");
}

fn reads_back(path: Path) {
    assert_eq!(parse_path(&path.to_string()), Ok(path));
}

/// Tests one term at a time, where the matcher merges and reorders them.
fn holds(node: &Node, line: &[u8]) -> bool {
    match node {
        Node::All(nodes) => nodes.iter().all(|node| holds(node, line)),
        Node::Any(nodes) => nodes.iter().any(|node| holds(node, line)),
        Node::Not(node) => !holds(node, line),
        Node::Term(subject, test) => {
            let tree = Node::Term(subject.clone(), test.clone()).into();
            matches(&Query { tree, ..Query::everything() }, line)
        }
    }
}

/// Runs the query on a line, through the real reader.
pub(super) fn matches(query: &Query, line: impl AsRef<[u8]>) -> bool {
    let mut fields = FieldSet::new(&["message", "msg", "log", "MESSAGE"].map(Path::key));
    let matcher = Matcher::compile(query, &mut fields);
    let mut batch = BatchBuilder::default();
    batch.push(line.as_ref());
    let mut verdict = None;
    Reader::default()
        .read(&fields, &batch.finish(Format::Json), |_, event| verdict = Some(matcher.matches(event)));
    verdict.expect("the line is an event")
}
