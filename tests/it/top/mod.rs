//! `logweir top`, against running workers.

mod once;
mod screen;

use std::net::TcpListener;

use crate::client::Api;
use crate::harness::{Collector, Sandbox, Worker};

const TOKEN: &str = "a-token-that-is-long-enough";
const THROTTLE: &str = "{id: t, type: throttle, threshold: 10, window: 1d, group_by: [service]}";

struct Member {
    worker: Worker,
    api: Api,
    address: String,
    fed: u64,
    _sandbox: Sandbox,
}

impl Member {
    fn start(processors: &str) -> Self {
        Self::start_at("127.0.0.1:0", &format!("processors: [{processors}]"))
    }

    /// `keys` are those of the pipeline file, other than `api`.
    fn start_at(address: &str, keys: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("p.yaml", format!("{{api: {{address: '{address}', token: {TOKEN}}}, {keys}}}"));
        let worker = sandbox.start(&["-c", "p.yaml"]);
        let api = worker.api().with("authorization", &format!("Bearer {TOKEN}"));
        Self { address: api.address.to_string(), api, worker, fed: 0, _sandbox: sandbox }
    }

    fn fed(mut self, lines: &str) -> Self {
        self.worker.feed(lines);
        self.fed += lines.lines().count() as u64;
        self.api.settled(self.fed);
        self
    }
}

/// Takes connections, and never answers.
fn hung() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// Holds a port on which nothing listens.
fn closed() -> (Collector, String) {
    let port = Collector::down();
    let address = port.address.clone();
    (port, address)
}
