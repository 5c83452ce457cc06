//! Queries at the limits, on values that would take a careless matcher hours.

use super::{Query, matches, parse};
use crate::fixed_limits::{NESTING_LEVELS, QUERY_BYTES, QUERY_LEVELS};

#[track_caller]
fn assert_refused(text: &str, limit: &str) {
    let shown = Query::parse(text).unwrap_err().to_string();
    assert!(shown.contains(limit) && shown.len() < 1000, "{shown}");
}

#[test]
fn length_is_limited() {
    let word = "a".repeat(QUERY_BYTES);
    assert!(matches(&parse(&word), &word));
    assert_refused(&(word + "a"), "64 KiB");
    assert_refused(&"한".repeat(QUERY_BYTES), "64 KiB");
}

#[test]
fn depth_is_limited() {
    let nested = |levels| "x OR y NOT (".repeat(levels) + "a" + &")".repeat(levels);
    assert!(matches(&parse(&nested(QUERY_LEVELS)), "y a"));
    assert_refused(&nested(QUERY_LEVELS + 1), "64 levels");
    for opener in ["(", "NOT ", "-", "!", "-("] {
        assert_refused(&(opener.repeat(10_000) + "a"), "64 levels");
    }
    assert_refused(&("a.".repeat(NESTING_LEVELS) + "a:1"), "128 levels");
}

#[test]
fn thousands_of_terms_work() {
    let terms = |count, term: fn(u32) -> String, joint| (0..count).map(term).collect::<Vec<_>>().join(joint);
    let values = parse(&format!("a:({})", terms(8000, |n| n.to_string(), " OR ")));
    assert!(matches(&values, r#"{"a":7999.0}"#) && !matches(&values, r#"{"a":8000}"#));
    assert!(matches(&values, r#"{"a":"7999"}"#) && !matches(&values, r#"{"a":"8000"}"#));
    let words = parse(&terms(7000, |n| format!("w{n}"), " OR "));
    assert!(matches(&words, "a W6999") && !matches(&words, "w7000"));
    let absent = parse(&terms(5000, |n| format!("-f{n}:1"), " "));
    assert!(matches(&absent, "{}") && !matches(&absent, r#"{"f4999":1}"#));
    assert!(matches(&parse(&["a"; 10_000].join(" OR ")), "a"));
}

#[test]
fn near_misses_are_not_tried_again_and_again() {
    let (run, words) = ("a".repeat(1 << 20), "a ".repeat(1 << 19));
    let (long, phrase) = (&run[..20_000], &words[..20_000]);
    for (query, line) in [
        ("*a".repeat(20_000) + "*b*", &run),
        (format!("*{long}b*"), &run),
        (format!("*{}b*", "a?".repeat(100)), &run),
        (format!("*{long}b* OR *{long}c*"), &run),
        (format!("{long} OR {long}b"), &run),
        (format!("\"{phrase} b\" OR \"{phrase} c\""), &words),
    ] {
        assert!(!matches(&parse(&query), line));
    }
}

#[test]
fn a_huge_number_is_compared() {
    let line = format!(r#"{{"a":1.{}1}}"#, "0".repeat(1 << 20));
    assert!(matches(&parse("a:{1 TO 1.0001} -a:1"), line));
}
