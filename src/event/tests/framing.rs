//! Where each framing ends an event, however the input is split into reads.

use proptest::prelude::*;
use proptest::sample::select;

use crate::event::fuzz::framing::{Outcome, frame, framing, outcome, resume, text};
use crate::event::{Decoding, Framing};

const MAX: usize = 60;
const NUL: Framing = Framing::Nul { multiline_start: None };
const COUNTED: Framing = Framing::OctetCounted { multiline_start: None };
const SYSLOG: Framing = Framing::Syslog { multiline_start: None };

/// The events as one text, and then a note of each kind of refusal.
fn summary(Outcome { events, overlong, bad_counts, is_cut_off }: &Outcome) -> String {
    let overlong: String = overlong.iter().map(|line| format!("(overlong {line})")).collect();
    let (bad, cut) = ("(bad count)".repeat(*bad_counts), "(cut off)".repeat(usize::from(*is_cut_off)));
    format!("{}{overlong}{bad}{cut}", String::from_utf8_lossy(&events.concat()))
}

#[track_caller]
fn assert_frames(decoding: &Decoding, cases: &[(&str, &str)]) {
    for (input, expected) in cases {
        let input = input.replace("LONG", &"x".repeat(3 * MAX));
        for size in [1, 5, usize::MAX] {
            let found = summary(&outcome(decoding, input.as_bytes(), &[size], MAX));
            assert_eq!(found, *expected, "{input:?} in reads of {size}");
        }
    }
}

