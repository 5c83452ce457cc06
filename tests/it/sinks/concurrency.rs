//! What a sink does while it waits for an answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use super::receiver::Protocol::Http;
use super::receiver::Reaction::{Refuse, Take};
use super::receiver::Receiver;
use super::{all, padded, send_file};
use crate::harness::{Collector, Sandbox, events};
use crate::network::{API, expect_silence, fluent, start, web};
use crate::quota::within_one_day;

#[test]
fn http_has_as_many_requests_in_flight_as_concurrency_allows() {
    for (keys, allowed) in [("", 1), ("concurrency: 3", 3)] {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let sink =
            format!("{{type: http, url: 'http://{}', max_request_events: 1, {keys}}}", collector.address);
        let worker = send_file(&sandbox, &events("api", 0..2 * allowed), &sink);
        let mut connections: Vec<_> = (0..allowed).map(|_| collector.accept()).collect();
        for _ in 0..2 {
            connections.iter_mut().for_each(|connection| drop(web::read(connection).unwrap()));
            expect_silence(&connections[0]);
            connections.iter_mut().for_each(|connection| web::answer(connection, 200, ""));
        }
        assert_eq!(worker.wait().exited(0).count("sent"), 2 * allowed as u64);
    }
}

#[test]
fn forward_sends_chunks_ahead_of_their_acks_and_again_in_order() {
    let (sandbox, collector) = (Sandbox::new(), Collector::up());
    let sink = format!("{{type: forward, address: '{}', max_request_events: 1}}", collector.address);
    let worker = send_file(&sandbox, &events("api", 0..3), &sink);
    let mut receiver = collector.accept();
    let chunks = [(); 3].map(|()| fluent::read(&mut receiver));
    fluent::acknowledge(&mut receiver, &chunks[0]);
    drop(receiver);
    let mut receiver = collector.accept();
    for chunk in &chunks[1..] {
        assert_eq!(&fluent::read(&mut receiver), chunk);
        fluent::acknowledge(&mut receiver, chunk);
    }
    assert_eq!(worker.wait().exited(0).count("sent"), 3);
}

#[test]
fn auto_finds_a_receiver_s_capacity_and_gets_few_429s() {
    const CAPACITY: usize = 6;
    let (busy, busiest) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let most = busiest.clone();
    let receiver = Receiver::start(Http, move |_| {
        let now = busy.fetch_add(1, SeqCst) + 1;
        if now <= CAPACITY {
            most.fetch_max(now, SeqCst);
            sleep(Duration::from_millis(50));
        }
        busy.fetch_sub(1, SeqCst);
        if now <= CAPACITY { Take } else { Refuse(429) }
    });
    let sink = receiver.sink("concurrency: auto, max_request_events: 10");
    send_file(&Sandbox::new(), &events("api", 0..4000), &sink).wait().exited(0);
    assert_eq!((receiver.distinct(), receiver.taken().len()), (all(0..4000), 4000));
    assert!(
        busiest.load(SeqCst) == CAPACITY && receiver.count(Refuse(429)) < 20,
        "{}",
        receiver.count(Refuse(429))
    );
}

#[test]
fn the_few_events_that_pass_do_not_hold_up_the_many_that_are_dropped() {
    let (sandbox, never_answers) = (Sandbox::new(), Collector::up());
    let noise = padded(0..100, 1000).replace("{\"n", "{\"service\":\"noisy\",\"n");
    sandbox.write("in", (0..400).map(|n| events("api", n..n + 1) + &noise).collect::<String>());
    let sink = format!("sinks: [{{type: http, url: 'http://{}'}}]", never_answers.address);
    let worker = start(&sandbox, &format!("sources: [{{type: file, path: in}}]\n{API}{sink}"));
    worker.api().wait_for_metric("logweir_events_total{outcome=\"dropped\"}", 40_000);
}

#[test]
fn a_quota_takes_its_leases_without_waiting_for_a_receiver_and_a_kill_cannot_exceed_it() {
    within_one_day(|| {
        let (sandbox, never_answers) = (Sandbox::new(), Collector::up());
        let quota = "data_dir: data\nprocessors: [{type: quota, limit: {enforce: events, limit: 1000}}]\n";
        let sink = format!("sinks: [{{type: http, url: 'http://{}'}}]", never_answers.address);
        let mut worker = start(&sandbox, &format!("{quota}{API}{sink}"));
        worker.feed(events("api", 0..600));
        worker
            .api()
            .wait_for_metric("logweir_processor_events_total{processor=\"quota\",outcome=\"admitted\"}", 600);
        drop(worker);
        let mut worker = start(&sandbox, quota);
        worker.feed(events("api", 0..1000));
        assert!((390..=400).contains(&worker.finish().exited(0).count("sent")));
    });
}
