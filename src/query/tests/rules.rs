//! Each rule of the language, with values on both sides of it.

use super::{matches, parse};

#[track_caller]
fn check_lines(query: &str, line: impl Fn(&str) -> String, matching: &[&str], others: &[&str]) {
    let parsed = parse(query);
    for (values, expected) in [(matching, true), (others, false)] {
        for line in values.iter().map(|value| line(value)) {
            assert_eq!(matches(&parsed, &line), expected, "{query} on {line}");
        }
    }
}

#[track_caller]
fn lines(query: &str, matching: &[&str], others: &[&str]) {
    check_lines(query, str::to_owned, matching, others);
}

/// Each value is the JSON of the field `a`.
#[track_caller]
fn values(query: &str, matching: &[&str], others: &[&str]) {
    check_lines(query, |value| format!(r#"{{"a":{value}}}"#), matching, others);
}

/// Each value is the string in the field `a`.
#[track_caller]
fn strings(query: &str, matching: &[&str], others: &[&str]) {
    check_lines(query, |text| serde_json::json!({ "a": text }).to_string(), matching, others);
}

#[track_caller]
fn messages(query: &str, matching: &[&str], others: &[&str]) {
    check_lines(query, |text| serde_json::json!({ "message": text }).to_string(), matching, others);
}

#[test]
fn operators_bind_in_order() {
    for query in ["a OR b NOT c", "a || b && !c", "(a)OR(b)AND NOT(c)", "a\r\n\tOR\u{a0}(b -c)", "b ! c OR a"]
    {
        messages(query, &["a", "a c", "b"], &["b c", "c", ""]);
    }
    messages("-(a OR b) c", &["c"], &["a c", "b c", "d"]);
    messages("-a -b", &["c"], &["a", "b"]);
    messages("-a OR -b", &["a", "b"], &["a b"]);
    messages("--a", &["a"], &["b"]);
    messages("-5", &["6"], &["5", "-5"]);
    lines("NOT *", &[], &["a", "{}"]);
    lines("a:1 OR *", &["a", "{}"], &[]);
}

#[test]
fn operators_are_whole_upper_case_words() {
    messages("ORDER ANDROID NOT_FOUND", &["order android not_found"], &["order android"]);
    messages(r#"a "OR" \NOT"#, &["a or not"], &["a"]);
    lines("OR:1 NOT.x:2", &[r#"{"OR":1,"NOT":{"x":2}}"#], &[r#"{"OR":1}"#]);
    strings("a:OR", &["OR"], &["or"]);
    strings("a:x&&y", &["x&&y"], &["x"]);
}

#[test]
fn a_group_applies_to_its_field() {
    values("a:(-5 OR (>10 NOT [20 TO 30]))", &["-5", "11", "31"], &["5", "10", "25"]);
    values("a:(--5)", &["5"], &["-5"]);
    values("a:(!5)", &["6"], &["5"]);
    values("a:(>1 <5)", &["3", "[0,9]"], &["5"]);
    strings(r#"a:(env:prod OR "x y" OR w*)"#, &["env:prod", "x y", "web"], &["prod", "x"]);
    lines("a:(-x)", &["{}"], &[r#"{"a":"x"}"#]);
    lines("_exists_:(a OR b)", &[r#"{"b":1}"#], &[r#"{"c":1}"#]);
    messages(r#"message:(disk OR "no space")"#, &["Disk!", "No, space"], &["disks"]);
}

#[test]
fn unquoted_values_run_to_a_space_or_bracket() {
    for text in ["http://h/p", "-x", "!x", "=1", "x[0]", "f(x", "it’s", "x\"y", "12:30:00", "@x", "null"] {
        strings(&format!("(a:{text})"), &[text], &["x"]);
    }
    strings(r"a:f\(x\)\ \\\?", &[r"f(x) \?"], &[r"f(x) \x"]);
    strings(r"a:\>5", &[">5"], &["6"]);
    strings(r#"a:"say \"hi\" (\n) “?”""#, &[r#"say "hi" (n) “?”"#], &[]);
}

#[test]
fn wildcards_fit_the_whole_value() {
    strings("a:a*b*a", &["aba", "a\nb\na"], &["ab", "Aba", "abab"]);
    strings("a:ab*ba", &["abba"], &["aba"]);
    strings("a:*x?z*", &["x😀z", "xxxz", "x\nz"], &["xz", "xééz"]);
    strings("a:*??", &["é😀"], &["😀"]);
    values("a:2*", &["2e2", "2.50", "[1,[20]]"], &["0.2e1", "{\"2\":2}"]);
    values("a:?*", &["true", "0"], &["null", "{}", "[]", "\"\""]);
}

#[test]
fn presence_counts_any_value() {
    for query in ["a:*", "_exists_:a", "NOT _missing_:a", "_exists_:@a", "a:(*)", "a:[* TO *]"] {
        values(query, &["null", "{}", "[]", "\"\"", "false"], &[]);
        lines(query, &[], &["{}", "a"]);
    }
    values("_exists_:a.b", &[r#"[1,[{"b":[]}]]"#], &["[]", "1", r#"[{"c":1}]"#]);
    lines("message:*", &["plain", r#"{"msg":""}"#, r#"{"log":null}"#], &["{}"]);
    lines("_missing_:message", &["{}"], &["plain", r#"{"msg":""}"#]);
}

#[test]
fn paths_name_keys() {
    lines("@a:1", &[r#"{"a":1,"@a":2}"#, r#"{"@a":1}"#], &[r#"{"a":2,"@a":1}"#]);
    lines(r#""@a":1"#, &[r#"{"@a":1}"#], &[r#"{"a":1}"#]);
    lines(r#"a\.b:1 "c*".d-e:2"#, &[r#"{"a.b":1,"c*":{"d-e":2}}"#], &[]);
    lines(r#""_exists_":a"#, &[r#"{"_exists_":"a"}"#], &[r#"{"a":1}"#]);
    values("a.b.c:1", &[r#"[[{"b":[{"c":2},{"c":[0,1]}]}]]"#], &[r#"[{"c":1}]"#]);
}

#[test]
fn numbers_compare_by_value() {
    values("a:2e2", &["200", "200.00", "0.2E+3", "2000e-1", "\"2e2\""], &["\"200\"", "20", "-200"]);
    values("a:0", &["-0", "0.0", "0e99"], &["1e-400", "false", "null", "\"\""]);
    values("a:007", &["\"007\""], &["7"]);
    values("a:(3 OR 1.5 OR x OR -2)", &["3.0", "15e-1", "-2", "\"x\""], &["2", "1"]);
    values("a:(true OR false)", &["true", "false", "\"false\""], &["0", "\"True\""]);
}

#[test]
fn large_numbers_are_exact() {
    let (max, below) = (u128::MAX.to_string(), (u128::MAX - 1).to_string());
    values(&format!("a:{max}"), &[&max, &format!("{max}.0"), &format!("{max}0e-1")], &[&below]);
    values(&format!("a:>{below}"), &[&max, &format!("\"{max}\""), "1e400"], &[&below, "3.4e38"]);
    values(&format!("a:<{}", i128::MIN + 1), &[&i128::MIN.to_string()], &[&(i128::MIN + 1).to_string()]);
    let absurd = "9".repeat(100);
    values("a:{0 TO 1}", &[&format!("1e-{absurd}")], &[&format!("1e{absurd}"), &format!("0e{absurd}")]);
}

#[test]
fn ranges_compare_numbers_or_else_strings() {
    values("a:[0.5 TO 2.5]", &["1", "2.5", "\"2e0\""], &["3", "\"1 \"", "\"1x\"", "true", "null"]);
    values("a:{ -1 TO * ]", &["-0.5", "1e9"], &["-1", "-10"]);
    values("a:[* TO 5}", &["-9"], &["5"]);
    values("a:[5 TO 1]", &[], &["1", "3", "5"]);
    values(r#"a:>"9""#, &["10", "\"10\""], &["9"]);
    values("a:[1 TO z]", &["\"5\"", "\"abc\""], &["5", "true", "\"é\""]);
    strings(r#"a:>="2026-01-01 10:00""#, &["2026-01-01 10:00", "2026-02"], &["2026-01-01 09:59"]);
    strings("a:[2026-01-01T00:00:00Z TO 2026-01-02T00:00:00Z}", &["2026-01-01T23:59:59Z"], &["2026-01-03"]);
    strings("a:>\u{ffff}", &["😀"], &["é"]);
}

#[test]
fn free_text_finds_whole_words() {
    messages("err", &["errs err", "«err»", "x.ERR"], &["éerr", "err2", "err_", "err한"]);
    messages("err OR error", &["error", "err"], &["errors"]);
    messages(r#""a a b""#, &["a a a b", "a—a\n\nb"], &["a b", "a a_b", "a a bb"]);
    messages("10.0.0.1", &["from 10.0.0.1:80"], &["10.0.0.12"]);
    messages(r#""time*""#, &["time"], &["timeout"]);
    messages("[error]", &["an error"], &["errors"]);
    messages(r#""->" OR "!!""#, &["a->b", "!!!"], &["- >", "!"]);
    lines(r#""""#, &["plain", r#"{"msg":""}"#], &["{}"]);
}

#[test]
fn free_text_folds_case() {
    messages("kiss", &["\u{212a}i\u{17f}S"], &["kıss", "kİss", "kiß"]);
    messages("\u{212a}*", &["k", "K9"], &["ak"]);
    messages("ΟΔΟΣ", &["οδος", "οδοσ"], &[]);
    messages("*straße?", &["STRAẞE\u{212a}"], &["strasse1"]);
}

#[test]
fn free_text_reads_only_the_message() {
    lines("42", &[r#"{"msg":42}"#, r#"{"log":["a",["42"]]}"#], &[r#"{"msg":{"a":42}}"#, r#"{"a":42}"#]);
    lines("null", &[], &[r#"{"message":null}"#]);
    lines("message:x", &[r#"{"MESSAGE":"X y"}"#, "X y"], &[r#"{"msg":"y","log":"x"}"#]);
    lines("@message:x", &[r#"{"message":"x"}"#], &[r#"{"message":"x y"}"#]);
    lines("*b", &["a b\r"], &[]);
}

#[test]
fn invalid_utf8_hides_nothing() {
    let line = b"{\"a\":\"x\xffy\xe2\x82z\",\"msg\":\"Disk\xff\x80FULL \xc3\"}";
    for query in ["a:x*z", "a:x?y?z", "a:*y?z*", "disk", "\"disk full\"", "disk*full*", "*full\\ ?"] {
        assert!(matches(&parse(query), line), "{query}");
    }
    assert!(!matches(&parse("a:xyz OR diskfull"), line));
}
