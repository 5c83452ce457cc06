//! The bound on input in memory holds for the memory that the process really takes.

use std::io::Write;
use std::sync::Barrier;
use std::time::Duration;
use std::{fs, thread};

use super::web::{post, reply, request};
use super::{FORWARD, HTTP, fluent, start};
use crate::harness::{Sandbox, Worker};

const LIMIT: usize = 64 << 20;
const DISCARD: &str = "sinks: [{type: file, path: /dev/null}]";

pub fn peak_kib(worker: &Worker) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", worker.child.id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// Of strings that take a mebibyte each.
fn array(elements: usize) -> String {
    format!("[{}]", vec![format!("\"{}\"", "x".repeat(1 << 20)); elements].join(","))
}

#[test]
fn an_array_is_not_held_twice() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, &format!("{HTTP}{DISCARD}"));
    let mut sender = worker.connect("http");
    let before = peak_kib(&worker);
    assert_eq!(post(&mut sender, "", array(60)).ok()["received"], 60);
    assert!(peak_kib(&worker) - before < 100 << 10, "{before} to {}", peak_kib(&worker));
}

#[test]
fn a_crowd_of_large_bodies_takes_little_more_than_the_bound() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, &format!("{HTTP}{DISCARD}"));
    let (senders, body) = ([(); 60].map(|()| worker.connect("http")), &request("", vec![b'x'; 10 << 20]));
    let before = peak_kib(&worker);
    thread::scope(|scope| {
        for mut sender in senders {
            scope.spawn(move || {
                sender.write_all(body).unwrap();
                assert!(matches!(reply(&mut sender).status, 200 | 503));
            });
        }
    });
    assert!(peak_kib(&worker) - before < 330 << 10, "{before} to {}", peak_kib(&worker));
}

#[test]
fn messages_that_would_fill_the_memory_together_take_turns_and_all_arrive() {
    const SENDERS: usize = 150;
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, &format!("{FORWARD}{DISCARD}"));
    // The bulk is in an option, which an unoptimised build passes over quickly.
    let options = fluent::map([("chunk", "id".into()), ("padding", "x".repeat(3 << 20).into())]);
    let message = &fluent::message(["app".into(), fluent::entries("api", 0..1).into(), options]);
    let together = &Barrier::new(SENDERS);
    thread::scope(|scope| {
        for mut sender in [(); SENDERS].map(|()| worker.connect("forward")) {
            scope.spawn(move || {
                together.wait();
                // At a network's pace, so that no message is there all at once.
                for piece in message.chunks(64 << 10) {
                    sender.write_all(piece).unwrap();
                    thread::sleep(Duration::from_millis(20));
                }
                fluent::expect_ack(&mut sender, "id");
            });
        }
    });
    let run = worker.terminate().exited(0);
    assert_eq!((run.count("sent"), run.count("refused")), (SENDERS as u64, 0));
}

#[test]
fn unfinished_bodies_are_refused_only_once_they_fill_the_input_memory() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, HTTP);
    let begin = |promised: usize, sent: usize| {
        let mut sender = worker.connect("http");
        let head = format!("POST / HTTP/1.1\r\nContent-Length: {promised}\r\n\r\n");
        sender.write_all(head.as_bytes()).and_then(|()| sender.write_all(&vec![b'x'; sent])).unwrap();
        sender
    };
    let modest: Vec<_> = (0..20).map(|_| begin(10 << 20, 3 << 20)).collect();
    post(&mut worker.connect("http"), "", "one").ok();
    assert!(!worker.stderr().contains("refused"), "{}", worker.stderr());

    let mut largest = begin(LIMIT, 60 << 20);
    let others: Vec<_> = (0..3).map(|_| begin(LIMIT, 44 << 20)).collect();
    reply(&mut largest).refused(503, "largest of the unfinished");
    post(&mut worker.connect("http"), "", "two").ok();
    assert_eq!(worker.stdout(), "one\ntwo\n");
    drop((modest, others));
}
