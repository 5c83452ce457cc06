//! Bad input harms its own request or connection only, is counted and reported, and takes little memory.

use std::io::{Read, Write};
use std::net::Shutdown;

use rmpv::Value;

use super::fluent::{self, array, chunk, encode, entries, event_time, map, message};
use super::memory::peak_kib;
use super::web::{post, reply, request};
use super::{FORWARD, HTTP, expect_close, gzip, numbers, start, zstd};
use crate::harness::{Sandbox, events};

const LIMIT: usize = 64 << 20;
/// Far less than one message may take.
const LITTLE_KIB: u64 = 24 << 10;

/// A gibibyte of zeros, as members or frames of a mebibyte each.
fn bomb(compress: fn(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    compress(vec![0; 1 << 20]).repeat(1024)
}

#[test]
fn a_bad_forward_message_closes_its_own_connection_only() {
    let packed = |payload: Vec<u8>, how: &str| {
        message(["app".into(), payload.into(), map([("compressed", how.into())])])
    };
    let good = encode(&entries("api", 9..10));
    let cases = [
        (b"\x92\xa3app\xc6\xff\xff\xff\xff".to_vec(), "larger than the limit of 64"),
        (b"\x92\xa3app\xdd\xff\xff\xff\xff".to_vec(), "larger than the limit of 64"),
        (b"\x93\xa3app\x01\xdf\x7f\xff\xff\xff".to_vec(), "larger than the limit of 64"),
        (b"\x92\xdb\xff\xff\xff\xff".to_vec(), "larger than the limit of 64"),
        (packed(bomb(gzip), "gzip"), "larger than the limit of 64"),
        (packed(bomb(zstd), "zstd"), "larger than the limit of 64"),
        (packed(gzip(&good)[..20].to_vec(), "gzip"), "cannot be read as gzip"),
        (packed([&good, &good[..5]].concat(), "text"), "damaged or cut short"),
        (b"\xdd\xff\xff\xff\xff".to_vec(), "is not [tag, time, record]"),
        (b"\x92\xa3app\xc1".to_vec(), "is not MessagePack"),
        (message([1.into(), array([])]), "is not [tag, time, record]"),
        (message(["app".into(), event_time(0), "text".into()]), "is not [tag, time, record]"),
        (message(["app".into(), array([]), 1.into()]), "options that are not a map"),
        (message(["t".repeat(5000).into(), array([])]), "tag or chunk id of more than"),
    ];
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, FORWARD);
    let mut bystander = worker.connect("forward");
    let before = peak_kib(&worker);
    for (n, (bad, reason)) in cases.iter().enumerate() {
        let mut sender = worker.connect("forward");
        sender.write_all(&[&chunk("before", entries("api", 2 * n..2 * n + 1))[..], bad].concat()).unwrap();
        fluent::expect_ack(&mut sender, "before");
        expect_close(&mut sender);
        assert!(worker.stderr().contains(reason), "{reason}: {}", worker.stderr());
        fluent::deliver(&mut bystander, "id", entries("api", 2 * n + 1..2 * n + 2));
    }
    assert!(peak_kib(&worker) - before < LITTLE_KIB, "{before} to {}", peak_kib(&worker));
    let (run, count) = (worker.terminate().exited(0), cases.len() as u64);
    assert_eq!((numbers(run.text()), run.count("refused")), ((0..2 * count).collect(), count));
}

#[test]
fn a_promise_within_the_limit_takes_no_memory_until_it_is_kept() {
    let sandbox = Sandbox::new();
    let worker = start(
        &sandbox,
        "sources: [{type: http, address: '127.0.0.1:0'}, {type: forward, address: '127.0.0.1:0'}]",
    );
    worker.address("forward");
    let before = peak_kib(&worker);
    let starts: [(&str, &[u8]); 2] = [
        ("forward", b"\x92\xa3app\xc6\x03\xff\x00\x00half"),
        ("http", b"POST / HTTP/1.1\r\nContent-Length: 67000000\r\n\r\nhalf"),
    ];
    let senders = starts.repeat(50).into_iter().map(|(protocol, start)| {
        let mut sender = worker.connect(protocol);
        sender.write_all(start).unwrap();
        sender
    });
    let senders: Vec<_> = senders.collect();
    post(&mut worker.connect("http"), "", "whole").ok();
    for mut sender in senders {
        sender.shutdown(Shutdown::Write).unwrap();
        sender.read_to_end(&mut Vec::new()).unwrap();
    }
    assert!(peak_kib(&worker) - before < LITTLE_KIB, "{before} to {}", peak_kib(&worker));
    let run = worker.terminate().exited(0);
    assert_eq!((run.text(), run.count("refused")), ("whole\n", 100));
}

