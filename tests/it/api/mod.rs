//! The HTTP API.

mod access;
mod dashboard;
mod groups;
mod history;
mod openapi;
mod override_counts;
mod overrides;
mod overview;
mod processors;
mod sites;
mod status;

use crate::client::Api;
use crate::harness::{Sandbox, Worker};

const THROTTLE: &str = "{id: noisy, type: throttle, threshold: 10, window: 300d, group_by: [service]}";
const NOISY: &str = "/v1/processors/noisy";

/// The events in one array of a series.
fn sum(counts: &serde_json::Value) -> u64 {
    counts.as_array().unwrap().iter().filter_map(|count| count.as_u64()).sum()
}

/// A worker on stdin with these processors. `more` is further top-level keys.
fn start(sandbox: &Sandbox, processors: &str, more: &str) -> (Worker, Api) {
    let api = if more.contains("api:") { "" } else { "api: {address: '127.0.0.1:0'}" };
    sandbox.write("p.yaml", format!("processors: [{processors}]\n{api}\n{more}"));
    let worker = sandbox.start(&["-c", "p.yaml"]);
    let api = worker.api();
    (worker, api)
}
