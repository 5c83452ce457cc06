//! Which queries of a list are found unreachable, and that the matcher agrees.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{Query, matches, parse};
use crate::query::Unreachable::{Duplicate, Excluded, OutsideCondition, Shadowed};
use crate::query::{Syntax, Unreachable, unreachable};

fn found(list: &[&str]) -> Vec<(usize, Unreachable)> {
    unreachable(&Vec::from_iter(list.iter().map(|text| parse(text))), &[], None)
}

#[test]
fn a_wider_query_shadows_a_later_one_and_not_the_reverse() {
    let pairs = [
        ("service:a", "service:a env:prod"),
        ("*", "service:a"),
        ("service:(a OR b)", "service:a"),
        ("service:a*", "service:ab"),
        ("service:*b", "service:a?*b"),
        ("service:*", "service:a"),
        ("code:>=500", "code:503"),
        ("code:>=500", "code:{500 TO 600]"),
        ("-service:a", "-service:(a OR b)"),
        ("-(a:1 b:1)", "-a:1"),
        ("disk", "\"disk full\""),
        ("a:1 b:1 OR c:1", "b:1 d:1 a:1"),
    ];
    for (wide, narrow) in pairs {
        assert_eq!(found(&[wide, narrow]), [(1, Shadowed(vec![0]))], "{wide} before {narrow}");
        assert_eq!(found(&[narrow, wide]), [], "{narrow} before {wide}");
    }
    assert_eq!(found(&["a:1", "a:2", "a:(2 OR 1)"]), [(2, Shadowed(vec![0, 1]))]);
    assert_eq!(found(&["a:1 b:1", "c:1", "b:1 AND a:\"1\"", "c:1"]), [(2, Duplicate(0)), (3, Duplicate(1))]);
    assert_eq!(found(&["code:20*", "code:200"]), [], "2e2 matches only the second");
    let legacy =
        ["@a:x*", "env:p*", "@a:xy", "env:prod"].map(|it| Query::parse_as(Syntax::Legacy, it).unwrap());
    assert_eq!(unreachable(&legacy, &[], None), [(2, Shadowed(vec![0])), (3, Shadowed(vec![1]))]);
}

#[test]
fn include_and_exclude_can_leave_a_query_nothing() {
    let list = ["status:error a:1", "service:db", "service:web-1", "tags:b", "x:1"].map(parse);
    let conditions = [&parse("service:web* tags:a"), &parse("-x:*")];
    let expected = [(0, Excluded), (1, OutsideCondition(0)), (4, OutsideCondition(1))];
    assert_eq!(unreachable(&list, &conditions, Some(&parse("status:(warn OR error)"))), expected);
}

#[test]
fn a_shadow_is_found_at_the_end_of_a_long_list() {
    let list = (0..10_000).flat_map(|n| [format!("env:prod service:s{n}"), format!("pod:p{n}-*")]);
    let list: Vec<_> = list.chain(["pod:p9999-a".into(), "service:s9999 a:1 env:prod".into()]).collect();
    let list: Vec<_> = list.iter().map(String::as_str).collect();
    assert_eq!(found(&list), [(20_000, Shadowed(vec![19_999])), (20_001, Shadowed(vec![19_998]))]);
}

#[rustfmt::skip]
const TESTS: &[&str] = &[
    "a", "ab", "b", "a*", "*b", "a?", "?*", "a*b", "*", "200", "2e2", "20*", ">=200", ">200", "[1 TO 200}", ">a",
    "true", "t*", "\"a b\"", "*a*",
];
const SCALARS: &[&str] =
    &["\"a\"", "\"ab\"", "\"b\"", "\"a b\"", "\"\"", "200", "2e2", "\"200\"", "201", "5", "true", "null"];
const ARRAYS: &[&str] = &["[\"a\",\"b\"]", "[\"n:a\",\"n:ab\"]", "[5,201]", "[]", "{}"];

fn query() -> impl Strategy<Value = String> {
    let names = select(&["service:", "service:", "@n:", "@n:", "n:", ""][..]);
    let term = (names, select(TESTS)).prop_map(|(name, test)| format!("{name}{test}"));
    term.prop_recursive(2, 4, 2, |inner| {
        (0..3, inner.clone(), inner).prop_map(|(form, a, b)| match form {
            0 => format!("NOT ({a})"),
            1 => format!("({a} AND {b})"),
            _ => format!("({a} OR {b})"),
        })
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn no_event_reaches_a_query_that_is_called_unreachable(texts in vec(query(), 10), is_legacy: bool) {
        let syntax = if is_legacy { Syntax::Legacy } else { Syntax::Current };
        let queries: Vec<_> = texts.iter().map(|text| Query::parse_as(syntax, text).unwrap()).collect();
        let [include, exclude, list @ ..] = &queries[..] else { unreachable!() };
        for (place, reason) in unreachable(list, &[include], Some(exclude)) {
            let arrays = if let OutsideCondition(_) = reason { &[] } else { ARRAYS };
            for (service, n) in SCALARS.iter().chain(arrays).flat_map(|a| SCALARS.iter().chain(ARRAYS).map(move |b| (a, b))) {
                let line = format!(r#"{{"service":{service},"n":{n},"tags":{n},"message":{n}}}"#);
                let takes = |query| matches(query, &line);
                prop_assert!(
                    match &reason {
                        Duplicate(first) => takes(&list[*first]) == takes(&list[place]),
                        _ if !takes(&list[place]) => true,
                        Shadowed(earlier) => earlier.iter().any(|&it| it < place && takes(&list[it])),
                        Excluded => takes(exclude),
                        OutsideCondition(_) => !takes(include),
                    },
                    "{place} is {reason:?}, but not for {line}"
                );
            }
        }
    }
}
