//! SIGHUP, `--watch-config` and SIGUSR1.

use std::fs;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::symlink;
use std::sync::mpsc;
use std::thread;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Sandbox, Worker, events, wait_for};
use crate::quota::within_one_day;

const NOISY: &str = "/v1/processors/noisy";
const APPLIED: &str = r#"logweir_reloads_total{outcome="applied"}"#;
const REFUSED: &str = r#"logweir_reloads_total{outcome="refused"}"#;

/// `more` may add processors, and then top-level keys.
fn pipeline(threshold: u64, more: &str) -> String {
    format!(
        "api: {{address: '127.0.0.1:0'}}\nprocessors:\n\
         - {{id: noisy, type: throttle, include: 'service:hot', threshold: {threshold}, window: 300d}}\n{more}"
    )
}

fn quota(name: &str) -> String {
    format!("- {{id: {name}, type: quota, limit: {{enforce: events, limit: 1000}}}}\n")
}

/// Returns once the worker has acted on the file.
fn reload(sandbox: &Sandbox, worker: &Worker, file: &str) {
    let api = worker.api();
    let reloads = || api.metric(APPLIED).unwrap() + api.metric(REFUSED).unwrap();
    let before = reloads();
    sandbox.write("p.yaml", file);
    worker.signal(Signal::HUP);
    wait_for("the reload", || (reloads() > before).then_some(()));
}

#[test]
fn reloads_and_patches_during_a_flood_lose_nothing_and_refill_nothing() {
    const ROUNDS: usize = 200;
    const CHUNK: usize = 300;
    let sandbox = Sandbox::new();
    let source = "sources: [{type: tcp, address: '127.0.0.1:0'}]";
    let worker = sandbox.write("p.yaml", pipeline(1000, source)).start(&["-c", "p.yaml"]);
    let api = worker.api();
    // A full bucket would rightly grow with its burst.
    worker.connect("tcp").write_all(events("hot", 0..1).as_bytes()).unwrap();
    api.settled(1);

    let senders = ["a", "b", "c"].map(|name| {
        let (mut client, (go, rounds)) = (worker.connect("tcp"), mpsc::channel());
        let sender = thread::spawn(move || {
            for round in rounds {
                let chunk = events(name, round * CHUNK..(round + 1) * CHUNK) + &events("hot", 0..CHUNK / 10);
                client.write_all(chunk.as_bytes()).unwrap();
            }
            client.shutdown(Shutdown::Write).unwrap();
            assert_eq!(client.read(&mut [0]).unwrap(), 0);
        });
        (go, sender)
    });
    for round in 0..ROUNDS {
        // The second processor comes and goes, so batches under way were read for another plan.
        let second = "- {type: throttle, threshold: 1000000, window: 1, group_by: [service, n]}\n";
        senders.iter().for_each(|(go, _)| go.send(round).unwrap());
        api.send("PATCH", NOISY, json!({"threshold": 2000 + round})).ok();
        reload(&sandbox, &worker, &pipeline(1000 + round as u64, &(second.repeat(round % 2) + source)));
    }
    for (go, sender) in senders {
        drop(go);
        sender.join().unwrap();
    }
    assert_eq!(api.metric(APPLIED), Some(ROUNDS as u64));
    let finished = worker.terminate().exited(0);
    let lines_of = |name: &str| -> String {
        let mark = format!("\"{name}\"");
        finished.text().split_inclusive('\n').filter(|line| line.contains(&mark)).collect()
    };
    for name in ["a", "b", "c"] {
        assert!(lines_of(name) == events(name, 0..ROUNDS * CHUNK), "the events of {name} differ");
    }
    assert_eq!(lines_of("hot").lines().count(), 1000);
}

#[test]
fn a_reload_undoes_patches_and_sets_flow_control_and_the_quotas() {
    let sandbox = Sandbox::new();
    let worker = sandbox.write("p.yaml", pipeline(5, "")).start(&["-c", "p.yaml"]);
    let api = worker.api();
    api.send("PATCH", NOISY, json!({"threshold": 1})).ok();
    api.send("PATCH", "/v1/limits", json!({"launch_threshold": 3})).ok();
    let file =
        pipeline(5, "flow_control: {runs_threshold: 7}").replace("api: {", "api: {reads_per_minute: 99, ");
    reload(&sandbox, &worker, &file);
    assert_eq!(api.get(NOISY)["threshold"], 5);
    let quotas = api.get("/v1/limits")["quotas"].take();
    assert_eq!([0, 1, 3].map(|place| quotas[place]["value"].clone()), [1000, 7, 99]);
    assert!(!worker.stderr().contains("restart"), "{}", worker.stderr());
}