#[test]
fn json_objects_are_events_in_any_layout() {
    let cases = [
        (
            r#"{"a":1}{"b":"}{\""} {"c":{"d":[{},{}]}}"#,
            "{\"a\":1}\n{\"b\":\"}{\\\"\"}\n{\"c\":{\"d\":[{},{}]}}\n",
        ),
        ("{\"a\":1}\0{\"b\":NaN}\0", "{\"a\":1}\n{\"b\":NaN}\n"),
        ("[{\"a\":1},{\"b\":2}]\n", "{\"a\":1}\n{\"b\":2}\n"),
        (r#"[{"a":1}][{"b":2}]"#, "{\"a\":1}\n{\"b\":2}\n"),
        ("\n[\r\n  {\r\n    \"a\": \"b  c\"\r\n  },\r\n  {}\r\n]\r\n", "{\"a\": \"b  c\"}\n{}\n"),
        ("[ {\n  \"a\" : [ {\n  } ]\n}, {\n  \"b\" : 2\n} ]", "{\"a\" : [ {} ]}\n{\"b\" : 2}\n"),
        ("[{\"a\":1}\n,{\"b\":2}\n]", "{\"a\":1}\n{\"b\":2}\n"),
        ("{\n\t\"a\": 1\n}\n{}\n{\"b\":1,\n \"c\":2}\n", "{\"a\": 1}\n{}\n{\"b\":1,\"c\":2}\n"),
        ("{\n\"a\": [\n{\n\"b\": 1\n}\n]\n}\n", "{\"a\": [{\"b\": 1}]}\n"),
        (r#"[{"a":1},"{x",{"b":2}]"#, "{\"a\":1}\n\"{x\"\n{\"b\":2}\n"),
        ("\0\0[\n{\"a\":1}]", "{\"a\":1}\n"),
        ("[ ]\n", ""),
    ];
    assert_frames(&Decoding::default(), &cases);
}

#[test]
fn a_log_that_only_begins_like_json_stays_lines() {
    let next = "{\"a\":1}{\"b\":2}\r\n{\n}\n";
    for first in [
        "[INFO] up",
        "[2026-01-15 12:00:00] up",
        "[][INFO] up",
        "[]",
        "[1,2]",
        "[{\"a\":1},{\"b\":2}]",
        "[{\"a\":1}] up",
        "[{thread}] up",
        "{main} up",
        "{",
        " {\"a\":1} \r",
        "{\"a\":1} up",
        "{\"a\":\"cut",
        "{\"a\":[1,",
        "{\"a\":",
        ", and",
        "] up",
    ] {
        let input = format!("{first}\n{next}");
        assert_frames(&Decoding::default(), &[(&input, &input)]);
    }
}

#[test]
fn lines_of_brackets_are_kept_unless_the_stream_began_as_an_array() {
    let lines = "[]\n[\n  1,\n  2\n]\n,\n[{\"b\":2}] found\n";
    let (input, expected) = (format!("{{\n  \"a\": 1\n}}\n{lines}"), format!("{{\"a\": 1}}\n{lines}"));
    assert_frames(&Decoding::default(), &[(&input, &expected)]);
}

#[test]
fn a_first_line_of_punctuation_is_an_event_unless_an_array_is_resumed() {
    let decoding = Decoding::default();
    for lines in ["]\n", ",\n", "]\n{\"a\":1}\n[]\n", ",\n{\"a\":1}\n", ",{\"a\":1}\n", "][\n"] {
        assert_frames(&decoding, &[(lines, lines)]);
        for first in ["{\"a\":1}\n", "[INFO] up\n"] {
            let input = [first, lines].concat();
            assert_eq!(resume(&decoding, input.as_bytes(), first.len(), MAX).concat(), input.as_bytes());
        }
    }
}

#[test]
fn damaged_json_goes_on_as_text_and_swallows_no_neighbour() {
    let cases = [
        (r#"{}{"b":"cu{"c":3}{}"#, "{}\n{\"b\":\"cu\n{\"c\":3}\n{}\n"),
        (r#"{}{"b":1{"c":3}"#, "{}\n{\"b\":1\n{\"c\":3}\n"),
        (r#"{}{"b" 1,"l":[{},{}]}{"c":3}"#, "{}\n{\"b\" 1,\"l\":[{},{}]}\n{\"c\":3}\n"),
        (r#"{}{}oops{"c":3}{"d"#, "{}\n{}\noops\n{\"c\":3}\n{\"d\n"),
        (r#"[{},{"b":x y},{"c":3},{"d":"#, "{}\n{\"b\":x y}\n{\"c\":3}\n{\"d\":\n"),
        ("[\n  {\n    \"a\": [\n  {\n    \"b\": 2\n  }\n]", "{\n    \"a\": [\n{\"b\": 2}\n"),
        ("[\n{\"a\":[1,\n{\"b\":2},\n{\"c\":3}\n]", "{\"a\":[1,\n{\"b\":2}\n{\"c\":3}\n"),
        (
            "{\n \"a\": [\n  x y\n ]\n}\n[WARN] a {} b\n{\n}",
            "{\n \"a\": [\n  x y\n ]\n}\n[WARN] a {} b\n{}\n",
        ),
        (r#"{"a":"LONG"}{"b":2}"#, "{\"b\":2}\n(overlong 1)"),
        ("[\n{},\n{\n \"a\": \"LONG\",\n \"b\": [{}]\n},\n{\"c\":3}]", "{}\n{\"c\":3}\n(overlong 3)"),
        ("{}{\"a\":\"LONG\n{\"b\":2}\nLONG\nend", "{}\n{\"b\":2}\nend\n(overlong 1)(overlong 3)"),
    ];
    assert_frames(&Decoding::default(), &cases);
}

#[test]
fn a_new_framer_goes_on_from_any_point_of_a_json_file() {
    for input in [
        "[\n  {\n    \"a\": [\n      {}\n    ]\n  },\n  {\n    \"b\": 2\n  },\n  {\"c\": 3}\n]\n[\n{\"d\":4}\n]\n",
        "[{\"a\":1},{\"b\":2},{\"c\":3}][{\"d\":4},{\"e\":5}]\n",
        "[{\"a\":1}\n,{\"b\":2}\n,{\"c\":3}\n]",
        "{\n  \"a\": 1\n}\n{\n  \"b\": 2\n}\n{\n  \"c\": 3\n}\n",
        "{\"a\":1}{\"b\":2}{\"c\":3}{\"d\":4}",
    ] {
        let (decoding, input) = (Decoding::default(), input.as_bytes());
        let whole = frame(&decoding, input, &[usize::MAX], MAX).0;
        for cut in 0..=input.len() {
            assert_eq!(resume(&decoding, input, cut, MAX), whole, "{}", input[..cut].escape_ascii());
        }
    }
}

#[test]
fn a_nul_or_a_count_frames_a_message_as_one_line() {
    let nul = [
        ("one\0two\r\n  lines\n\0\0\nthree\0\n", "one\ntwo   lines\nthree\n"),
        ("one\0LONG\nLONG\0three\0hal", "one\nthree\n(overlong 2)(cut off)"),
    ];
    assert_frames(&text(NUL), &nul);
    let counted = [
        ("3 one10 two\nlines\n\r\n3 3 x", "one\ntwo lines\n3 x\n"),
        ("180 LONG3 two4 hal", "two\n(overlong 1)(cut off)"),
        ("3 one4 ", "one\n(cut off)"),
        ("3 one4", "one\n(cut off)"),
        ("<13>a line\n0 \n03 one\n-1 x\n3 two", "two\n(bad count)(bad count)(bad count)(bad count)"),
        ("99999999999999999999 <13>a7 <13>two", "<13>two\n(bad count)"),
        ("6 <13>one7 <13>two", "<13>on\n<13>two\n(bad count)"),
    ];
    assert_frames(&text(COUNTED), &counted);
}

#[test]
fn a_syslog_sender_s_framing_is_recognised() {
    let lines = "<13>a\r\n  b\n12 apples\n404 <html>\n2026-01-15T12:00:00Z h c\n<13>d\0e\n7\n";
    let cases = [
        (lines, lines),
        ("3 pears\n<13>a\n12", "3 pears\n<13>a\n12\n"),
        ("<13>a\n  b", "<13>a\n  b\n"),
        ("<11>a\n  b\nc\0<14>d\n<15>e\0<14>f\n\0", "<11>a   b c\n<14>d <15>e\n<14>f\n"),
        ("<11>a\n\0", "<11>a\n"),
        ("<11>a\0<14>hal", "<11>a\n(cut off)"),
        ("7 <13>a\nb6 <13>c\n<13>d\n5 <13>e", "<13>a b\n<13>c\n<13>d\n<13>e\n"),
        ("9 <13>hal", "(cut off)"),
        ("<13>LONG\n<13>b\n", "<13>b\n(overlong 1)"),
        ("<13>LONG\0<13>b\0", "<13>b\n(overlong 1)"),
    ];
    assert_frames(&text(SYSLOG), &cases);
}

#[test]
fn silence_releases_whole_events_only() {
    let (json, syslog) = (Decoding::default(), text(SYSLOG));
    for (decoding, before, released, after, rest) in [
        (&json, "{\"a\":1}", "{\"a\":1}\n", "{\"b\":2}", "{\"b\":2}\n"),
        (&json, "[{},{\"b\"", "{}\n", ":2}", "{\"b\":2}\n"),
        (&json, "{\"a\":1,\n", "{\"a\":1,\n", "\"b\":2}\n", "\"b\":2}\n"),
        (&json, "[{}", "{}\n", ",{}", "{}\n"),
        (&json, "[\n", "", "{\n}", "{}\n"),
        (&json, "{\n  \"a\": 1\n", "", "}", "{\"a\": 1}\n"),
        (&syslog, "<13>a\n", "<13>a\n", "<13>b\n", "<13>b\n"),
        (&syslog, "<13>a\nb\0", "<13>a b\n", "<13>c\0", "<13>c\n"),
        (&syslog, "<13>a\0<13>b\n", "<13>a\n", "c\0", "<13>b c\n"),
        (&syslog, "<13>a\n", "<13>a\n", "b\0<13>c\nd\0", "b\n<13>c d\n"),
    ] {
        let (mut framer, mut found) = (decoding.framer(MAX), Outcome::default());
        found.read(&mut framer, before.as_bytes(), &[1]);
        if framer.has_pending_event() {
            found.add(framer.flush());
        }
        assert_eq!((&*summary(&found), framer.has_pending_event()), (released, false), "{before:?}");
        found.read(&mut framer, after.as_bytes(), &[1]);
        assert_eq!(summary(&found), [released, rest].concat(), "{before:?}");
    }
}

#[test]
fn the_rest_of_a_discarded_event_is_skipped() {
    for (decoding, before, after, expected) in [
        (Decoding::default(), "{\"a\":[{", "},{}]}{\"b\":2}", "{\"b\":2}\n"),
        (Decoding::default(), &format!("{{\"{}", "a".repeat(2 * MAX)), "\":1}{}", "{}\n"),
        (Decoding::default(), "ha", "lf\nnext\n", "next\n"),
        (text(NUL), "ha", "l\nf\0next\0", "next\n"),
        (text(COUNTED), "4 ha", "lf4 next", "next\n"),
        (text(SYSLOG), "<13>ha", "lf\0<13>next\0", "<13>next\n"),
    ] {
        let (mut framer, mut found) = (decoding.framer(MAX), Outcome::default());
        found.read(&mut framer, before.as_bytes(), &[1]);
        assert_eq!((framer.discard_partial_line(), framer.buffered_bytes()), (true, 0), "{before:?}");
        found.read(&mut framer, after.as_bytes(), &[1]);
        assert_eq!(summary(&found), expected);
    }
}

#[test]
fn a_hole_of_nuls_is_not_kept_and_costs_no_line() {
    let hole = vec![0; 3 << 20];
    for decoding in [Decoding::default(), text(Framing::default())] {
        let (mut framer, mut found) = (decoding.framer(MAX), Outcome::default());
        for line in ["first\n\0\0kept\n", "after\n"] {
            found.read(&mut framer, &hole, &[usize::MAX]);
            assert_eq!((framer.buffered_bytes(), framer.unfinished_bytes()), (0, 0));
            found.read(&mut framer, line.as_bytes(), &[3]);
        }
        assert_eq!(summary(&found), "first\n\0\0kept\nafter\n");
    }
}

const JSON_PIECES: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ",",
    "\n",
    "\r\n",
    "  ",
    "\0",
    "\"",
    "\\",
    "\"a\":",
    "1",
    "{\"a\":1}",
    "{\n \"a\":",
    "text",
    "\"twenty bytes of text\"",
];
const SYSLOG_PIECES: &[&str] =
    &["<13>", "<", "\n", "\r\n", "\0", "5 ", "12 ", "50 ", "1", " ", "a", "5 <13>a", "twenty bytes of text"];

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn every_check_holds_on_pieces_of_json(pieces in prop::collection::vec(select(JSON_PIECES), 0..30), start in select(&["", "[\n{}", "{}{}"])) {
        framing([start, &pieces.concat()].concat().as_bytes());
    }

    #[test]
    fn every_check_holds_on_pieces_of_syslog(pieces in prop::collection::vec(select(SYSLOG_PIECES), 0..30)) {
        framing(pieces.concat().as_bytes());
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(60))]

    #[test]
    fn lines_come_out_the_same_however_the_reads_fall(
        lines in prop::collection::vec((select(&[0, 1, 9, 10, 11, 500, 70_000, 200_000, 600_000]), select(&["\n", "\r\n"])), 0..12),
        has_last_newline: bool,
        reads in prop::collection::vec(select(&[1, 7, 4096, 100_000, usize::MAX]), 1..4).prop_filter("too slow", |reads| reads.iter().any(|&read| read > 7)),
        max_line_bytes in select(&[10, 200_000, 4 << 20]),
    ) {
        let text = |(number, (len, ending)): (usize, &(usize, &str))| [&vec![b'a' + number as u8; *len], ending.as_bytes()].concat();
        let texts: Vec<Vec<u8>> = lines.iter().enumerate().map(text).collect();
        let mut input = texts.concat();
        input.truncate(input.len().saturating_sub(usize::from(!has_last_newline)));

        let kept = texts.iter().zip(&lines).filter(|(_, (len, _))| (1..=max_line_bytes).contains(len));
        let refused = (1..).zip(&lines).filter(|(_, (len, _))| *len > max_line_bytes);
        let expected = (kept.map(|(text, _)| text.clone()).collect(), refused.map(|(number, _)| number).collect());
        prop_assert!(frame(&Decoding::default(), &input, &reads, max_line_bytes) == expected);
    }
}
