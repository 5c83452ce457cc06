//! Tests of the older query syntax.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{Query, matches};
use crate::query::Syntax;

fn parse(text: &str) -> Query {
    Query::parse_as(Syntax::Legacy, text).unwrap_or_else(|error| panic!("{error}"))
}

/// Each query with an event that it selects and one that it does not.
#[track_caller]
fn check(cases: &[(&str, Value, Value)]) {
    for (query, selected, left) in cases {
        assert!(matches(&parse(query), selected.to_string()), "{query} on {selected}");
        assert!(!matches(&parse(query), left.to_string()), "{query} on {left}");
    }
}

fn said(message: &str) -> Value {
    json!({"message": message})
}

#[test]
fn a_bare_key_is_a_tag() {
    let tagged = |tag: &str| json!({"tags": ["other:1", tag]});
    check(&[
        ("env:prod", tagged("env:prod"), json!({"env": "prod"})),
        ("env:prod", json!({"ddtags": ["env:prod"]}), json!({"ddtags": "env:prod"})),
        ("app.tier:\"a b\"", tagged("app.tier:a b"), tagged("app.tier:a")),
        ("env:p*d", tagged("env:prod"), tagged("myenv:prod")),
        ("env:*", tagged("env:"), tagged("env")),
        ("_exists_:env", tagged("env"), tagged("envy:1")),
        ("_missing_:env", json!({"env": 1}), tagged("env:x")),
        ("env:[* TO *]", tagged("env:x"), tagged("x:env")),
        ("rack:>20", tagged("rack:3"), tagged("rack:100")),
        ("rack:<b", tagged("rack:a"), tagged("rack:b")),
        ("rack:{a TO *}", tagged("rack:z"), tagged("zone:z")),
        ("tags:canary", tagged("canary"), tagged("tags:canary")),
        ("tags:env\\:prod", tagged("env:prod"), tagged("env:dev")),
    ]);
}

#[test]
fn reserved_names_are_string_fields() {
    check(&[
        ("service:api", json!({"service": "api"}), json!({"tags": ["service:api"]})),
        ("host:web*", json!({"host": "web-1"}), json!({"host": ["web-1"]})),
        ("status:500", json!({"status": "500"}), json!({"status": 500})),
        ("source:nginx", json!({"ddsource": "nginx"}), json!({"source": "Nginx"})),
        ("_missing_:source", json!({}), json!({"ddsource": null})),
        ("trace_id:[10 TO 20]", json!({"trace_id": "1999"}), json!({"trace_id": "9"})),
    ]);
}

