//! `explain --api`.

use serde_json::json;

use super::{explain, succeeded, traces};
use crate::harness::{Collector, Sandbox};

const PIPELINE: &str = r#"
api: {address: '127.0.0.1:0', token: sesame}
overflow: [{type: file, path: excess.log}]
processors:
  - id: prod
    include: "-env:dev"
    processors:
      - {id: noisy, type: throttle, threshold: 3, window: 300d, group_by: [service], total: {threshold: 99},
         prefer: ["status:error"], overrides: [{id: clamp, include: "service:cart", threshold: 2}]}
  - {type: quota, limit: {enforce: bytes, limit: 1MB}, overflow_action: overflow_routing,
     overrides: [{fields: [{name: service, value: api}], limit: {enforce: events, limit: 1}}]}
  - {type: filter, include: "-status:debug"}
  - {type: sample, percentage: 50, include: "service:web"}
  - {type: dedupe, fields: [n], enabled: false}
"#;

#[test]
fn it_uses_the_processors_in_force() {
    let sandbox = Sandbox::new();
    let worker = sandbox.write("p.yaml", PIPELINE).start(&["-c", "p.yaml"]);
    let (address, api) =
        (worker.address("api").to_string(), worker.api().with("Authorization", "Bearer sesame"));
    let line = |service| format!("{}\n", json!({"service": service}));
    let input = ["cart", "api", "web"].map(line).concat().repeat(4) + "{\"env\":\"dev\"}\n";
    let live = ["-c", "p.yaml", "--api", &address];
    let mut on_worker = traces(&sandbox, &live, &input);
    for step in on_worker.iter_mut().flat_map(|trace| trace["processors"].as_array_mut().unwrap()) {
        step.as_object_mut().unwrap().shift_remove("worker");
    }
    assert_eq!(on_worker, traces(&sandbox, &live[..2], &input));

    let clamp = json!({"include": "service:cart", "threshold": 0, "ttl": "1h"});
    api.send("PUT", "/v1/processors/noisy/overrides/clamp", clamp).ok();
    api.send("PATCH", "/v1/processors/noisy", json!({"threshold": 7})).ok();
    let shown = succeeded(explain(&sandbox, &live, line("cart") + &line("api")));
    for words in
        ["emergency override clamp: `service:cart` matches", "=> dropped by noisy", "limit 7 events in 300d"]
    {
        assert!(shown.contains(words), "{shown}");
    }
    assert!(!shown.contains("sesame"));

    let without_file = |token| {
        let mut command = sandbox.command(&["explain", "--api", &address, "stdin"]);
        command.env("LOGWEIR_API_TOKEN", token).output().unwrap()
    };
    assert_eq!(succeeded(without_file("sesame")), shown.replace("sent to stdout", "sent to the sinks"));
    let refused = without_file("");
    assert_eq!(refused.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("LOGWEIR_API_TOKEN"), "{refused:?}");
    assert_eq!(worker.finish().exited(0).count("received"), 0);
}

#[test]
fn it_needs_a_worker_and_no_limit_of_its_own() {
    let down = Collector::down();
    for (more, code, words) in
        [(&[][..], 1, "cannot reach a worker"), (&["-r", "1/s"], 2, "cannot be used with")]
    {
        let output = explain(&Sandbox::new(), &[&["--api", &down.address], more].concat(), "a\n");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}

#[test]
fn it_shows_the_room_that_a_group_has_on_the_worker() {
    let pipeline = "
api: {address: '127.0.0.1:0'}
processors:
  - {id: a/b, type: throttle, threshold: 5, window: 300d, group_by: [service],
     overrides: [{include: 'status:debug', threshold: 0}, {include: 'service:vip', unlimited: true}]}
  - {id: cap, type: quota, limit: {enforce: bytes, limit: 1MB}}";
    let sandbox = Sandbox::new();
    let mut worker = sandbox.write("p.yaml", pipeline).start(&["-c", "p.yaml"]);
    let line = |service: &str| format!("{}\n", json!({"service": service}));
    let long = "é&\n".repeat(100);
    let debug = format!("{}\n", json!({"service": "web", "status": "debug"}));
    worker.feed(line("cart").repeat(8) + &line(&long).repeat(6) + &debug + &line("car").repeat(2));
    worker.wait_for_lines(12);
    let live = ["--api", &worker.address("api").to_string()];
    for (service, state, end) in [
        (
            "cart",
            "0 events left; 3 excess so far",
            "dropped by a/b on the worker now; with room, sent to the sinks",
        ),
        (&long, "0 events left; 1 excess so far", "dropped by a/b"),
        ("car", "3 events left; 0 excess so far", "sent"),
        ("web", "room unknown, since the group's last event came under another limit", "sent"),
        ("new", "it has no record of this group", "sent"),
    ] {
        let shown = succeeded(explain(&sandbox, &live, line(service)));
        assert!(shown.contains(&format!("on the worker now: {state}")), "{shown}");
        assert!(shown.contains(&format!("=> {end}")), "{shown}");
    }
    let [cart, vip] = &traces(&sandbox, &live, line("cart") + &line("vip"))[..] else { panic!() };
    assert_eq!(cart["processors"][0]["worker"], json!({"has_room": false, "remaining": 0, "excess": 3}));
    assert_eq!(cart["processors"][1]["worker"]["has_room"], true);
    assert_eq!(cart["outcome_on_worker"], "dropped");
    assert!(vip["processors"][0]["worker"].is_null() && vip["outcome_on_worker"].is_null(), "{vip}");

    let many: String = (0..1000).map(|n| line(&format!("s{n}"))).collect();
    assert!(succeeded(explain(&sandbox, &live, many)).contains("too many groups to ask about"));
    worker.finish().exited(0);
}
