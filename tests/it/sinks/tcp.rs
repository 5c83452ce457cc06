//! A `tcp` sink and a receiver that reads slowly, and restarts with lines unread.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use super::{padded, send_file};
use crate::harness::{Collector, Sandbox};
use crate::network::numbers;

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
    worker.wait_for_stderr("neither answered nor read anything");
    assert_eq!(worker.insist().exited(1).count("undelivered"), 2000);
}

#[test]
fn a_receiver_that_does_not_close_after_us_leaves_its_events_in_doubt() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let run = send_file(&sandbox, &padded(0..5, 10), &sink(&collector)).wait().exited(0);
    assert!(run.stderr.contains("5 sent, 0 dropped, 5 in doubt"), "{}", run.stderr);
}
