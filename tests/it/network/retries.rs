//! Requests that their senders send again: what is taken for a copy, and what is not.

use std::io::Write;
use std::net::Shutdown;

use super::protocol::{PROTOCOLS, Protocol};
use super::{API, HTTP, expect_silence, fluent, numbers, start, web};
use crate::harness::{Collector, Sandbox, Worker, events};

/// Sends a request, and gives up on it as a sender with a short timeout would.
fn time_out(worker: &Worker, protocol: Protocol, request: &[u8]) {
    let mut sender = worker.connect(protocol.name());
    sender.write_all(request).unwrap();
    [(); 2].iter().for_each(|()| expect_silence(&sender));
}

/// The limit has room for three requests of ten events.
fn relay(sandbox: &Sandbox, protocol: Protocol, collector: &Collector) -> Worker {
    let throttle = "processors: [{type: throttle, include: 'service:api', threshold: 30, window: 300d}]";
    let sinks = format!("sinks: [{{type: stdout}}, {{{}}}]", Protocol::Http.sink(&collector.address));
    start(sandbox, &format!("{}{API}{throttle}\n{sinks}", protocol.source(0)))
}

fn serve_from_now_on(collector: Collector) {
    collector.listen();
    std::thread::spawn(move || {
        let mut receiver = collector.accept();
        while web::read(&mut receiver).is_ok() {
            web::answer(&mut receiver, 200, "");
        }
    });
}

#[test]
fn retries_during_an_outage_or_a_hang_do_not_spend_the_limit() {
    for protocol in PROTOCOLS {
        for collector in [Collector::down(), Collector::up()] {
            let sandbox = Sandbox::new();
            let worker = relay(&sandbox, protocol, &collector);
            (0..4).for_each(|_| time_out(&worker, protocol, &protocol.request(0..10)));

            // An ack that crosses the sender's close looks delivered, so the worker must see the close first.
            std::thread::sleep(std::time::Duration::from_millis(300));
            serve_from_now_on(collector);
            let mut sender = worker.connect(protocol.name());
            for first in [0, 10, 20] {
                sender.write_all(&protocol.request(first..first + 10)).unwrap();
                assert!(protocol.is_acknowledged(&mut sender));
            }
            let run = worker.terminate().exited(0);
            assert_eq!((run.count("sent"), run.count("dropped")), (60, 0), "{}", run.stderr);
        }
    }
}

#[test]
fn requests_that_differ_with_each_retry_do_not_enter_during_an_outage_or_a_hang() {
    for (protocol, collector) in
        PROTOCOLS.into_iter().flat_map(|it| [(it, Collector::down()), (it, Collector::up())])
    {
        let sandbox = Sandbox::new();
        let worker = relay(&sandbox, protocol, &collector);
        (1..4).for_each(|count| time_out(&worker, protocol, &protocol.request(0..count)));
        worker.wait_for_stderr("its sender gave up on");
        assert_eq!(worker.api().get("/v1/report")["received"], 2);
    }
}

#[test]
fn equal_requests_are_all_delivered_if_their_senders_wait_and_each_abandoned_one_stands_in_once() {
    for protocol in PROTOCOLS {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let (worker, request) = (relay(&sandbox, protocol, &collector), protocol.request(0..1));
        time_out(&worker, protocol, &request);

        let mut senders = [(); 3].map(|()| worker.connect(protocol.name()));
        senders.iter_mut().for_each(|sender| sender.write_all(&request).unwrap());
        // As `nc` does. Such a sender still gets its answer.
        senders[0].shutdown(Shutdown::Write).unwrap();
        expect_silence(&senders[0]);
        serve_from_now_on(collector);
        assert!(senders.iter_mut().all(|sender| protocol.is_acknowledged(sender)));
        let run = worker.terminate().exited(0);
        assert_eq!((run.count("sent"), run.count("repeated")), (6, 1));
    }
}

#[test]
fn a_key_or_chunk_id_that_is_used_again_for_other_events_is_no_repeat() {
    let sandbox = Sandbox::new();
    let forward = "{type: forward, address: '127.0.0.1:0', dedupe: true}";
    let worker = start(&sandbox, &HTTP.replace(']', &format!(", {forward}]")));
    for n in [0, 1, 1, 0] {
        web::post(&mut worker.connect("http"), "Idempotency-Key: 1\r\n", events("api", n..n + 1)).ok();
        fluent::deliver(&mut worker.connect("forward"), "1", fluent::entries("api", n + 10..n + 11));
    }
    let run = worker.terminate().exited(0);
    assert_eq!((numbers(run.text()), run.count("repeated")), (vec![0, 10, 1, 11], 4));
}

#[test]
fn a_sender_that_pipelines_its_chunks_is_seen_to_leave_too() {
    let (sandbox, collector, protocol) = (Sandbox::new(), Collector::down(), Protocol::Forward);
    let worker = relay(&sandbox, protocol, &collector);
    time_out(&worker, protocol, &protocol.request(0..1));
    let padding = ("padding", "x".repeat(200_000).into());
    let options = fluent::map([("chunk", "id".into()), padding]);
    let chunks = fluent::message(["app".into(), fluent::entries("api", 1..2).into(), options]).repeat(8);
    (0..3).for_each(|_| time_out(&worker, protocol, &chunks));
    worker.api().wait_for_metric("logweir_refused_lines_total", 3);
    serve_from_now_on(collector);
    assert_eq!(worker.terminate().exited(0).count("received"), 2);
}
