//! What the `forward` sink writes.

use std::io::Write;

use rmpv::Value;

use super::fluent::{self, SECONDS, acknowledge, array, encode, event_time, map, message, receive, record};
use super::{FORWARD, start};
use crate::harness::{Collector, Sandbox, events};

fn sink(collector: &Collector, keys: &str) -> String {
    format!("sinks: [{{type: forward, address: '{}', {keys}}}]\n", collector.address)
}

#[test]
fn forward_to_forward_keeps_tags_times_and_values() {
    let values = map([
        ("binary", b"\x00\xff\xfe\n"[..].into()),
        ("binary that is text", b"text"[..].into()),
        ("integers", array([u64::MAX.into(), i64::MIN.into(), 9_007_199_254_740_993_u64.into()])),
        ("floats", array([0.1_f32.into(), 0.1_f64.into(), 3.0.into(), f64::INFINITY.into()])),
        ("extension", Value::Ext(9, vec![1, 2, 3])),
        ("keys", Value::Map(vec![(1.into(), Value::Nil), (1.into(), "again".into())])),
        ("long", "é".repeat(70_000).into()),
    ]);
    let sent = [
        ("kube.a", array([event_time(999_999_999), values.clone()])),
        ("kube.a", array([event_time(1), map([("tag", "its own".into())])])),
        ("kube.ü", array([SECONDS.into(), values])),
    ];
    // What `delay` holds is copied, so it takes another path.
    let delay = "processors: [{type: throttle, threshold: 1, window: 50ms, overflow_action: delay}]\n";
    for (keys, processors) in [("", ""), ("require_ack: false", ""), ("", delay)] {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let worker = start(&sandbox, &format!("{FORWARD}{processors}{}", sink(&collector, keys)));
        let mut sender = worker.connect("forward");
        for (tag, entry) in &sent {
            let dropped = array([event_time(0), record("noisy", 0)]);
            let entries = [entry.clone()].into_iter().chain(processors.is_empty().then_some(dropped));
            sender.write_all(&message([(*tag).into(), array(entries)])).unwrap();
        }
        let mut receiver = collector.accept();
        assert_eq!(receive(&mut receiver, 3), sent.clone().map(|(tag, entry)| (tag.to_owned(), entry)));
        assert_eq!(worker.terminate().exited(0).count("sent"), 3);
    }
}

#[test]
fn a_time_that_vector_could_not_read_goes_as_an_event_time() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let worker = start(&sandbox, &format!("{FORWARD}{}", sink(&collector, "")));
    let overflowing = Value::Ext(0, [(SECONDS - 2).to_be_bytes(), 2_250_000_000_u32.to_be_bytes()].concat());
    let entries = [(f64::from(SECONDS) + 0.25).into(), overflowing].map(|time| array([time, map([])]));
    worker.connect("forward").write_all(&message(["app".into(), array(entries)])).unwrap();
    for (_, entry) in receive(&mut collector.accept(), 2) {
        assert_eq!(entry[0], event_time(250_000_000));
    }
}

#[test]
fn metadata_goes_on_only_when_it_is_retained() {
    let (time, metadata) = (event_time(5), map([("trace", 7.into())]));
    let with_metadata = array([array([time.clone(), metadata.clone()]), record("api", 0)]);
    for (keys, expected) in
        [("", array([time.clone(), record("api", 0)])), ("retain_metadata: true", with_metadata.clone())]
    {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let worker = start(&sandbox, &format!("{FORWARD}{}", sink(&collector, keys)));
        let as_entry = message(["app".into(), array([with_metadata.clone()])]);
        let as_option =
            message(["app".into(), time.clone(), record("api", 0), map([("metadata", metadata.clone())])]);
        worker.connect("forward").write_all(&[as_entry, as_option].concat()).unwrap();
        assert_eq!(receive(&mut collector.accept(), 2), vec![("app".to_owned(), expected); 2]);
    }
}

#[test]
fn lines_become_records_with_the_sink_s_tag() {
    let deep = format!("{}1{}", "{\"a\":".repeat(30), "}".repeat(30));
    let as_message = |line: &str| map([("message", line.into())]);
    let cases = [
        (
            r#"{"a\u00e9":"x\n","in":[null,true,{"f":-0.5}],"max":18446744073709551615,"over":18446744073709551617}"#,
            map([
                ("aé", "x\n".into()),
                ("in", array([Value::Nil, true.into(), map([("f", (-0.5).into())])])),
                ("max", u64::MAX.into()),
                ("over", "18446744073709551617".into()),
            ]),
        ),
        ("plain text\r", as_message("plain text")),
        (r#"{"cut":"sho"#, as_message(r#"{"cut":"sho"#)),
        (&deep, as_message(&deep)),
    ];
    for (keys, expected_tag) in [("", "logweir"), ("tag: mine", "mine")] {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let (before, mut worker) =
            (jiff::Timestamp::now().as_second(), start(&sandbox, &sink(&collector, keys)));
        worker.feed(cases.iter().map(|(line, _)| format!("{line}\n")).collect::<String>());
        for ((tag, entry), (_, record)) in receive(&mut collector.accept(), cases.len()).iter().zip(&cases) {
            assert_eq!((tag.as_str(), &entry[1]), (expected_tag, record));
            let seconds = u32::from_be_bytes(*entry[0].as_ext().unwrap().1.first_chunk().unwrap());
            assert!((before..=jiff::Timestamp::now().as_second()).contains(&seconds.into()));
        }
        worker.finish().exited(0);
    }
}

#[test]
fn a_message_is_at_most_a_mebibyte_or_one_event() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let line = |bytes| format!("{}\n", "x".repeat(bytes));
    sandbox.write("in", [line(10_000).repeat(300), line(2 << 20), line(10)].concat());
    let worker = start(&sandbox, &format!("sources: [{{type: file, path: in}}]\n{}", sink(&collector, "")));
    let (mut receiver, mut count) = (collector.accept(), 0);
    while count < 302 {
        let message = fluent::read(&mut receiver);
        let entries = message[1].as_array().unwrap().len();
        assert!(entries == 1 || encode(std::slice::from_ref(&message)).len() <= 1 << 20);
        acknowledge(&mut receiver, &message);
        count += entries;
    }
    assert_eq!(worker.wait().exited(0).count("sent"), 302);
}

#[test]
fn a_chunk_goes_again_until_it_has_its_own_ack() {
    for (answer, reason) in [
        (vec![], "closed the connection without an ack"),
        (encode(&[map([("ack", "another".into())])]), "a chunk that was not sent"),
        // Vector's answer when its own sink has failed.
        (encode(&[map([])]), "declines the chunk"),
        (message(["HELO".into(), map([])]), "shared key"),
        (b"HTTP/1.1 400 Bad Request\r\n".to_vec(), "is not an ack"),
    ] {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let mut worker = start(&sandbox, &sink(&collector, ""));
        worker.feed(events("api", 0..1));
        let mut receiver = collector.accept();
        let first = fluent::read(&mut receiver);
        receiver.write_all(&answer).unwrap();
        drop(receiver);
        let mut receiver = collector.accept();
        assert_eq!(fluent::read(&mut receiver), first);
        acknowledge(&mut receiver, &first);
        let run = worker.finish().exited(0);
        assert!(run.count("sent") == 1 && run.stderr.contains(reason), "{}", run.stderr);
    }
}
