//! What a sink that is down does to the others.

use std::io::Write;
use std::net::TcpListener;

use super::protocol::{PROTOCOLS, Protocol};
use super::{API, expect_silence, numbers, start, web};
use crate::harness::{Collector, Sandbox, wait_for};

const IS_UP: &str = "logweir_sink_up{sink=\"archive\"}";

fn pipeline(protocol: Protocol, archive: &str) -> String {
    format!("{}{API}sinks: [{{type: stdout}}, {{id: archive, {archive}}}]", protocol.source(0))
}

#[test]
fn by_default_the_sender_waits_until_the_sink_is_back() {
    for protocol in PROTOCOLS {
        let (sandbox, collector) = (Sandbox::new(), Collector::down());
        let worker = start(&sandbox, &pipeline(protocol, &protocol.sink(&collector.address)));
        let mut sender = worker.connect(protocol.name());
        sender.write_all(&protocol.request(0..1)).unwrap();
        worker.api().wait_for_metric(IS_UP, 0);
        expect_silence(&sender);
        collector.listen();
        protocol.take(&collector)();
        assert!(protocol.is_acknowledged(&mut sender));
        assert_eq!(worker.api().metric(IS_UP), Some(1));
        assert_eq!(worker.terminate().exited(0).count("sent"), 1);
    }
}

#[test]
fn with_drop_a_sink_that_refuses_hangs_or_is_full_does_not_stop_the_rest() {
    let (refusing, hanging) = (Collector::down(), Collector::up());
    let [http, forward] = PROTOCOLS;
    for (protocol, archive) in [
        (http, http.sink(&refusing.address)),
        (http, forward.sink(&hanging.address)),
        (forward, http.sink(&hanging.address)),
        (forward, forward.sink(&refusing.address)),
        (forward, format!("type: tcp, address: '{}'", refusing.address)),
        (http, "type: file, path: /dev/full".into()),
    ] {
        let sandbox = Sandbox::new();
        let worker = start(&sandbox, &pipeline(protocol, &format!("{archive}, when_down: drop")));
        let mut sender = worker.connect(protocol.name());
        for n in 0..20 {
            sender.write_all(&protocol.request(n..n + 1)).unwrap();
            assert!(protocol.is_acknowledged(&mut sender), "{archive}");
        }
        let run = worker.terminate().exited(1);
        assert_eq!((numbers(run.text()), run.count("undelivered")), ((0..20).collect(), 20), "{archive}");
        assert_eq!(run.stderr.matches("sink archive cannot send").count(), 1, "{}", run.stderr);
        assert!(!run.stderr.contains("gave up waiting"), "{}", run.stderr);
    }
}

#[test]
fn with_drop_a_sink_that_is_back_gets_the_events_from_then_on() {
    let (sandbox, collector, http) = (Sandbox::new(), Collector::down(), Protocol::Http);
    let worker =
        start(&sandbox, &pipeline(http, &format!("{}, when_down: drop", http.sink(&collector.address))));
    let (api, mut sender) = (worker.api(), worker.connect("http"));
    web::post(&mut sender, "", "lost").ok();
    collector.listen();
    let mut receiver = collector.accept();
    let receiving = std::thread::spawn(move || {
        let serve = || web::read(&mut receiver).ok().inspect(|_| web::answer(&mut receiver, 200, ""));
        std::iter::from_fn(serve).map(|request| request.text().to_owned()).collect::<String>()
    });
    wait_for("the sink to be up", || {
        web::post(&mut sender, "", "kept").ok();
        api.metric(IS_UP).filter(|up| *up == 1)
    });
    assert!(worker.terminate().exited(1).stderr.contains("sink archive is sending to"));
    let received = receiving.join().unwrap();
    assert!(received.contains("kept") && !received.contains("lost"), "{received}");
}

#[test]
fn with_drop_lines_that_were_left_unread_and_cannot_go_again_fail_the_run() {
    let (sandbox, listener) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    let mut worker =
        start(&sandbox, &format!("sinks: [{{type: tcp, address: '{address}', when_down: drop}}]"));
    worker.feed("unread\n");
    let (receiver, _) = listener.accept().unwrap();
    receiver.peek(&mut [0]).unwrap();
    drop((listener, receiver));
    worker.wait_for_stderr("cannot send");
    let run = worker.finish().exited(1);
    assert!(run.stderr.contains("may not have read the last events"), "{}", run.stderr);
}
