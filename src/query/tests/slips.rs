//! Queries that are valid but probably slips, and those that only look so.

use super::Query;
use crate::query::Syntax;

const SYNTAXES: [Syntax; 2] = [Syntax::Current, Syntax::Legacy];

#[test]
fn a_slip_gets_its_fix() {
    let cases = [
        ("status=debug", "write `status:debug`"),
        ("a:1 status==\"debug\"", "write `status:\"debug\"`"),
        ("status='debug'", "write `status:\"debug\"`"),
        ("status!=debug", "write `-status:debug`"),
        ("status = debug", "write `FIELD:VALUE`"),
        ("status != debug", "write `-FIELD:VALUE`"),
        ("@http.code>=500", "write `@http.code:>=500`"),
        ("status:=debug", "write `debug` in its place"),
        ("took:=>5", "write `>=5` in its place"),
        ("status:!debug", "write `(NOT debug)`"),
        ("status:!=debug", "write `(NOT debug)`"),
        ("code:400..499", "write `[400 TO 499]`"),
        ("status:debug,info", "write `(debug OR info)`"),
        ("status:(debug,info)", "write `debug OR info`"),
        ("status:(debug, info)", "write `debug OR …`"),
        ("status:debug|info", "write `(debug OR info)`"),
        ("status:debug,env:prod", "write `debug env:prod`"),
        ("status:debug&&env:prod", "write `debug AND env:prod`"),
        ("status:debug||env:prod", "write `debug OR env:prod`"),
        ("timeout|refused", "write `timeout OR refused`"),
        ("a:1 | b:1", "write `OR`"),
        ("a:1 & b:1", "write `AND`"),
        ("status IN (a b)", "write `status:(debug OR info)`"),
        ("a or b", "write `OR` for the operator"),
        ("b:(c And d)", "write `AND`"),
        ("a AND not (b)", "write `NOT`"),
        ("not status:debug", "write `NOT`"),
        ("app:'my shop'", "write `\"my shop\"`"),
        ("service:web.*", "regular expression"),
        ("pod:web-.*", "regular expression"),
        (".*timeout.*", "regular expression"),
        ("pod:/^web/", "regular expression"),
        ("pod:web$", "regular expression"),
        (r"pod:web-\d+", "regular expression"),
        ("pod:web-[0-9]", "regular expression"),
        ("service:web%", "write `web*`"),
    ];
    for ((text, fix), syntax) in cases.into_iter().flat_map(|case| SYNTAXES.map(|syntax| (case, syntax))) {
        let warnings = Query::parse_as(syntax, text).unwrap().slip_warnings();
        assert!(matches!(&warnings[..], [one] if one.contains(fix)), "{text} in {syntax:?}: {warnings:?}");
    }
}

#[test]
fn deliberate_queries_get_no_warning() {
    #[rustfmt::skip]
    let texts = [
        "not found", "a or", "a \"or\" b", "a b:or c", "a (or) b", "a -or b", "a OR or OR b", "a && b || c",
        "\"status=debug\"", "*status=debug*", r"status\=debug", "status:\"a,b\"", r"status:a\,b*", "\"a|b\"",
        "ip:10.0.*", "logger:com.*", "service:com.shop.*", "file:*.log", "path:/api/", "url:/a?b=1&c=2",
        "user:cn=a,dc=b", "took:>=5", "code:[1 TO 5]", "List<String>", "cpu:100%", "hello, world", "it's",
        "logged in now", r"dir:C\:\\data", "token:YQ==", "!a:1", "service:${NAME}",
    ];
    for (text, syntax) in texts.into_iter().flat_map(|text| SYNTAXES.map(|syntax| (text, syntax))) {
        assert_eq!(Query::parse_as(syntax, text).unwrap().slip_warnings(), [""; 0], "in {syntax:?}");
    }
}

#[test]
fn a_space_beside_the_colon_is_refused() {
    for syntax in SYNTAXES {
        assert!(["status: debug", "status :debug"].iter().all(|text| Query::parse_as(syntax, text).is_err()));
    }
}