#[test]
fn a_bad_file_is_reported_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let worker = sandbox.write("p.yaml", pipeline(5, "")).start(&["-c", "p.yaml"]);
    let api = worker.api();
    api.send("PATCH", NOISY, json!({"threshold": 6})).ok();
    let state = || (api.get("/v1/processors"), api.get("/v1/limits")["quotas"][1].take());
    let before = state();
    let routing = "- {type: throttle, threshold: 1, window: 1, overflow_action: overflow_routing}\n\
                   overflow: [{type: file, path: excess}]\nflow_control: {runs_threshold: 7}";
    for (file, report) in [
        (pipeline(9, "- {type: throttle, treshold: 1}"), "p.yaml:4:20: processors[1].treshold"),
        (pipeline(9, "- {type: ["), "p.yaml:5"),
        (String::new(), "the file is empty"),
        (pipeline(9, routing), "the change to overflow, which needs a restart"),
    ] {
        reload(&sandbox, &worker, &file);
        worker.wait_for_stderr(report);
    }
    fs::remove_file(sandbox.path("p.yaml")).unwrap();
    worker.signal(Signal::HUP);
    api.wait_for_metric(REFUSED, 5);
    assert_eq!((state(), api.metric("logweir_last_reload_successful")), (before, Some(0)));
    worker.finish().exited(0);
}

#[test]
fn other_changes_are_named_as_needing_a_restart() {
    let sandbox = Sandbox::new();
    let worker = sandbox.write("p.yaml", pipeline(5, "")).start(&["-c", "p.yaml"]);
    let file = pipeline(9, "sinks: [{type: file, path: out}]").replace("api: {", "api: {token: s3cret, ");
    reload(&sandbox, &worker, &file);
    worker.wait_for_stderr("the change to sinks, api needs a restart");
    assert_eq!(worker.api().get(NOISY)["threshold"], 9);
    assert!(!sandbox.path("out").exists() && !worker.stderr().contains("s3cret"));
}

#[test]
fn flags_still_apply_after_a_reload() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", pipeline(1, "sources: [{type: file, path: absent}]"));
    let mut worker = sandbox.start(&["-c", "p.yaml", "--dry-run", "--time-field", "n", "-"]);
    reload(&sandbox, &worker, &pipeline(2, "sources: [{type: file, path: absent}]"));
    worker.feed(events("hot", 0..5));
    let finished = worker.finish().exited(0);
    assert_eq!((finished.count("sent"), &finished.report["processors"][0]["excess"]), (5, &json!(3)));
    assert!(!finished.stderr.contains("restart"), "{}", finished.stderr);
}

#[test]
fn a_quota_may_be_added_removed_and_added_again_without_forfeit() {
    within_one_day(|| {
        let sandbox = Sandbox::new();
        let mut worker = sandbox.write("p.yaml", pipeline(5, "")).start(&["-c", "p.yaml"]);
        for (round, more) in (1..).zip([quota("daily"), String::new(), quota("daily")]) {
            reload(&sandbox, &worker, &pipeline(5, &more));
            worker.feed(events("api", 0..603));
            worker.api().settled(round * 603);
        }
        assert_eq!(worker.finish().exited(0).count("sent"), 1000 + 603);
    });
}

#[test]
fn a_quota_whose_store_cannot_be_opened_changes_nothing() {
    let sandbox = Sandbox::new();
    let holder = sandbox.write("other.yaml", pipeline(5, &quota("taken"))).start(&["-c", "other.yaml"]);
    holder.api();
    let worker = sandbox.write("p.yaml", pipeline(5, &quota("own"))).start(&["-c", "p.yaml"]);
    let api = worker.api();
    let before = api.get("/v1/processors");
    reload(&sandbox, &worker, &pipeline(9, &quota("taken")));
    worker.wait_for_stderr("locked by another process");
    api.send("PATCH", "/v1/processors/own", json!({"name": "taken"})).refused(400, "locked");
    assert_eq!(api.get("/v1/processors"), before);
}

