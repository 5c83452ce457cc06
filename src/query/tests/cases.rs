//! The model-labelled examples in `fixtures/query-cases.jsonl`.

use super::{Query, matches, parse};

#[test]
fn every_fixture_case_holds() {
    let cases: Vec<_> = include_str!("../../../fixtures/query-cases.jsonl").lines().collect();
    assert!(cases.len() > 100);
    for text in cases {
        let case: serde_json::Value = serde_json::from_str(text).unwrap();
        let query = case["query"].as_str().unwrap();
        match case["line"].as_str() {
            Some(line) => assert_eq!(case["matches"], matches(&parse(query), line), "{text}"),
            None => assert_eq!(case["error"], Query::parse(query).is_err(), "{text}"),
        }
    }
}
