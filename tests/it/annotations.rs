//! `annotate` on overflow sinks, and `--dry-run --mark`.

use std::net::SocketAddr;

use opentelemetry_proto::tonic::common::v1::any_value;
use serde_json::{Value, json};

use crate::datadog::sink::Intake;
use crate::datadog::source::submit;
use crate::harness::{Collector, Finished, Sandbox, events, wait_for};
use crate::network::fluent::{self, array, event_time, map};
use crate::network::{API, start};
use crate::otlp::sink::{Backend, Protocol};
use crate::otlp::source::{Transport, logs_saying};

const ROUTE_ALL: &str =
    "processors: [{type: throttle, id: t, threshold: 0, window: 1, overflow_action: overflow_routing}]";

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn run(sandbox: &Sandbox, pipeline: &str, flags: &[&str], input: &str) -> Finished {
    sandbox.write("p.yaml", pipeline).run(&[&["-c", "p.yaml"], flags].concat(), input)
}

fn replay(sandbox: &Sandbox, flags: &[&str]) -> String {
    String::from_utf8(sandbox.command(&["replay", "kept"]).args(flags).output().unwrap().stdout).unwrap()
}

#[test]
fn only_the_annotating_sinks_get_the_processor_override_and_group() {
    let pipeline = "
processors:
  - {type: throttle, id: t, threshold: 1, window: 1h, group_by: [service], overflow_action: overflow_routing,
     overrides: [{id: quiet, include: 'service:b', threshold: 0}, {include: 'service:c', threshold: 0}]}
  - {type: filter, id: f, include: '-service:d', overflow_action: overflow_routing}
overflow:
  - {type: file, path: plain}
  - {type: file, path: annotated, annotate: true}
  - {type: archive, path: kept, annotate: true}";
    let (sandbox, excess) =
        (Sandbox::new(), ["a", "b", "c", "d"].map(|service| events(service, 1..2)).concat());
    let run = run(&sandbox, pipeline, &[], &(events("a", 0..1) + &excess)).exited(0);
    assert_eq!((run.text(), run.count("overflowed")), (&*events("a", 0..1), 4));
    assert_eq!(sandbox.read("plain"), excess);
    let expected = [
        json!({"processor": "t", "override": null, "group": {"service": "a"}}),
        json!({"processor": "t", "override": "quiet", "group": {"service": "b"}}),
        json!({"processor": "t", "override": "service:c", "group": {"service": "c"}}),
        json!({"processor": "f", "override": null, "group": {}}),
    ];
    let annotated = excess.lines().zip(expected);
    let annotated = annotated.map(|(line, object)| line.replace('}', &format!(",\"logweir\":{object}}}\n")));
    assert_eq!(sandbox.read("annotated"), annotated.collect::<String>());
    assert_eq!(replay(&sandbox, &[]), sandbox.read("annotated"));
    assert_eq!(replay(&sandbox, &["--include", "logweir.override:quiet"]).lines().count(), 1);
}

