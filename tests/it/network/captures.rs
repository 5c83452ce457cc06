//! What Fluent Bit and Vector really send.

use std::fs;
use std::io::Write;

use serde_json::Value;

use super::{FORWARD, HTTP, TCP, expect_close, fluent, parse_lines, start, web};
use crate::harness::{Collector, Sandbox, project_path};

fn capture(name: &str) -> Vec<u8> {
    fs::read(project_path("fixtures/captures").join(name)).unwrap()
}

/// Checks that the output is the three events that were sent, with these keys added, and returns it.
#[track_caller]
fn assert_is_the_input(output: &str, added: &[&str]) -> Vec<Value> {
    let mut events = parse_lines(output);
    for event in &mut events {
        added.iter().for_each(|key| _ = event.as_object_mut().unwrap().remove(*key).expect(key));
    }
    assert_eq!(events, parse_lines(str::from_utf8(&capture("input.ndjson")).unwrap()));
    parse_lines(output)
}

#[test]
fn fluent_bit_s_forward_messages_are_understood() {
    for (name, time, ack) in [
        ("fluent-bit-forward.bin", "2026-12-25T15:57:40.639474409Z", None),
        ("fluent-bit-forward-integer-time.bin", "2026-12-25T15:57:43Z", None),
        ("fluent-bit-forward-ack-gzip.bin", "2026-12-25T15:57:", Some("NiwzZBPEp71pjr415Th+WQ==")),
    ] {
        let sandbox = Sandbox::new();
        let worker = start(&sandbox, FORWARD);
        let mut sender = worker.connect("forward");
        sender.write_all(&capture(name)).unwrap();
        ack.inspect(|id| fluent::expect_ack(&mut sender, id));
        let events = assert_is_the_input(&worker.wait_for_lines(3), &["tag", "timestamp"]);
        assert_eq!(events[0]["tag"], "app.logs");
        assert!(events[0]["timestamp"].as_str().unwrap().starts_with(time), "{}", events[0]);
        assert_eq!(worker.terminate().exited(0).count("refused"), 0);
    }
}

#[test]
fn fluent_bit_s_entries_go_on_in_the_shape_that_vector_reads() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let worker =
        start(&sandbox, &format!("{FORWARD}sinks: [{{type: forward, address: '{}'}}]", collector.address));
    let sent = capture("fluent-bit-forward.bin");
    worker.connect("forward").write_all(&sent).unwrap();
    let sent = fluent::read(&mut &sent[..]);
    let plain = sent[1].as_array().unwrap().iter().map(|entry| [entry[0][0].clone(), entry[1].clone()]);
    let expected: Vec<_> = plain.map(|entry| ("app.logs".to_owned(), fluent::array(entry))).collect();
    assert_eq!(fluent::receive(&mut collector.accept(), 3), expected);
}

#[test]
fn both_programs_http_requests_are_understood() {
    let by_vector = &["host", "source_type", "timestamp"][..];
    for (name, added) in [
        ("fluent-bit-http-json.bin", &["date"][..]),
        ("vector-http-json.bin", by_vector),
        ("vector-http-zstd.bin", by_vector),
    ] {
        let sandbox = Sandbox::new();
        let worker = start(&sandbox, HTTP);
        let mut sender = worker.connect("http");
        sender.write_all(&capture(name)).unwrap();
        assert_eq!(web::reply(&mut sender).ok()["received"], 3);
        assert_is_the_input(&worker.stdout(), added);
    }
}

#[test]
fn messagepack_to_a_tcp_source_gets_one_warning_that_names_the_fix() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, TCP);
    for name in ["fluent-bit-tcp-default.bin", "fluent-bit-tcp-default.bin", "fluent-bit-forward.bin"] {
        let mut sender = worker.connect("tcp");
        sender.write_all(&capture(name)).unwrap();
        expect_close(&mut sender);
    }
    worker.connect("tcp").write_all(&capture("input.ndjson")).unwrap();
    let run = worker.terminate().exited(0);
    assert_eq!((&run.stdout, run.count("refused")), (&capture("input.ndjson"), 3));
    assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
    assert!(run.stderr.contains("`format json_lines`"), "{}", run.stderr);
}
