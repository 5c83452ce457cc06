//! Keeping emergency overrides on one worker.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start};
use crate::harness::{Sandbox, events, project_path, wait_for};

const CART: &str = "/v1/processors/noisy/overrides/cart";
const DATA: &str = "data_dir: state";
const FILE: &str = "state/emergency-overrides.state";

fn clamp() -> Value {
    json!({"include": "service:cart", "threshold": 2, "ttl": "1h", "reason": "INC-7"})
}

fn sent_of_five(sandbox: &Sandbox) -> u64 {
    sandbox.run(&["-c", "p.yaml"], events("cart", 0..5)).exited(0).count("sent")
}

#[test]
fn an_override_and_its_deletion_outlive_a_kill() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, DATA);
    assert!(!sandbox.path("state").exists());
    let answer = api.send("PUT", CART, clamp()).ok();
    let before = &answer["emergency_overrides"][0];
    assert_eq!((&before["stored"], &before["reason"]), (&json!("disk"), &json!("INC-7")));
    assert!(answer.get("warning").is_none() && before.get("fleet_pending").is_none(), "{answer}");
    drop(worker);
    assert_eq!(sent_of_five(&sandbox), 2);

    let (worker, api) = start(&sandbox, THROTTLE, DATA);
    let after = api.get(NOISY)["emergency_overrides"][0].take();
    ["reason", "created_at", "expires_at", "stored"]
        .iter()
        .for_each(|key| assert_eq!(after[key], before[key]));
    assert!((3000..=3600).contains(&after["expires_in_seconds"].as_u64().unwrap()));
    api.send("DELETE", CART, "").ok();
    drop(worker);
    assert_eq!(sent_of_five(&sandbox), 5);
}

#[test]
fn a_ttl_runs_on_while_the_worker_is_down() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, DATA);
    api.send("PUT", CART, json!({"include": "*", "threshold": 0, "ttl": 0.5})).ok();
    drop(worker);
    wait_for("the ttl", || (sent_of_five(&sandbox) == 5).then_some(()));
}

#[test]
fn without_a_place_to_keep_it_the_answer_and_the_exit_say_so() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, "");
    let answer = api.send("PUT", CART, clamp()).ok();
    assert_eq!(answer["emergency_overrides"][0]["stored"], "memory");
    assert!(answer["warning"].as_str().unwrap().contains("ends with the process"));
    api.send("PATCH", NOISY, answer).ok();
    assert!(worker.finish().exited(0).stderr.contains("`cart` of `noisy` ends with this process"));
    assert_eq!(sent_of_five(&sandbox), 5);
}

#[test]
fn a_file_of_format_1_opens_and_a_newer_or_damaged_one_is_refused_and_left() {
    let sandbox = Sandbox::new();
    let whole = fs::read_to_string(project_path("fixtures/overrides-1.state")).unwrap();
    fs::create_dir(sandbox.path("state")).unwrap();
    sandbox.write("p.yaml", format!("processors: [{THROTTLE}]\n{DATA}")).write(FILE, &whole);
    assert_eq!(sent_of_five(&sandbox), 2);
    for (content, words) in [
        (whole.replace("format 1", "format 2"), "from a newer logweir (format 2"),
        (whole.replace("service:cart", "service:card"), "is damaged"),
        (whole[..whole.len() / 2].into(), "is damaged"),
        (String::new(), "is damaged"),
    ] {
        let stderr = sandbox.write(FILE, &content).run(&["-c", "p.yaml"], "").exited(2).stderr;
        assert!(stderr.contains(FILE) && stderr.contains(words), "{stderr}");
        assert_eq!(sandbox.read(FILE), content);
    }
}

#[test]
fn a_change_that_cannot_be_stored_is_not_made() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, DATA);
    sandbox.write("state", "not a folder");
    api.send("PUT", CART, clamp()).refused(503, "cannot be stored");
    assert_eq!(api.get(NOISY)["emergency_overrides"], json!([]));
    assert_eq!(api.get("/v1/history"), json!({"history": []}));
    fs::remove_file(sandbox.path("state")).unwrap();
    api.send("PUT", CART, clamp()).ok();
}

#[test]
fn processes_that_share_a_data_dir_keep_each_other_s_overrides() {
    let sandbox = Sandbox::new();
    let workers = [(); 2].map(|()| start(&sandbox, THROTTLE, DATA));
    for (name, (_, api)) in ["a", "b"].iter().zip(&workers) {
        api.send("PUT", &format!("{NOISY}/overrides/{name}"), clamp()).ok();
    }
    let (_worker, api) = start(&sandbox, THROTTLE, DATA);
    assert_eq!(api.get(NOISY)["emergency_overrides"].as_array().unwrap().len(), 2);
}

#[test]
fn a_dry_run_applies_what_is_stored_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, DATA);
    api.send("PUT", CART, clamp()).ok();
    let (before, dry) = (sandbox.read(FILE), sandbox.start(&["-c", "p.yaml", "--dry-run"]));
    let answer = dry.api().send("DELETE", CART, "").ok();
    assert!(answer["warning"].as_str().unwrap().contains("dry run"));
    assert_eq!(sandbox.read(FILE), before);
}

#[test]
fn one_that_a_reload_ends_stays_ended_and_one_without_its_throttle_can_be_deleted() {
    let sandbox = Sandbox::new();
    let other = THROTTLE.replace("noisy", "other");
    let (worker, api) = start(&sandbox, THROTTLE, DATA);
    api.send("PUT", CART, clamp()).ok();
    sandbox.write("p.yaml", sandbox.read("p.yaml").replace("noisy", "other"));
    worker.signal(Signal::HUP);
    worker.wait_for_stderr("reloaded");
    drop(worker);
    let (worker, api) = start(&sandbox, THROTTLE, DATA);
    assert_eq!(api.get(NOISY)["emergency_overrides"], json!([]));

    api.send("PUT", CART, clamp()).ok();
    drop(worker);
    let (worker, api) = start(&sandbox, &other, DATA);
    worker.wait_for_stderr("`cart` of `noisy` is not in force here");
    api.send("DELETE", CART, "").ok();
    api.send("DELETE", CART, "").refused(404, "no processor");
}
