//! The older query syntax reaches every place that takes a query.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Sandbox, Worker};

const FIELD: &str = "{\"env\":\"prod\"}\n";
const TAG: &str = "{\"tags\":[\"env:prod\"]}\n";

#[test]
fn the_flag_goes_with_run_and_query() {
    let sandbox = Sandbox::new();
    sandbox.write("in", [FIELD, TAG].concat());
    for (flag, left) in [("--include", FIELD), ("--exclude", TAG)] {
        let run = sandbox.run(&["--legacy-syntax", "--rate", "0/s", flag, "env:prod", "in"], "");
        assert_eq!(run.exited(0).text(), left);
    }
    let found = sandbox.command(&["query", "--legacy-syntax", "env:prod", "in"]).output().unwrap();
    assert_eq!(found.stdout, TAG.as_bytes());
}

#[test]
fn overrides_the_api_and_reloads_follow_the_key() {
    let pipeline = |is_legacy| {
        format!(
            "use_legacy_search_syntax: {is_legacy}\napi: {{address: '127.0.0.1:0'}}\nprocessors: [{{id: t, \
             type: throttle, threshold: 999, window: 1s, overrides: [{{include: 'env:prod', threshold: 0}}]}}]"
        )
    };
    let sandbox = Sandbox::new();
    let mut worker = sandbox.write("p.yaml", pipeline(true)).start(&["--config", "p.yaml"]);
    let (api, mut received) = (worker.api(), 0);
    let mut feed = |worker: &mut Worker| {
        worker.feed([FIELD, TAG].concat());
        received += 2;
        api.settled(received);
    };
    feed(&mut worker);
    api.send("PATCH", "/v1/processors/t", json!({"include": "env:prod", "threshold": 0, "overrides": []}))
        .ok();
    feed(&mut worker);
    api.send("PUT", "/v1/processors/t/overrides/x", json!({"include": "env:prod", "threshold": 999})).ok();
    feed(&mut worker);
    sandbox.write("p.yaml", pipeline(false));
    worker.signal(Signal::HUP);
    worker.wait_for_stderr("reloaded");
    feed(&mut worker);
    assert_eq!(worker.finish().exited(0).text(), [FIELD, FIELD, FIELD, TAG, TAG].concat());
}
