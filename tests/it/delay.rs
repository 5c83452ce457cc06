//! `overflow_action: delay`. A slow machine only makes things later, so the tests bound time from below.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::harness::{Sandbox, events};

fn of_service(output: &str, service: &str) -> String {
    output.split_inclusive('\n').filter(|line| line.contains(&format!("\"{service}\""))).collect()
}

#[test]
fn nothing_is_lost_and_each_group_keeps_its_order_and_its_rate() {
    let input: String = (0..510).map(|n| events("a", n..n + 1) + &events("b", n..n + 1)).collect();
    let start = Instant::now();
    let run = Sandbox::new().run(&["-r", "1000/s", "--burst", "10", "-g", "service", "--delay"], input);
    assert!(start.elapsed() >= Duration::from_millis(500));
    let run = run.exited(0);
    assert_eq!(run.count("sent"), 1020);
    for service in ["a", "b"] {
        assert_eq!(of_service(run.text(), service), events(service, 0..510));
    }
}

#[test]
fn other_groups_pass_and_a_signal_flushes_the_hold() {
    for signal in [Signal::TERM, Signal::INT] {
        let sandbox = Sandbox::new();
        let mut worker = sandbox.start(&["-r", "2/300d", "-g", "service", "--delay"]);
        worker.feed(events("loud", 0..100) + &events("quiet", 0..2));
        let passed = events("loud", 0..2) + &events("quiet", 0..2);
        assert_eq!(worker.wait_for_lines(4), passed);
        worker.signal(signal);
        let run = worker.wait().exited(0);
        assert_eq!(run.text(), passed + &events("loud", 2..100));
        assert_eq!(run.report["processors"][0]["excess"], 98);
    }
}

#[test]
fn released_events_go_on_at_the_next_processor() {
    let file = "processors:
      - {type: throttle, threshold: 1000, window: 1s, burst: 1, overflow_action: delay}
      - {type: throttle, threshold: 20, window: 300d, include: 'service:a'}";
    let input = events("a", 0..50) + &events("b", 0..5);
    let run = Sandbox::new().write("p.yaml", file).run(&["-c", "p.yaml"], input).exited(0);
    assert_eq!(run.text(), events("a", 0..20) + &events("b", 0..5));
    assert_eq!(run.report["processors"][0]["matched"], 55);
    assert_eq!(run.report["processors"][1]["matched"], 50);
}

fn small_hold(rate: &str, max_delay_bytes: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let settings = format!("{rate}, group_by: [service], max_delay_bytes: {max_delay_bytes}");
    sandbox.write("p.yaml", format!("processors: [{{type: throttle, overflow_action: delay, {settings}}}]"));
    sandbox
}

#[test]
fn a_full_hold_loses_nothing() {
    for max_delay_bytes in [1, 640] {
        let sandbox = small_hold("threshold: 2000, window: 1s, burst: 5", max_delay_bytes);
        assert_eq!(sandbox.run(&["-c", "p.yaml"], events("a", 0..400)).exited(0).text(), events("a", 0..400));
    }
}

#[test]
fn a_full_hold_makes_the_source_wait_until_a_signal() {
    let sandbox = small_hold("threshold: 1, window: 300d", 640);
    let mut worker = sandbox.start(&["-c", "p.yaml"]);
    let input = events("loud", 0..50) + &events("quiet", 0..1);
    worker.feed(&input);
    assert_eq!(worker.wait_for_lines(1), events("loud", 0..1));
    assert_eq!(worker.terminate().exited(0).text(), input);
}

#[test]
fn an_event_larger_than_the_byte_bucket_leaves_in_its_turn() {
    let input = format!("first\n{0}\nthird\n{0}\n", "x".repeat(500));
    let run = Sandbox::new().run(&["-r", "10kB/s", "--burst", "100B", "--delay"], &input).exited(0);
    assert_eq!(run.text(), input);
}

#[test]
fn a_small_event_does_not_overtake_a_large_one() {
    let input = format!("{0}\n{0}\nsmall\n", "x".repeat(60));
    assert_eq!(Sandbox::new().run(&["-r", "100B/200ms", "--delay"], &input).exited(0).text(), input);
}

#[test]
fn the_hold_s_limit_counts_the_messagepack_beside_each_line() {
    use crate::network::{API, FORWARD, fluent, start};

    let (sandbox, collector) = (Sandbox::new(), crate::harness::Collector::up());
    let throttle =
        "{type: throttle, threshold: 1, window: 1h, overflow_action: delay, max_delay_bytes: 100kB}";
    let sink = format!("sinks: [{{type: forward, address: '{}'}}]", collector.address);
    let worker = start(&sandbox, &format!("{FORWARD}{API}processors: [{throttle}]\n{sink}"));
    let entry = fluent::array([fluent::event_time(0), fluent::map([("log", "x".repeat(1000).into())])]);
    std::io::Write::write_all(&mut worker.connect("forward"), &fluent::chunk("id", vec![entry; 100]))
        .unwrap();
    let held = || worker.api().get("/v1/report")["processors"][0]["excess"].as_u64().filter(|held| *held > 0);
    assert!((40..50).contains(&crate::harness::wait_for("events to be held", held)));
}