#[test]
fn an_at_sign_reads_a_field() {
    check(&[
        ("@http.code:404", json!({"http": {"code": 404}}), json!({"http": [{"code": 404}]})),
        ("@ok:true", json!({"ok": true}), json!({"ok": [true]})),
        ("@user:al", json!({"user": "al"}), json!({"@user": "al"})),
        (r#"@\"k8s.pod\":a"#, json!({"k8s.pod": "a"}), json!({"k8s": {"pod": "a"}})),
        (r#"@"k8s.pod":a"#, json!({"k8s.pod": "a"}), json!({"k8s": {"pod": "a"}})),
        (r#"_exists_:"@a.b""#, json!({"a": {"b": null}}), json!({"a": 1})),
        ("@code:4*", json!({"code": "404"}), json!({"code": 404})),
        ("@url:/a?b", json!({"url": "/a?b"}), json!({"url": "/a/b"})),
        ("@glob:\"*.rs\"", json!({"glob": "*.rs"}), json!({"glob": "a.rs"})),
        ("@took:[2 TO 10.5]", json!({"took": 10}), json!({"took": "3"})),
        ("@took:>10", json!({"took": "9"}), json!({"took": 9})),
        ("@took:>=-1", json!({"took": -0.5}), json!({"took": -2})),
    ]);
}

#[test]
fn free_text_keeps_its_case_and_lies_between_word_boundaries() {
    check(&[
        ("timeout", said("timeouts, a timeout."), said("Timeout")),
        ("café", said("«café»"), said("cafés")),
        ("time*", said("it timed out"), said("runtime")),
        ("*out", said("a timeout here"), said("outer")),
        ("conn*ref*ed", said("a connection refused it"), said("connection\nrefused")),
        ("\"disk f*\"", said("disk full"), said("disk, full")),
        ("message:full", said("disk full"), json!({"custom": {"title": "full"}})),
        ("full", json!({"custom": {"error": {"stack": "full"}}}), json!({"message": ["full"]})),
        ("[a TO c]", said("b"), said("d")),
    ]);
    assert!(matches(&parse("full"), b"plain \xff full\xff"));
}

#[test]
fn terms_combine() {
    check(&[
        ("disk full", said("a disk full"), said("full disk")),
        ("disk AND full", said("full disk"), said("disk")),
        ("a b OR c", said("b a"), said("b")),
        ("c OR a b d", said("b d a"), said("a d b")),
        ("NOT a b", said("b"), said("b a")),
        ("+a -b", said("a"), said("a b")),
        ("a b service:x", json!({"message": "a b", "service": "x"}), said("a b")),
        ("@who:(al b)", json!({"who": "al b"}), json!({"who": "al"})),
        ("@n:(-5)", json!({"n": 4}), json!({"n": 5})),
        ("@n:(1 OR @m:2)", json!({"m": 2}), json!({"n": 2})),
        ("NOTICE", said("NOTICE"), said("x")),
        ("a OR -*:*", said("a"), said("b")),
    ]);
    assert!(["", "*", "*:*"].iter().all(|query| parse(query).is_everything()));
    assert_eq!(parse("a or b").warnings.len(), 1);
}

#[test]
fn it_is_explained() {
    let expected = r#"any of
  field n, if a number, is a number > 1
  field n, if a string, is text that sorts > "1"
  an entry of field tags equals "env:prod"
  an entry of field ddtags equals "env:prod"
  the message, if a string, has err* between word boundaries"#;
    assert_eq!(parse("@n:>1 OR env:prod OR message:err*").explain(), expected);
}

#[test]
fn errors_and_limits_are_those_of_the_newer_syntax() {
    let (brackets, pluses, long) = ("@a:(".repeat(65), "+".repeat(65) + "a", "a ".repeat(40_000));
    for (query, place, says) in [
        ("a b @c:", 4, "has no value"),
        ("a b (c d", 4, "never closed"),
        ("a +", 2, "no term after"),
        ("a b AND", 4, "no term after"),
        (&brackets, 259, "64 levels"),
        (&pluses, 64, "64 levels"),
        (&long, 65_536, "64 KiB"),
    ] {
        let error = Query::parse_as(Syntax::Legacy, query).unwrap_err();
        assert!(error.span.start == place && error.to_string().contains(says), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn free_text_agrees_with_a_regular_expression(terms in prop::collection::vec("[aé .*]{0,5}", 1..3), text in "[aé« .\n]{0,9}") {
        let query = terms.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(" OR ");
        let regex = |term: &String| regex::Regex::new(&format!(r"\b{}\b", term.replace('.', r"\.").replace('*', ".*"))).unwrap();
        let expected = terms.iter().any(|term| regex(term).is_match(&text));
        prop_assert_eq!(matches(&parse(&query), said(&text).to_string()), expected);
    }

    #[test]
    fn no_query_causes_a_panic(scraps in prop::collection::vec(select(&["a", " ", "@", ":", ".", "\"", "\\\"", "(", ")", "*", "+", "-", " OR ", "_exists_:", "tags", "[1 TO ", "]", ">"]), 0..10)) {
        match Query::parse_as(Syntax::Legacy, &scraps.concat()) {
            Ok(query) => drop((query.explain(), matches(&query, r#"{"a":"a","tags":["a:a"],"message":"a"}"#))),
            Err(error) => drop(error.to_string()),
        }
    }
}
