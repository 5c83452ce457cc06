//! Reasons, the ttl of a PATCH, and `/v1/history`.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{NOISY, THROTTLE, start};
use crate::client::Api;
use crate::harness::{Sandbox, events, wait_for};

const CART: &str = "/v1/processors/noisy/overrides/cart";

/// Waits until there are this many entries.
fn history(api: &Api, count: usize) -> Vec<Value> {
    wait_for("the history", || {
        api.get("/v1/history")["history"].as_array().filter(|entries| entries.len() == count).cloned()
    })
}

fn fields<const N: usize>(entry: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|key| entry[key].clone()).collect()
}

#[test]
fn every_change_is_listed_with_its_caller_reason_and_values() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, "");
    api.send("PUT", CART, json!({"include": "a", "threshold": 1, "reason": "one"})).ok();
    api.send("DELETE", &format!("{CART}?reason=two%20words"), "").ok();
    api.send("PATCH", NOISY, json!({"threshold": 3, "reason": "three"})).ok();
    api.send("PATCH", "/v1/limits", json!({"reads_per_minute": 99_999, "reason": "four"})).ok();
    api.send("PUT", CART, json!({"include": "a", "ttl": 0.001})).ok();
    api.send("PATCH", NOISY, json!({"reason": ["a"]})).refused(400, "reason: ");
    api.send("PATCH", NOISY, json!({"reason": "x".repeat(1001)})).refused(400, "1000 bytes");
    let entries = history(&api, 6);
    let listed: Value = entries
        .iter()
        .map(|entry| fields(entry, ["action", "origin", "processor", "name", "reason"]))
        .collect();
    let expected = json!([
        ["expire_override", "ttl", "noisy", "cart", null],
        ["put_override", "api", "noisy", "cart", null],
        ["patch_limits", "api", null, null, "four"],
        ["patch", "api", "noisy", null, "three"],
        ["delete_override", "api", "noisy", "cart", "two words"],
        ["put_override", "api", "noisy", "cart", "one"],
    ]);
    assert_eq!(listed, expected);
    assert_eq!(entries[2]["new"], json!({"api.reads_per_minute": 99_999}));
    let values = json!([{"threshold": 10, "burst": 10}, {"threshold": 3, "burst": 3}]);
    assert_eq!(fields(&entries[3], ["old", "new"]), values);
    assert_eq!(fields(&entries[4], ["new", "old"]), fields(&entries[5], ["old", "new"]));
    assert_eq!(entries[5]["message"], "The API set the emergency override `cart` of `noisy`.");
    entries[5]["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    worker.wait_for_stderr("(reason: three)");

    api.send("PUT", CART, json!({"include": "a"})).ok();
    let mut client = TcpStream::connect(api.address).unwrap();
    let head = "HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 17";
    write!(client, "DELETE {CART} {head}\r\n\r\n{{\"reason\":\"body\"}}").unwrap();
    client.read_exact(&mut [0]).unwrap();
    let caller = client.local_addr().unwrap();
    assert_eq!(fields(&history(&api, 8)[0], ["caller", "reason"]), json!([caller, "body"]));
}

#[test]
fn the_history_keeps_the_last_thousand() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "api: {address: '127.0.0.1:0', writes_per_minute: 9999}");
    (0..1002).for_each(|backlog| _ = api.send("PATCH", "/v1/limits", json!({"backlog": backlog})).ok());
    let entries = history(&api, 1000);
    assert_eq!([&entries[0]["new"]["backlog"], &entries[999]["new"]["backlog"]], [1001, 2]);
}

#[test]
fn at_its_ttl_a_patch_gives_way_to_what_is_under_it_and_leaves_what_is_over_it() {
    let sandbox = Sandbox::new();
    let (mut worker, api) = start(&sandbox, THROTTLE, "");
    let patch = |keys: Value| api.send("PATCH", NOISY, keys).ok();
    patch(json!({"threshold": 7, "ttl": "1h"}));
    let short =
        json!({"threshold": 0, "max_groups": 5, "overflow_action": "no_action", "ttl": 1, "reason": "brief"});
    assert_eq!(patch(short)["threshold"], 0);
    patch(json!({"max_groups": 6}));
    let entries = history(&api, 4);
    let expiry = entries.iter().find(|entry| entry["action"] == "expire_patch").unwrap();
    assert_eq!(fields(expiry, ["origin", "reason"]), json!(["ttl", "brief"]));
    assert_eq!([&expiry["old"]["threshold"], &expiry["new"]["threshold"]], [0, 7]);
    assert_eq!(
        fields(&api.get(NOISY), ["threshold", "max_groups", "overflow_action"]),
        json!([7, 6, "drop"])
    );
    worker.feed(events("cart", 0..20));
    assert_eq!(api.settled(20)["sent"], 7);

    api.send("PATCH", "/v1/limits", json!({"launch_threshold": 3, "ttl": 0.05})).ok();
    assert_eq!(history(&api, 6)[0]["old"], json!({"launch_threshold": 3}));
    assert_ne!(api.get("/v1/limits")["quotas"][0]["value"], 3);
}

#[test]
fn a_patch_that_needs_one_with_a_ttl_is_refused() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "");
    api.send("PATCH", NOISY, json!({"threshold_bytes": 99, "ttl": "1h"})).ok();
    api.send("PATCH", NOISY, json!({"threshold": null})).refused(400, "invalid once");
    api.send("PATCH", NOISY, json!({"threshold": null, "ttl": "1m"})).ok();
    api.send("PATCH", NOISY, json!({"threshold": 1, "ttl": 0})).refused(400, "ttl: ");
}

#[test]
fn a_reload_names_the_patches_that_it_undoes_and_a_refused_one_shows_no_secret() {
    let sandbox = Sandbox::new();
    let (worker, api) = start(&sandbox, THROTTLE, "");
    let file = sandbox.read("p.yaml");
    let reload = |text: String, count| {
        sandbox.write("p.yaml", text);
        worker.signal(Signal::HUP);
        history(&api, count).remove(0)
    };
    api.send("PATCH", NOISY, json!({"threshold": 1, "max_groups": 50, "ttl": "1h"})).ok();
    api.send("PATCH", "/v1/limits", json!({"backlog": 3})).ok();
    let entry = reload(file.replace("window", "max_groups: 50, window"), 3);
    assert_eq!(fields(&entry, ["action", "origin", "caller"]), json!(["reload", "file", null]));
    assert_eq!(
        entry["old"],
        json!({"processors": {"noisy": {"threshold": 1, "burst": 1}}, "limits": {"backlog": 3}})
    );
    for patch in
        ["the PATCH of `noisy` (threshold was 1 and is 10)", "the PATCH of the limits (backlog was 3"]
    {
        assert!(entry["message"].as_str().unwrap().contains(patch), "{entry}");
        worker.wait_for_stderr(&format!("warning: the reload has undone {patch}"));
    }
    assert_eq!(reload(file.clone(), 4)["message"], "The pipeline file was reloaded.");

    let entry = reload(file.replace("threshold", "treshold"), 5);
    assert!(entry["action"] == "reload_refused" && entry.to_string().contains("treshold"), "{entry}");
    let entry = reload(file.replace("api: {", "api: {token s3cret, "), 6);
    assert!(entry.to_string().contains("p.yaml:2") && !entry.to_string().contains("s3cret"), "{entry}");
}
