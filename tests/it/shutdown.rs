//! Signals, and a reader that goes away.

use std::io::{Write, read_to_string};
use std::process::Stdio;

use rustix::process::Signal;

use crate::harness::{Collector, Sandbox, Worker, events, expect_text};

#[test]
fn a_signal_drains_stdin_and_refuses_half_a_line() {
    for signal in [Signal::TERM, Signal::INT] {
        let sandbox = Sandbox::new();
        let mut worker = sandbox.start(&["--rate", "1000000/s"]);
        worker.feed(events("api", 0..1));
        worker.wait_for_lines(1);
        worker.feed(events("api", 1..20_000) + "{\"half\":");
        worker.signal(signal);
        let finished = worker.wait().exited(0);
        assert!(finished.text() == events("api", 0..20_000));
        assert_eq!(finished.count("refused"), 1);
    }
}

#[test]
fn a_signal_drains_open_connections_and_refuses_half_a_line() {
    for signal in [Signal::TERM, Signal::INT] {
        let sandbox = Sandbox::new();
        let worker = sandbox.start(&["--rate", "1000000/s", "--listen", "127.0.0.1:0"]);
        let (_idle, mut client) = (worker.connect("tcp"), worker.connect("tcp"));
        client.write_all((events("api", 0..20_000) + "{\"half\":").as_bytes()).unwrap();
        worker.signal(signal);
        let finished = worker.wait().exited(0);
        assert!(finished.text() == events("api", 0..20_000));
        assert_eq!(finished.count("refused"), 1);
    }
}

/// A worker with three events for a receiver that is down.
fn stuck(sandbox: &Sandbox, collector: &Collector, shutdown_timeout: &str) -> Worker {
    let pipeline = format!(
        "{{processors: [{{type: throttle, threshold: 10, window: 1h}}], shutdown_timeout: {shutdown_timeout},
          sinks: [{{type: tcp, address: '{}'}}]}}",
        collector.address
    );
    let mut worker = sandbox.write("pipeline.yaml", pipeline).start(&["--config", "pipeline.yaml"]);
    worker.feed(events("api", 0..3));
    worker.wait_for_stderr("Retrying");
    worker
}

#[test]
fn a_sink_that_returns_in_time_gets_its_events() {
    let (sandbox, collector) = (Sandbox::new(), Collector::down());
    let worker = stuck(&sandbox, &collector, "1h");
    worker.signal(Signal::TERM);
    collector.listen();
    assert_eq!(read_to_string(collector.accept()).unwrap(), events("api", 0..3));
    worker.wait().exited(0);
}

#[test]
fn at_shutdown_timeout_what_is_left_is_undelivered() {
    let (sandbox, collector) = (Sandbox::new(), Collector::down());
    let finished = stuck(&sandbox, &collector, "100ms").terminate().exited(1);
    assert_eq!(finished.count("undelivered"), 3);
    assert!(
        finished.stderr.contains("shutdown_timeout") && finished.stderr.contains("undelivered events: 3")
    );
}

#[test]
fn a_second_signal_gives_up_without_waiting_for_the_timeout() {
    let (sandbox, collector) = (Sandbox::new(), Collector::down());
    let worker = stuck(&sandbox, &collector, "1h");
    assert_eq!(worker.insist().exited(1).count("undelivered"), 3);
}

#[test]
fn signals_that_come_together_count_as_one() {
    let (sandbox, collector) = (Sandbox::new(), Collector::down());
    let worker = stuck(&sandbox, &collector, "1h");
    worker.signal(Signal::INT);
    worker.signal(Signal::TERM);
    collector.listen();
    assert_eq!(read_to_string(collector.accept()).unwrap(), events("api", 0..3));
    worker.wait().exited(0);
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.write("big", events("api", 0..300_000));
    // With a file there is more to write. With stdin, which stays open, there is not.
    for input in ["big", "-"] {
        let args = ["--rate", "1000000/s", input];
        let mut worker = sandbox.start_with(&args, |command| command.stdout(Stdio::piped()));
        worker.feed(events("api", 0..1));
        expect_text(&mut worker.child.stdout.take().unwrap(), &events("api", 0..1));
        let finished = worker.wait().exited(0);
        assert!(!finished.stderr.contains("error"), "{}", finished.stderr);
    }
}
