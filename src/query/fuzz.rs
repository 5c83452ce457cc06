//! The fuzz target for queries: properties that must hold for any input.

use super::tree::Expr;
use super::{Matcher, Query, QueryError, Syntax, parse_path};
use crate::event::{BatchBuilder, FieldSet, Format, Path, Reader};

/// The input's last line is an event, and what comes before it is the query.
pub fn query(input: &[u8]) {
    let (text, line) = input.split_at(memchr::memrchr(b'\n', input).unwrap_or(input.len()));
    let (text, line) = (String::from_utf8_lossy(text), line.get(1..).unwrap_or_default());
    for syntax in [Syntax::Current, Syntax::Legacy] {
        match Query::parse_as(syntax, &text) {
            Ok(query) => {
                query.slip_warnings().iter().for_each(|warning| assert_printable(warning));
                assert_printable(&query.explain());
                query.paths().into_iter().for_each(assert_round_trip);
                assert_eq!(matches(&query, line), naive_match(&query.tree, line), "in the {syntax:?} syntax");
            }
            Err(error) => assert_has_help(&error),
        }
    }
    parse_path(&text).map_or_else(|error| assert_has_help(&error), assert_round_trip);
}

fn assert_has_help(error: &QueryError) {
    let shown = error.to_string();
    assert!(shown.contains("help: "), "{shown}");
    assert_printable(&shown);
}

fn assert_printable(text: &str) {
    assert!(text.chars().all(|c| c == '\n' || !c.is_control()), "{text:?}");
}

fn assert_round_trip(path: Path) {
    assert_eq!(parse_path(&path.to_string()), Ok(path));
}

/// The reference for the matcher, which merges and reorders terms.
fn naive_match(expr: &Expr, line: &[u8]) -> bool {
    match expr {
        Expr::All(exprs) => exprs.iter().all(|expr| naive_match(expr, line)),
        Expr::Any(exprs) => exprs.iter().any(|expr| naive_match(expr, line)),
        Expr::Not(expr) => !naive_match(expr, line),
        Expr::Term(subject, test) => {
            let tree = Expr::Term(subject.clone(), test.clone()).into();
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
