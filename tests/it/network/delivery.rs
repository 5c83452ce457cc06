//! The promise of an acknowledgement, for each protocol that has one.

use std::collections::HashSet;
use std::io::Write;
use std::net::TcpStream;
use std::thread::{self, sleep};
use std::time::Duration;

use rustix::process::Signal;

use super::protocol::Protocol::{Forward, Http};
use super::protocol::{PROTOCOLS, Protocol};
use super::{expect_silence, start};
use crate::fleet::free_port;
use crate::harness::{Collector, DEADLINE, Sandbox, wait_for};

#[test]
fn no_ack_comes_before_every_sink_has_given_its_own() {
    let throttle = "{type: throttle, include: 'service:noisy', threshold: 0, window: 1, overflow_action: overflow_routing}";
    for (source, sink, last) in
        [(Http, Http, 0), (Http, Forward, 2), (Forward, Http, 2), (Forward, Forward, 1)]
    {
        let (sandbox, collectors) = (Sandbox::new(), [(); 3].map(|()| Collector::up()));
        let [one, two, overflow] = collectors.each_ref().map(|collector| sink.sink(&collector.address));
        let sinks = format!("sinks: [{{{one}}}, {{{two}}}]\noverflow: [{{{overflow}}}]");
        let worker = start(&sandbox, &format!("{}processors: [{throttle}]\n{sinks}", source.source(0)));
        let mut sender = worker.connect(source.name());
        sender.write_all(&source.request(0..1)).unwrap();
        let mut acks: Vec<_> = collectors.iter().map(|collector| sink.take(collector)).collect();
        let last = acks.remove(last);
        acks.into_iter().for_each(|acknowledge| acknowledge());
        expect_silence(&sender);
        last();
        assert!(source.is_acknowledged(&mut sender));
        let run = worker.terminate().exited(0);
        assert_eq!((run.count("sent"), run.count("overflowed")), (1, 1));
    }
}

#[test]
fn what_delay_holds_is_acknowledged() {
    for protocol in PROTOCOLS {
        let sandbox = Sandbox::new();
        let delay = "processors: [{type: throttle, threshold: 1, window: 1h, overflow_action: delay}]";
        let worker = start(&sandbox, &format!("{}{delay}", protocol.source(0)));
        let mut sender = worker.connect(protocol.name());
        sender.write_all(&protocol.request(0..5)).unwrap();
        assert!(protocol.is_acknowledged(&mut sender) && worker.stdout().lines().count() == 1);
        assert_eq!(worker.terminate().exited(0).count("sent"), 10);
    }
}

#[test]
fn a_signal_lets_what_has_arrived_be_delivered_and_acknowledged() {
    for protocol in PROTOCOLS {
        let (sandbox, collector) = (Sandbox::new(), Collector::up());
        let sink = protocol.sink(&collector.address);
        let worker = start(&sandbox, &format!("{}sinks: [{{{sink}}}]", protocol.source(0)));
        let [mut sender, mut halfway, _idle] = [(); 3].map(|()| worker.connect(protocol.name()));
        let request = protocol.request(0..1);
        sender.write_all(&request).unwrap();
        halfway.write_all(&request[..request.len() - 1]).unwrap();
        let acknowledge = protocol.take(&collector);
        worker.signal(Signal::TERM);
        assert!(!protocol.is_acknowledged(&mut halfway));
        expect_silence(&sender);
        acknowledge();
        assert!(protocol.is_acknowledged(&mut sender));
        let run = worker.wait().exited(0);
        assert_eq!(["received", "sent", "refused"].map(|figure| run.count(figure)), [2, 1, 1]);
    }
}

#[test]
fn what_a_failed_sink_or_the_timeout_loses_is_never_acknowledged() {
    let collector = Collector::down();
    for protocol in PROTOCOLS {
        for (sink, fails) in
            [("type: file, path: /dev/full".into(), true), (protocol.sink(&collector.address), false)]
        {
            let sandbox = Sandbox::new();
            let worker =
                start(&sandbox, &format!("{}sinks: [{{{sink}}}]\nshutdown_timeout: 1", protocol.source(0)));
            let mut sender = worker.connect(protocol.name());
            sender.write_all(&protocol.request(0..3)).unwrap();
            if !fails {
                worker.wait_for_stderr("cannot send");
                worker.signal(Signal::TERM);
            }
            assert!(!protocol.is_acknowledged(&mut sender));
            assert_eq!(worker.wait().exited(1).count("undelivered"), 3);
        }
    }
}

/// Sends until it has an ack, as Fluent Bit and Vector do when they are told to.
fn insist(protocol: Protocol, port: u16, connection: &mut Option<TcpStream>, request: &[u8]) {
    wait_for("an ack", || {
        let mut sender = connection.take().or_else(|| TcpStream::connect(("127.0.0.1", port)).ok())?;
        sender.set_read_timeout(Some(DEADLINE)).unwrap();
        sender.write_all(request).ok()?;
        protocol.is_acknowledged(&mut sender).then(|| *connection = Some(sender))
    });
}

/// The receiver is a second logweir, which writes a file.
fn survive_kills(source: Protocol, sink: Protocol) {
    const BATCH: usize = 50;
    let (sandbox, ports) = (Sandbox::new(), [free_port(), free_port()]);
    let pipelines = [
        format!("{}sinks: [{{{}}}]", source.source(ports[0]), sink.sink(&format!("127.0.0.1:{}", ports[1]))),
        format!("{}sinks: [{{type: file, path: out}}]", sink.source(ports[1])),
    ];
    let mut sent = 0;
    let _workers = thread::scope(|scope| {
        let killer = scope.spawn(|| {
            let mut rng = fastrand::Rng::with_seed(crate::harness::seed());
            let mut workers = pipelines.each_ref().map(|pipeline| Some(start(&sandbox, pipeline)));
            for _ in 0..12 {
                let before = sandbox.read("out").len();
                wait_for("events to flow", || (sandbox.read("out").len() > before).then_some(()));
                sleep(Duration::from_millis(rng.u64(..30)));
                let victim = rng.usize(..2);
                workers[victim] = None;
                sleep(Duration::from_millis(rng.u64(..30)));
                workers[victim] = Some(start(&sandbox, &pipelines[victim]));
            }
            workers
        });
        let mut connection = None;
        while !killer.is_finished() {
            insist(source, ports[0], &mut connection, &source.request(sent..sent + BATCH));
            sent += BATCH;
        }
        killer.join().unwrap()
    });
    // A kill may leave half a line.
    let output = sandbox.read("out");
    let whole = output.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let arrived: HashSet<_> = whole.map(|event| event["n"].as_u64().unwrap() as usize).collect();
    assert_eq!((0..sent).find(|n| !arrived.contains(n)), None, "of {sent}");
    assert!(sent > 0 && !output.contains("noisy"));
}

#[test]
fn every_admitted_event_survives_kills_from_forward_to_forward() {
    survive_kills(Forward, Forward);
}

#[test]
fn every_admitted_event_survives_kills_from_http_to_http() {
    survive_kills(Http, Http);
}
