//! An event that a receiver keeps failing on, without saying so, is found and rejected. An outage rejects none.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::receiver::Protocol::{Forward, Http, Tcp};
use super::receiver::Reaction::{self, Refuse, Reset, Take};
use super::receiver::{Protocol, Receiver};
use super::{all, padded, send_file};
use crate::harness::{Sandbox, events};
use crate::network::{numbers, start};

#[track_caller]
fn assert_isolates(protocol: Protocol, reaction: Reaction, bad: &'static [u64]) {
    let is_bad = |n: &u64| bad.contains(n);
    let receiver =
        Receiver::start(protocol, move |it| if it.numbers.iter().any(is_bad) { reaction } else { Take });
    let input: String =
        (0..1000).map(|n| padded(n..n + 1, if is_bad(&(n as u64)) { 200_000 } else { 10 })).collect();
    let sandbox = Sandbox::new();
    let run = send_file(&sandbox, &input, &receiver.sink("dead_letter: rejected")).wait().exited(1);
    assert_eq!(receiver.distinct(), Vec::from_iter((0..1000).filter(|n| !is_bad(n))), "{}", run.stderr);
    assert_eq!(numbers(&sandbox.read("rejected")), bad);
    let lost = bad.len() as u64;
    assert_eq!(
        ["sent", "undelivered", "dead_lettered"].map(|figure| run.count(figure)),
        [1000 - lost, lost, lost]
    );
    assert!(run.stderr.contains("rejected 1 event for good"), "{}", run.stderr);
}

#[test]
fn a_line_that_a_tcp_receiver_closes_on() {
    assert_isolates(Tcp, Refuse(0), &[100]);
}

#[test]
fn events_that_vector_declines_first_last_and_side_by_side() {
    assert_isolates(Forward, Refuse(0), &[0, 500, 501, 999]);
}

#[test]
fn an_event_that_an_http_receiver_resets_on() {
    assert_isolates(Http, Reset, &[100]);
}

#[test]
fn an_event_that_always_gets_500() {
    assert_isolates(Http, Refuse(500), &[100]);
}

#[test]
fn a_bad_event_that_comes_alone_and_last() {
    let receiver = Receiver::start(Forward, |chunk| if chunk.numbers == [1] { Refuse(0) } else { Take });
    let sandbox = Sandbox::new();
    let mut worker = start(&sandbox, &format!("sinks: [{}]", receiver.sink("max_request_events: 1")));
    worker.feed(events("api", 0..2));
    assert_eq!((worker.finish().exited(1).count("undelivered"), receiver.distinct()), (1, vec![0]));
}

#[test]
fn a_receiver_that_fails_whatever_it_gets_loses_nothing() {
    for (protocol, reaction) in [(Forward, Refuse(0)), (Http, Reset), (Tcp, Reset)] {
        let failures = AtomicUsize::new(0);
        let receiver =
            Receiver::start(
                protocol,
                move |_| if failures.fetch_add(1, Relaxed) < 29 { reaction } else { Take },
            );
        send_file(&Sandbox::new(), &events("api", 0..100), &receiver.sink("")).wait().exited(0);
        assert_eq!(receiver.distinct(), all(0..100), "{protocol:?}");
    }
}

#[test]
fn a_receiver_that_resets_on_large_requests_gets_smaller_ones() {
    let receiver = Receiver::start(Http, |request| if request.bytes > 12_000 { Reset } else { Take });
    send_file(&Sandbox::new(), &padded(0..10_000, 80), &receiver.sink("max_request_bytes: 20kB"))
        .wait()
        .exited(0);
    assert!(receiver.taken() == all(0..10_000) && receiver.count(Reset) < 50, "{}", receiver.count(Reset));
}