#[test]
fn every_event_takes_the_object_and_keeps_its_own() {
    // `%` stands for the object's members.
    let cases = [
        ("", "plain \"text\"\r\n", "{\"message\":\"plain \\\"text\\\"\",\"logweir\":{%}}\r\n"),
        ("", "{\"logweir\":{\"a\":1},\"b\":2}\n", "{\"logweir\":{%,\"previous\":{\"a\":1}},\"b\":2}\n"),
        ("", "{\"logweir\":7}\n", "{\"logweir\":{%,\"previous\":7}}\n"),
        ("format: text", "one\n", "{\"message\":\"one\",\"logweir\":{%}}\n"),
        ("format: text, multiline_start: '^a'", "a\n b\n", "{\"message\":\"a\\n b\",\"logweir\":{%}}\n"),
        ("format: text, envelope: true", "one\n", "{\"message\":\"one\",\"file\":\"in\",\"logweir\":{%}}\n"),
        ("format: logfmt", "a=1\nwords\n", "a=1 logweir.processor=t\nwords logweir.processor=t\n"),
        ("regex: '(?<a>.)'", "one\r\n", "one logweir.processor=t\r\n"),
        (
            "format: syslog",
            "<13>1 - h a - - - hi\n",
            "<13>1 - h a - - [logweir@32473 logweir.processor=\"t\"] hi\n",
        ),
        (
            "format: syslog",
            "<13>Mar  4 10:00:00 h a: hi\n",
            "<13>Mar  4 10:00:00 h a: hi logweir.processor=t\n",
        ),
        ("format: cri", "2026 stdout F hi\n", "2026 stdout F {\"message\":\"hi\",\"logweir\":{%}}\n"),
        (
            "format: cri",
            "2026 stderr P {\"logweir\"\n2026 stderr F :1}\n",
            "2026 stderr F {\"logweir\":{%,\"previous\":1}}\n",
        ),
        (
            "format: docker",
            "{\"log\":\"hi\\n\",\"stream\":\"stdout\",\"time\":\"2026\"}\n",
            "{\"log\":\"hi\\n\",\"stream\":\"stdout\",\"time\":\"2026\",\"logweir\":{%}}\n",
        ),
    ];
    for (source, input, expected) in cases {
        let expected = expected.replace('%', r#""processor":"t","override":null,"group":{}"#);
        let pipeline = format!(
            "sources: [{{type: file, path: in, {source}}}]\n{ROUTE_ALL}\noverflow: [{{type: file, path: out, annotate: true}}]"
        );
        let sandbox = Sandbox::new();
        run(sandbox.write("in", input), &pipeline, &[], "").exited(0);
        assert_eq!(sandbox.read("out"), expected);
        assert_eq!(run(&sandbox, &pipeline, &["--dry-run", "--mark"], "").exited(0).text(), expected);
    }
}

#[test]
fn annotated_text_is_replayed_by_its_pattern() {
    let pipeline = format!(
        "sources: [{{type: stdin, format: text}}]\n{ROUTE_ALL}\noverflow: [{{type: archive, path: kept, annotate: true}}]"
    );
    let sandbox = Sandbox::new();
    run(&sandbox, &pipeline, &[], "retry 1\nup\n").exited(0);
    assert_eq!(lines(&replay(&sandbox, &["--group", "_pattern_=retry <*>"]))[0]["message"], "retry 1");
}

#[test]
fn every_protocol_carries_it_to_every_sink() {
    type Send = fn(SocketAddr);
    let sources: [(_, Send); 3] = [
        ("forward", |address| {
            let entry = array([event_time(7), map([("message", "hi".into())])]);
            fluent::deliver(&mut std::net::TcpStream::connect(address).unwrap(), "id", vec![entry]);
        }),
        ("datadog_agent", |address| {
            submit(address, "key", json!([{"message": "hi"}]).to_string()).accepted()
        }),
        ("otlp", |address| Transport::Protobuf.export(address, &logs_saying("hi", "cart", 0..1)).ok()),
    ];
    for (source, send) in sources {
        let (intake, backend, collector) = (Intake::start(), Backend::start(Protocol::Http), Collector::up());
        let sinks = [
            "{type: file, path: plain}".into(),
            "{type: file, path: annotated, annotate: true}".into(),
            intake.sink("api_key: key, annotate: true").replace("id: out,", ""),
            backend.sink("annotate: true"),
            format!(
                "{{type: forward, address: '{}', require_ack: false, annotate: true}}",
                collector.address
            ),
        ];
        let pipeline = format!(
            "sources: [{{type: {source}, address: '127.0.0.1:0'}}]\n{ROUTE_ALL}\noverflow: [{}]",
            sinks.join(",")
        );
        let sandbox = Sandbox::new();
        let worker = start(&sandbox, &pipeline);
        send(worker.address(source));
        let mut stream = collector.accept();
        let (_, forwarded) = fluent::receive(&mut stream, 1).remove(0);
        wait_for("the vendors", || (intake.entries().len() + backend.records().len() == 2).then_some(()));
        assert_eq!(worker.terminate().exited(0).count("overflowed"), 1);

        assert!(!sandbox.read("plain").contains("logweir"), "{source}");
        let line = lines(&sandbox.read("annotated")).remove(0);
        assert_eq!([&line["message"], &line["logweir"]["processor"]], ["hi", "t"], "{source}");
        assert_eq!(forwarded[1]["logweir"]["processor"].as_str(), Some("t"), "{source}");
        let message = intake.entries()[0]["message"].as_str().unwrap().to_owned();
        assert_eq!(lines(&message)[0]["logweir"]["processor"], "t", "{source}");
        let attribute = backend.records().remove(0).attributes.into_iter().find(|pair| pair.key == "logweir");
        let value = attribute.and_then(|pair| pair.value?.value);
        assert!(
            matches!(value, Some(any_value::Value::KvlistValue(map)) if map.values[0].key == "processor")
        );
    }
}

#[test]
fn the_marked_events_are_those_that_would_have_been_dropped() {
    let pipeline = "
processors:
  - {type: throttle, threshold: 1, window: 1h, overflow_action: no_action}
  - {type: filter, id: f, include: '-service:noise'}
  - {type: dedupe, id: d, mode: match, fields: [service, n]}
  - {type: sample, id: s, include: 'service:b', rate: 2}
  - {type: throttle, id: t, threshold: 4, window: 1h, group_by: [service]}
  - {type: quota, id: q, name: q, limit: {enforce: events, limit: 6}}
  - {type: throttle, threshold: 1, window: 1ms, overflow_action: delay}";
    let input = [events("noise", 0..9), events("a", 0..2), events("a", 0..7), events("b", 0..8)].concat();
    let sandbox = Sandbox::new();
    let marked = run(&sandbox, pipeline, &["--dry-run", "--mark"], &input).exited(0);
    assert_eq!([marked.count("sent"), marked.count("dropped")], [26, 0]);
    let (excess, rest): (Vec<_>, Vec<_>) =
        marked.text().split_inclusive('\n').partition(|line| line.contains("logweir"));
    assert_eq!(rest.concat(), run(&sandbox, pipeline, &[], &input).exited(0).text());
    let by: String =
        lines(&excess.concat()).iter().map(|it| it["logweir"]["processor"].as_str().unwrap()).collect();
    assert_eq!(by, "fffffffffddtttssqsqs");
}

#[test]
fn marks_outlast_changes_through_the_api_and_add_no_count() {
    let throttle = "{type: throttle, id: t, threshold: 9, window: 1h, count_field: count}";
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", format!("{API}processors: [{throttle}]"));
    let mut worker = sandbox.start(&["-c", "p.yaml", "--dry-run", "--mark"]);
    let api = worker.api();
    api.send("PATCH", "/v1/processors/t", json!({"threshold": 10})).ok();
    api.send("PUT", "/v1/processors/t/overrides/clamp", json!({"include": "service:a", "threshold": 0})).ok();
    worker.feed(events("a", 0..1) + &events("b", 0..1));
    let found = lines(worker.finish().exited(0).text());
    assert_eq!(found[0]["logweir"], json!({"processor": "t", "override": "clamp", "group": {}}));
    assert_eq!(found[1], json!({"service": "b", "n": 0}));
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let refusal = sandbox.run(&["--rate", "1/s", "--mark"], "").exited(2).stderr;
    assert!(refusal.contains("--mark") && refusal.contains("add --dry-run"), "{refusal}");
    let throttle = "processors: [{type: throttle, threshold: 1, window: 1, overflow_action: no_action}]";
    let pipeline = format!("{throttle}\nsinks: [{{type: stdout, annotate: true}}]");
    let refusal = run(&sandbox, &pipeline, &[], "").exited(2).stderr;
    assert!(refusal.contains("`annotate`") && refusal.contains("under `overflow`"), "{refusal}");
    assert!(
        run(&sandbox, throttle, &["--dry-run", "--mark"], "").exited(0).stderr.contains("nothing to mark")
    );
}
