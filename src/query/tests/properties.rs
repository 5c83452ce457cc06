//! Checks generated queries and events against simple reference models.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use regex::Regex;

use super::{Path, Query, matches, parse};
use crate::query::number::Number;
use crate::query::parse_path;

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    " ", " ", "a", "a:", "message:", "_exists_:", ":", ".", "@", "(", ")", "[", "]", "{", "}", " TO ", "\"", "\\",
    "*", "?", "-", "!", " AND ", " OR ", "NOT", "||", " or ", ">", "<=", "1", "e9", "é", "”", "\n", "\0", "\u{301}",
];
const LETTERS: &[&str] = &["a", "a", "A", "k", "\u{212a}", "é", "É", "_", " ", " ", "-", "—", "😀", "\n"];

fn text_of(parts: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(parts), 0..=most).prop_map(|parts| parts.concat())
}

fn event(key: &str, text: &str) -> String {
    serde_json::json!({ key: text }).to_string()
}

fn wildcard_model(flags: &str, pattern: &str, text: &str) -> bool {
    Regex::new(&format!("(?{flags})^{}$", pattern.replace('?', ".").replace('*', ".*")))
        .unwrap()
        .is_match(text)
}

fn free_text_model(term: &str, message: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    match words(term) {
        wanted if wanted.is_empty() => message.contains(term),
        wanted => words(message).windows(wanted.len()).any(|window| window == wanted),
    }
}

/// A query on the fields `a`, `b` and `c`, and its truth table as eight bits.
fn formula() -> impl Strategy<Value = (String, u8)> {
    let term = select(&[("a:1", 0xAA_u8), ("b:1", 0xCC), ("c:>0", 0xF0), ("a:0", 0x55), ("*", 0xFF)][..]);
    term.prop_map(|(text, table)| (text.to_owned(), table)).prop_recursive(4, 16, 3, |inner| {
        (0..4, inner.clone(), inner.clone(), inner).prop_map(|(form, (x, p), (y, q), (z, r))| match form {
            0 => (format!("-{x}"), !p),
            1 => (format!("({x} {y} AND {z})"), p & q & r),
            2 => (format!("({x} OR {y} {z})"), p | q & r),
            _ => (format!("(NOT {x} {y} OR {z})"), !p & q | r),
        })
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(1000))]

    #[test]
    fn any_text_is_run_or_refused(text in prop_oneof![text_of(FRAGMENTS, 12), ".{0,20}"]) {
        match Query::parse(&text) {
            Ok(query) => {
                let line = r#"{"a":[1,"a"],"message":"a é"}"#;
                prop_assert!(!query.explain().is_empty());
                prop_assert_eq!(matches(&query, line), matches(&parse(&format!("* AND (* {text} )")), line));
            }
            Err(error) => prop_assert!(error.to_string().contains("help: ")),
        }
    }

    #[test]
    fn paths_read_back(keys in vec(text_of(FRAGMENTS, 3), 1..4), at_sign: bool) {
        let path = Path { keys, at_sign };
        prop_assert_eq!(parse_path(&path.to_string()), Ok(path));
    }

    #[test]
    fn logic_follows_its_truth_table((text, table) in formula()) {
        let query = parse(&text);
        for row in 0..8 {
            let line = format!(r#"{{"a":{},"b":{},"c":{}}}"#, row & 1, row >> 1 & 1, row >> 2);
            prop_assert_eq!(matches(&query, line), table >> row & 1 == 1);
        }
    }

    #[test]
    fn free_text_agrees_with_the_model(terms in vec(text_of(LETTERS, 4), 1..4), message in text_of(LETTERS, 40)) {
        let quoted: Vec<_> = terms.iter().map(|term| format!("\"{term}\"")).collect();
        let expected = terms.iter().any(|term| free_text_model(term, &message));
        prop_assert_eq!(matches(&parse(&quoted.join(" OR ")), event("msg", &message)), expected);
    }

    #[test]
    fn wildcards_agree_with_a_regex(
        pattern in text_of(&["*", "*", "*", "?", "?", "k", "é", "😀"], 7),
        text in text_of(&["k", "k", "\u{212a}", "é", "É", "😀", "\n"], 8),
    ) {
        prop_assume!(pattern.contains(['*', '?']));
        let (field, free) = (parse(&format!("a:{pattern}")), parse(&pattern));
        prop_assert_eq!(matches(&field, event("a", &text)), wildcard_model("s", &pattern, &text));
        prop_assert_eq!(matches(&free, event("msg", &text)), wildcard_model("si", &pattern, &text));
    }

    #[test]
    fn a_long_wildcard_counts_every_character(width in 1..200_usize, gap in 0..3_usize) {
        let query = parse(&format!("a:*x{}y*", "?".repeat(width)));
        let text = format!("-x{}y-", "é".repeat(width + gap - 1));
        prop_assert_eq!(matches(&query, event("a", &text)), gap == 1);
    }

    #[test]
    fn numbers_order_as_floats_do_where_those_are_exact(
        texts in vec(r"-?(0|[12][01]{0,2})(\.[01]{1,3})?([eE][+-]?0?[0-3])?", 2),
    ) {
        let exact = |index: usize| Number::read(texts[index].as_bytes()).unwrap();
        let float = |index: usize| texts[index].parse::<f64>().unwrap();
        prop_assert_eq!(exact(0).partial_cmp(&exact(1)), float(0).partial_cmp(&float(1)));
    }
}
