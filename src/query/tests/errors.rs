//! Errors: the place that each marks, and the fix that it offers.

use super::{Query, parse};
use crate::query::{QueryError, parse_path};

/// The query with the place between `«` and `»`.
fn marked(error: &QueryError) -> String {
    let mut text = error.source.to_string();
    text.insert(error.span.end, '»');
    text.insert(error.span.start, '«');
    text
}

#[track_caller]
fn check<T: std::fmt::Debug>(parse: fn(&str) -> Result<T, QueryError>, expected: &str, says: &str) {
    let error = parse(&expected.replace(['«', '»'], "")).expect_err(expected);
    assert_eq!(marked(&error), expected);
    assert!(error.to_string().contains(says), "{error}");
}

#[test]
fn each_error_has_its_place_and_fix() {
    for (expected, says) in [
        ("a:«\"b c»", "add a `\"`"),
        ("«\"b\\\"»", "add a `\"`"),
        ("a:«“»b”", "straight quotes"),
        ("«‘»b’", "straight quotes"),
        ("a:\"b«”»", "straight quotes"),
        ("«(»a OR (b)", "add a `)`"),
        ("a:«(»", "add a `)`"),
        ("f(x«)»", "write `\\)`"),
        ("«)»", "closes nothing"),
        ("a «( )»", "put a term in them"),
        ("a:«()»", "put a term in them"),
        ("a:«[]»", "put a term in them"),
        ("«&&» a", "no term before"),
        ("a:(«OR» b)", "remove `OR`"),
        ("a «AND» OR b", "no term after"),
        ("(a «||»)", "remove `||`"),
        ("a «NOT»", "remove `NOT`"),
        ("!«!»", "write `\"!\"`"),
        ("a «-» b", "`-status:debug`"),
        ("a:b«\\»", "`\\\\`"),
        ("a:\"b c\"«*»", "drop the quotes"),
        ("«a:» b", "`a:*`"),
        ("(«a.b:»)", "right after the colon"),
        ("«:»a", "field name is missing"),
        ("_exists_:«»", "`_exists_:user`"),
        ("«a..b»:1", "each side of every dot"),
        ("«a.b?»:1", "name the field in full"),
        ("_missing_:«a*»", "wildcard"),
        ("_exists_:a«:»b", "cannot be part"),
        ("a:«>=» 5", "right after it"),
        ("a:>«5*»", "in full"),
        ("a:[1 «TO»]", "no value"),
        ("a:«[»", "no value"),
        ("a:[1 «to» 5]", "upper-case `TO`"),
        ("a:«[1 TO 5» b", "end it with `]`"),
    ] {
        check(Query::parse, expected, says);
    }
}

#[test]
fn a_path_is_refused_with_its_place() {
    check(parse_path, "«»", "missing");
    check(parse_path, "a« »b", "quote a key");
    check(parse_path, "«.a»", "empty part");
    check(parse_path, "«a.*»", "wildcard");
}

#[test]
fn the_place_is_underlined() {
    let expected = "\
this bracket is never closed
  |
1 | city:서울 AND (a OR b
  |               ^
  |
  = help: add a `)` where the group ends";
    assert_eq!(Query::parse("city:서울 AND (a OR b").unwrap_err().to_string(), expected);
}

#[test]
fn a_long_query_shows_only_what_is_near() {
    let text = format!("{0} here: {0}", "word ".repeat(5000));
    let shown = Query::parse(&text).unwrap_err().to_string();
    assert!(shown.len() < 500 && shown.contains(" here: ") && shown.contains(" ^^^^^\n"), "{shown}");
}

#[test]
fn control_characters_stay_text() {
    let shown = Query::parse("\u{1b}[2J\u{9b}\r\n\u{7}:").unwrap_err().to_string();
    assert!(shown.contains(r"\u{1b}[2J\u{9b}  \u{7}:"), "{shown}");
    assert!(!(shown + &parse("\u{1b}:\u{1b}*").explain()).contains(|c: char| c.is_control() && c != '\n'));
}