#[test]
fn a_watched_file_is_followed_through_writes_renames_and_swapped_links() {
    let sandbox = Sandbox::new();
    let point = |link: &str, target: &str| {
        symlink(target, sandbox.path("link")).unwrap();
        fs::rename(sandbox.path("link"), sandbox.path(link)).unwrap();
    };
    // As Kubernetes lays out a ConfigMap.
    for (directory, threshold) in [("first", 1), ("second", 2)] {
        fs::create_dir(sandbox.path(directory)).unwrap();
        sandbox.write(&format!("{directory}/p.yaml"), pipeline(threshold, ""));
    }
    point("..data", "first");
    point("p.yaml", "..data/p.yaml");
    let worker = sandbox.start(&["-c", "p.yaml", "--watch-config"]);
    let api = worker.api();
    let expect = |reloads: u64| {
        api.wait_for_metric(APPLIED, reloads);
        assert_eq!(api.get(NOISY)["threshold"], reloads + 1);
    };
    expect(0);
    point("..data", "second");
    expect(1);
    sandbox.write("p.yaml", pipeline(3, ""));
    expect(2);
    fs::remove_file(sandbox.path("p.yaml")).unwrap();
    worker.wait_for_stderr("cannot read the pipeline file");
    fs::rename(sandbox.write("draft", pipeline(4, "")).path("draft"), sandbox.path("p.yaml")).unwrap();
    expect(3);
}

#[test]
fn signals_with_nothing_to_act_on_do_no_harm() {
    let sandbox = Sandbox::new();
    let mut worker = sandbox.start(&["-r", "5/s"]);
    worker.feed("before\n");
    worker.wait_for_lines(1);
    worker.signal(Signal::USR1);
    worker.signal(Signal::HUP);
    worker.wait_for_stderr("nothing to reload");
    worker.feed("after\n");
    assert_eq!(worker.finish().exited(0).text(), "before\nafter\n");
    assert!(sandbox.run(&["-r", "5/s", "--watch-config"], "").exited(2).stderr.contains("--config"));
}

#[test]
fn a_reload_or_a_rotation_during_the_start_does_not_end_the_worker() {
    let sandbox = Sandbox::new();
    let quota = "{type: quota, limit: {enforce: events, limit: 5}}";
    sandbox.write(
        "p.yaml",
        format!("{{data_dir: state, processors: [{quota}], sinks: [{{type: file, path: pipe}}]}}"),
    );
    // The start gets no further than the sink until its pipe has a reader.
    let mut worker = sandbox.start_under("mkfifo pipe", &["-c", "p.yaml"]);
    wait_for("the store", || sandbox.path("state").exists().then_some(()));
    worker.signal(Signal::HUP);
    worker.signal(Signal::USR1);
    let _reader = fs::File::options().read(true).write(true).open(sandbox.path("pipe")).unwrap();
    worker.wait_for_stderr("reloaded the pipeline file");
    worker.feed("line\n");
    assert_eq!(worker.finish().exited(0).count("sent"), 1);
}

#[test]
fn sigusr1_reopens_a_file_sink_or_else_keeps_the_old_file() {
    let sandbox = Sandbox::new();
    let mut worker =
        sandbox.write("p.yaml", pipeline(5, "sinks: [{type: file, path: out}]")).start(&["-c", "p.yaml"]);
    let rotate_to = |name| fs::rename(sandbox.path("out"), sandbox.path(name)).unwrap();
    worker.feed("one\n");
    worker.api().settled(1);
    rotate_to("out.1");
    worker.signal(Signal::USR1);
    wait_for("the new file", || sandbox.path("out").exists().then_some(()));
    worker.feed("two\n");
    worker.api().settled(2);

    rotate_to("out.2");
    fs::create_dir(sandbox.path("out")).unwrap();
    worker.signal(Signal::USR1);
    worker.wait_for_stderr("cannot reopen out");
    worker.feed("three\n");
    worker.finish().exited(0);
    assert_eq!([sandbox.read("out.1"), sandbox.read("out.2")], ["one\n", "two\nthree\n"]);
}

#[test]
fn a_reload_rotates_the_tokens_of_a_source_and_of_the_api() {
    let sandbox = Sandbox::new();
    let with_token = |token: &str| {
        let source = format!("sources: [{{type: http, address: '127.0.0.1:0', token: {token}}}]");
        pipeline(5, &source).replace("api: {", &format!("api: {{token: {token}, "))
    };
    let worker = sandbox.write("p.yaml", with_token("old")).start(&["-c", "p.yaml"]);
    for (round, (tokens, expected)) in (1..).zip([("[old, new]", [200, 200]), ("new", [401, 200])]) {
        reload(&sandbox, &worker, &with_token(tokens));
        worker.api().wait_for_metric(APPLIED, round);
        for (token, status) in ["old", "new"].into_iter().zip(expected) {
            let header = format!("Authorization: Bearer {token}\r\n");
            assert_eq!(
                crate::network::web::post(&mut worker.connect("http"), &header, "line").status,
                status
            );
            let api = worker.api().with("authorization", &format!("Bearer {token}"));
            assert_eq!(api.send("GET", NOISY, "").status, status);
        }
    }
    assert!(!worker.terminate().exited(0).stderr.contains("restart"));
}
