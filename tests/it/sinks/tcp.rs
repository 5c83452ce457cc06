//! A `tcp` sink and a receiver that reads slowly, and restarts with lines unread.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use super::receiver::{Protocol, Reaction, Receiver};
use super::{padded, send_file};
use crate::harness::{Collector, Sandbox, reset};
use crate::network::{numbers, start};

/// Reads up to `lines` of a kilobyte at about 2 MB a second, and closes.
fn read_slowly(stream: TcpStream, lines: usize) -> Vec<u64> {
    let read = |line: std::io::Result<String>| {
        sleep(Duration::from_micros(400));
        numbers(&line.unwrap())[0]
    };
    BufReader::new(stream).lines().take(lines).map(read).collect()
}

fn sink(collector: &Collector) -> String {
    format!("{{type: tcp, address: '{}'}}", collector.address)
}

#[test]
fn a_slow_receiver_that_restarts_loses_nothing_and_the_doubt_is_told() {
    // The first restart comes while the sink writes, and the second when it has nothing left to write.
    for (lines, read_before) in [(8000, 3000), (3000, 2500)] {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let worker = send_file(&sandbox, &padded(0..lines, 1000), &sink(&collector));
        let read = [read_before, usize::MAX].map(|most| read_slowly(collector.accept(), most));
        assert_eq!(BTreeSet::from_iter(read.concat()).len(), lines);
        let run = worker.wait().exited(0);
        assert!(run.count("sent") == lines as u64 && run.count("in_doubt") > 0, "{}", run.report);
        assert!(run.stderr.contains("may not have read the last events"), "{}", run.stderr);
    }
}

#[test]
fn a_receiver_that_restarts_again_and_again_gets_everything_in_the_end() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let worker = send_file(&sandbox, &padded(0..3000, 1000), &sink(&collector));
    let mut read = BTreeSet::new();
    for _ in 0..100 {
        read.extend(read_slowly(collector.accept(), 700));
        if read.len() == 3000 {
            return drop(worker.wait().exited(0));
        }
    }
    panic!("only {} lines came", read.len());
}

#[test]
fn what_is_still_in_the_send_queue_at_the_exit_is_undelivered() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let worker = send_file(&sandbox, &padded(0..2000, 1000), &sink(&collector));
    let mut receiver = collector.accept();
    receiver.read_exact(&mut [0; 10]).unwrap();
    worker.wait_for_stderr("has not answered or taken more");
    assert_eq!(worker.insist().exited(1).count("undelivered"), 2000);
}

#[test]
fn a_receiver_that_does_not_close_after_us_leaves_its_events_in_doubt() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let run = send_file(&sandbox, &padded(0..5, 10), &sink(&collector)).wait().exited(0);
    assert!(run.stderr.contains("5 sent, 0 dropped, 5 in doubt"), "{}", run.stderr);
}

#[test]
fn a_receiver_that_answers_our_close_with_a_reset_does_not_get_the_lines_for_ever() {
    let (sandbox, collector, input) = (Sandbox::new(), Collector::up(), padded(0..5, 10));
    let worker = send_file(&sandbox, &input, &sink(&collector));
    for _ in 0..2 {
        let receiver = collector.accept();
        assert_eq!(std::io::read_to_string(&receiver).unwrap(), input);
        reset(receiver);
    }
    assert_eq!(worker.wait().exited(0).count("sent"), 5);
}

#[test]
fn a_search_whose_receiver_stops_reading_leaves_its_events_in_doubt_and_fails_the_run() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let worker = send_file(&sandbox, &padded(0..2, 10), &sink(&collector));
    for receiver in (0..3).map(|_| collector.accept()) {
        receiver.peek(&mut [0]).unwrap();
    }
    assert!(worker.wait().exited(1).count("in_doubt") >= 2);
}

#[test]
fn a_line_that_is_rejected_after_it_counted_as_sent_is_taken_out_again() {
    let is_first = AtomicBool::new(true);
    let receiver = Receiver::start(Protocol::Tcp, move |line| {
        sleep(Duration::from_millis(if is_first.swap(false, Relaxed) { 1000 } else { 0 }));
        if line.numbers == [5] { Reaction::Reset } else { Reaction::Take }
    });
    let sandbox = Sandbox::new();
    let mut worker = start(&sandbox, &format!("sinks: [{}]", receiver.sink("dead_letter: rejected")));
    worker.feed(padded(0..20, 10));
    worker.wait_for_stderr("for good");
    let run = worker.finish().exited(1);
    assert_eq!(["sent", "undelivered", "dead_lettered"].map(|figure| run.count(figure)), [19, 1, 1]);
}

#[test]
fn a_long_line_that_a_receiver_reads_past_and_then_closes_on_is_found() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let input = [padded(0..10, 10), padded(10..11, 70_000), padded(11..20, 10)].concat();
    let worker = send_file(&sandbox, &input, &sink(&collector).replace('}', ", dead_letter: rejected}"));
    std::thread::spawn(move || {
        for mut receiver in (0..300).map(|_| collector.accept()) {
            // It empties its socket first, so its close is an orderly one.
            sleep(Duration::from_millis(20));
            let mut buffer = vec![0; 1 << 20];
            while matches!(receiver.read(&mut buffer), Ok(1..60_000)) {}
        }
    });
    assert_eq!(worker.wait().exited(1).count("sent"), 19);
    assert_eq!(numbers(&sandbox.read("rejected")), [10]);
}
