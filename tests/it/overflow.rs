//! What becomes of the excess, when it is not dropped or delayed.

use crate::harness::{Sandbox, events};

#[test]
fn output_plus_overflow_is_exactly_the_input() {
    let line = |n: usize| match n % 4 {
        0 => format!("plain {n} ü\n"),
        1 => format!("{{\"service\":\"s{}\",\"n\":{n}}}\r\n", n % 7),
        2 => format!("  {{\"service\":\"cut\",\"n\":{n},\"message\":\"sho\n"),
        _ => events("api", n..n + 1),
    };
    let input: String = (0..100_000).map(line).collect();
    let sandbox = Sandbox::new();
    let args = ["-r", "500/10ms", "-g", "service", "--overflow", "over.log"];
    let run = sandbox.run(&args, input.trim_end()).exited(0);
    let overflow = sandbox.read("over.log");

    let mut sides = [run.text(), &overflow].map(|side| side.split_inclusive('\n').peekable());
    for line in input.split_inclusive('\n') {
        assert!(sides.iter_mut().any(|side| side.next_if_eq(&line).is_some()), "{line:?} is not next");
    }
    assert_eq!(sides.map(Iterator::count), [0, 0]);
    assert_eq!(run.count("overflowed"), overflow.lines().count() as u64);
    assert_eq!(run.report["processors"][0]["excess"], run.count("overflowed"));
}

#[test]
fn an_overflow_file_is_appended_to() {
    let sandbox = Sandbox::new();
    sandbox.write("over.log", "earlier\n");
    let run = sandbox.run(&["-r", "2/300d", "--overflow", "over.log"], events("a", 0..5)).exited(0);
    assert_eq!(run.text(), events("a", 0..2));
    assert_eq!(sandbox.read("over.log"), "earlier\n".to_owned() + &events("a", 2..5));
}

const ROUTED_THEN_DROPPED: &str = "
processors:
  - {type: throttle, threshold: 5, window: 300d, overflow_action: overflow_routing}
  - {type: throttle, threshold: 2, window: 300d}
overflow: [{type: file, path: one.log}, {type: file, path: two.log}]";

#[test]
fn routed_events_reach_every_overflow_sink_and_no_later_processor() {
    let sandbox = Sandbox::new();
    let run =
        sandbox.write("p.yaml", ROUTED_THEN_DROPPED).run(&["-c", "p.yaml"], events("a", 0..9)).exited(0);
    assert_eq!(run.text(), events("a", 0..2));
    assert_eq!([sandbox.read("one.log"), sandbox.read("two.log")], [events("a", 5..9), events("a", 5..9)]);
    assert_eq!(run.report["processors"][1]["matched"], 5);
}

#[test]
fn a_dry_run_counts_the_excess_and_lets_it_pass() {
    let run = Sandbox::new().run(&["-r", "3/300d", "--dry-run"], events("a", 0..10)).exited(0);
    assert_eq!(run.text(), events("a", 0..10));
    assert_eq!(run.report["processors"][0]["excess"], 7);
    assert!(run.stderr.contains("7 of 10 events were over the limit"), "{}", run.stderr);
}

#[test]
fn a_dry_run_covers_every_processor_of_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", ROUTED_THEN_DROPPED);
    let run = sandbox.run(&["-c", "p.yaml", "--dry-run"], events("a", 0..9)).exited(0);
    assert_eq!(run.text(), events("a", 0..9));
    assert_eq!(sandbox.read("one.log"), "");
}