#[test]
fn nesting_far_past_the_limit_is_still_an_event() {
    let sandbox = Sandbox::new();
    let worker = start(
        &sandbox,
        "sources: [{type: http, address: '127.0.0.1:0'}, {type: forward, address: '127.0.0.1:0'}]",
    );
    let mut sender = worker.connect("forward");
    let (head, options) = (b"\x94\xa3app\x01\x81\xa1a", encode(&[Value::Nil, map([("chunk", "id".into())])]));
    sender.write_all(&[head, &[0x91; 500_000][..], &options].concat()).unwrap();
    fluent::expect_ack(&mut sender, "id");
    post(&mut worker.connect("http"), "", ["[", "]"].map(|bracket| bracket.repeat(500_000)).concat()).ok();
    assert_eq!(worker.terminate().exited(0).count("sent"), 2);
}

#[test]
fn a_bad_request_gets_its_status_and_harms_no_other() {
    let coded = |how: &str, body| request(&format!("Content-Encoding: {how}\r\n"), body);
    let mut huge_window = zstd::Encoder::new(Vec::new(), 1).unwrap();
    huge_window.window_log(27).and_then(|()| huge_window.write_all(b"line")).unwrap();
    let cases = [
        (
            b"POST / HTTP/1.1\r\nContent-Length: 9000000000\r\n\r\n".to_vec(),
            413,
            "larger than the limit of 64",
        ),
        (coded("gzip", bomb(gzip)), 413, "larger than the limit of 64"),
        (coded("zstd", bomb(zstd)), 413, "larger than the limit of 64"),
        (coded("gzip", gzip(events("api", 0..999))[..500].to_vec()), 400, "cannot be read as gzip"),
        (coded("zstd", zstd(events("api", 0..999))[..500].to_vec()), 400, "cannot be read as zstd"),
        (coded("zstd", huge_window.finish().unwrap()), 400, "too much memory"),
        (coded("br", b"line".to_vec()), 415, "use gzip, zstd or none"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\na\n\r\nzz\r\n".to_vec(), 400, "cut off"),
        (request(&format!("X: {}\r\n", "x".repeat(40_000)), "line"), 431, "head is larger than"),
        (events("api", 0..1).into_bytes(), 400, "is not HTTP"),
    ];
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, HTTP);
    let mut bystander = worker.connect("http");
    let before = peak_kib(&worker);
    for (n, (bad, status, reason)) in cases.iter().enumerate() {
        let mut sender = worker.connect("http");
        sender.write_all(bad).unwrap();
        assert_eq!(reply(&mut sender).status, *status, "{reason}");
        worker.wait_for_stderr(reason);
        post(&mut bystander, "", events("api", n..n + 1)).ok();
    }
    assert!(peak_kib(&worker) - before < LITTLE_KIB, "{before} to {}", peak_kib(&worker));
    let (run, count) = (worker.terminate().exited(0), cases.len() as u64);
    assert_eq!((numbers(run.text()), run.count("refused")), ((0..count).collect(), count));
}

#[test]
fn a_body_of_exactly_the_limit_is_taken_and_one_byte_more_is_not() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, &format!("{HTTP}sinks: [{{type: file, path: /dev/null}}]"));
    let line = [&vec![b'x'; (1 << 20) - 1][..], b"\n"].concat();
    let (plain, compressed) = (line.repeat(LIMIT >> 20), zstd(&line).repeat(LIMIT >> 20));
    let send = |headers, body: &[u8]| post(&mut worker.connect("http"), headers, body);
    assert_eq!(send("", &plain).ok()["received"], 64);
    assert_eq!(send("Content-Encoding: zstd\r\n", &compressed).ok()["received"], 64);
    send("", &[&plain[..], b"x"].concat()).refused(413, "send smaller batches");
    send("Content-Encoding: zstd\r\n", &[compressed, zstd("x")].concat())
        .refused(413, "send smaller batches");

    let mut sender = worker.connect("http");
    let head = format!("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\nx", LIMIT + 1);
    sender.write_all(&[head.as_bytes(), &plain].concat()).unwrap();
    reply(&mut sender).refused(413, "send smaller batches");
    assert_eq!(worker.terminate().exited(0).count("received"), 128);
}

#[test]
fn a_head_that_is_cut_off_is_refused() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, HTTP);
    let mut sender = worker.connect("http");
    sender.write_all(b"POST / HTTP/1.1\r\nHost").and_then(|()| sender.shutdown(Shutdown::Write)).unwrap();
    sender.read_to_end(&mut Vec::new()).unwrap();
    worker.wait_for_stderr("a request whose head was cut off");
    assert_eq!(worker.terminate().exited(0).count("refused"), 1);
}

#[test]
fn a_sender_of_the_wrong_protocol_is_told_of_the_right_source() {
    let forward = chunk("id", entries("api", 0..1));
    for (source, name, sent, fix) in [
        (HTTP, "http", forward, "use a forward source"),
        (FORWARD, "forward", request("", "line"), "use an http source"),
        (FORWARD, "forward", events("api", 0..1).into_bytes(), "use a tcp source"),
    ] {
        let sandbox = Sandbox::new();
        let worker = start(&sandbox, source);
        drop(worker.connect(name));
        let mut sender = worker.connect(name);
        sender.write_all(&sent).unwrap();
        expect_close(&mut sender);
        let run = worker.terminate().exited(0);
        assert_eq!((run.count("received"), run.count("refused")), (0, 1));
        assert!(run.stderr.contains(fix), "{}", run.stderr);
    }
}
