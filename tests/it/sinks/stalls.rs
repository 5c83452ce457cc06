//! A sink that hangs or is slow says so, and with `when_down: drop` holds up no other.

use std::io::Write;
use std::process::Stdio;
use std::thread::{self, sleep};
use std::time::Duration;

use super::receiver::Protocol::Http;
use super::receiver::Reaction::Take;
use super::receiver::Receiver;
use super::{IS_UP, all, padded, send_file};
use crate::harness::{Collector, Sandbox, events, wait_for};
use crate::network::{API, HTTP, start, web};

#[test]
fn a_receiver_that_accepts_and_never_reads_shows_as_down() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let address = &collector.address;
    sandbox.write("in", padded(0..10_000, 1000));
    let sinks = [
        format!("type: http, url: 'http://{address}'"),
        format!("type: forward, address: '{address}'"),
        format!("type: tcp, address: '{address}'"),
        "type: stdout".into(),
    ];
    let workers = sinks.iter().enumerate().map(|(n, sink)| {
        let limit = "processors: [{type: throttle, threshold: 1000000, window: 1}]";
        let name = format!("{n}.yaml");
        sandbox.write(&name, format!("{API}{limit}\nsinks: [{{id: out, {sink}}}]"));
        sandbox.start_with(&["-c", &name, "in"], |command| command.stdout(Stdio::piped()))
    });
    for worker in Vec::from_iter(workers) {
        worker.api().wait_for_metric(IS_UP, 0);
        worker.wait_for_stderr("sink out cannot send");
    }
}

/// It answers just before it would count as hung.
fn slow_receiver() -> std::sync::Arc<Receiver> {
    Receiver::start(Http, |_| {
        sleep(Duration::from_millis(2500));
        Take
    })
}

#[test]
fn a_slow_sink_that_drops_does_not_set_the_pace() {
    let (sandbox, receiver, input) = (Sandbox::new(), slow_receiver(), padded(0..60_000, 1000));
    let run = send_file(&sandbox, &input, &format!("{{type: stdout}}, {}", receiver.sink("when_down: drop")))
        .wait()
        .exited(1);
    assert!(run.text() == input && run.stderr.contains("is slower than the other sinks"), "{}", run.stderr);
    assert!((1..=receiver.taken().len() as u64).contains(&run.count("sent")), "{}", run.report);
}

#[test]
fn a_slow_sink_that_drops_does_not_hold_up_acknowledgements_and_still_gets_what_it_has_room_for() {
    let (sandbox, receiver) = (Sandbox::new(), slow_receiver());
    let worker =
        start(&sandbox, &format!("{HTTP}sinks: [{{type: stdout}}, {}]", receiver.sink("when_down: drop")));
    let mut sender = worker.connect("http");
    (0..50).for_each(|n| drop(web::post(&mut sender, "", events("api", n..n + 1)).ok()));
    worker.terminate().exited(0);
    assert!(receiver.taken() == all(0..50) && receiver.count(Take) < 10);
}

#[test]
fn a_slow_sink_that_drops_and_is_the_only_one_that_works_sets_the_pace() {
    let receiver = Receiver::start(Http, |_| {
        sleep(Duration::from_millis(100));
        Take
    });
    let (dead, sink) = (Collector::down(), receiver.sink("when_down: drop, max_request_bytes: 500kB"));
    let sinks = format!("{sink}, {{type: tcp, address: '{}', when_down: drop}}", dead.address);
    send_file(&Sandbox::new(), &padded(0..3000, 10_000), &sinks).wait().exited(1);
    assert_eq!(receiver.taken(), all(0..3000));
}

#[test]
fn a_file_that_is_deleted_is_created_again() {
    for when_down in ["wait", "drop"] {
        let sandbox = Sandbox::new();
        let mut worker =
            start(&sandbox, &format!("sinks: [{{type: file, path: out, when_down: {when_down}}}]"));
        worker.feed("one\n");
        wait_for("the first line", || (sandbox.read("out") == "one\n").then_some(()));
        std::fs::remove_file(sandbox.path("out")).unwrap();
        worker.feed("two\n");
        assert!(worker.finish().exited(0).stderr.contains("out has been deleted"));
        assert_eq!(sandbox.read("out"), "two\n");
    }
}

#[test]
fn a_deleted_file_that_cannot_be_created_again_fails_the_run() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    let worker = start(&sandbox, &format!("{HTTP}sinks: [{{type: file, path: folder/out}}]"));
    let mut sender = worker.connect("http");
    std::fs::remove_dir_all(sandbox.path("folder")).unwrap();
    sender.write_all(&web::request("", "line")).unwrap();
    let answer = thread::spawn(move || web::read(&mut sender).is_ok_and(|reply| reply.start.contains("200")));
    assert_eq!((worker.wait().exited(1).count("undelivered"), answer.join().unwrap()), (1, false));
}
