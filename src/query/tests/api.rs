//! Tests of `Query`'s methods other than matching, and of field paths.

use super::{Path, Query, matches, parse};
use crate::query::parse_path;

#[test]
fn explains_how_it_was_read() {
    let expected = r#"any of
  field @a.b equals "1"
  all of
    the message has the words "disk full" in a row, in any case
    not
      field host fits the pattern db-?
    field code is a number >= 200 and < 300
    field day is text that sorts > "2026-01"
  the message contains "oops", in any case"#;
    let query = parse("@a.b:1 OR disk-full -host:db-? code:[200 TO 300} day:>2026-01 OR *oops*");
    assert_eq!(query.explain(), expected);
    assert_eq!(parse("").explain(), "every event");
}

#[test]
fn knows_when_it_is_everything() {
    assert_eq!(Query::everything(), parse("*"));
    assert!(["", " \n", "*", "(*)"].iter().all(|text| parse(text).is_everything()));
    assert!(!["-*", "a:*", "message:*", "\"*\""].iter().any(|text| parse(text).is_everything()));
}

#[test]
fn lists_each_field_once() {
    let paths = parse("b:(1 OR 2) text -_exists_:a.c b:3").paths();
    assert_eq!(paths, ["b", "a.c"].map(|text| parse_path(text).unwrap()));
}

#[test]
fn fields_fit_knows_only_the_star() {
    let query = Query::fields_match(&[(Path::key("a.b"), "(x? y)*".into()), (Path::key("n"), "200".into())]);
    assert!(matches(&query, r#"{"a.b":"(x? y)z","n":200}"#));
    assert!(!matches(&query, r#"{"a.b":"(xx y)z","n":200}"#));
    assert!(!matches(&query, r#"{"a.b":"(x? y)z"}"#));
    assert_eq!(parse(query.source()), query);
}
