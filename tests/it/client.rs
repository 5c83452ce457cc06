//! A client of a worker's API.

use std::net::SocketAddr;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::harness::{DEADLINE, Worker, wait_for};

#[derive(Clone)]
pub struct Api {
    pub address: SocketAddr,
    headers: Vec<(String, String)>,
}

impl Worker {
    /// Waits until the API listens.
    #[track_caller]
    pub fn api(&self) -> Api {
        Api::at(self.address("api"))
    }
}

impl Api {
    pub fn at(address: SocketAddr) -> Self {
        Self { address, headers: Vec::new() }
    }

    /// A client that also sends this header.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.push((name.into(), value.into()));
        api
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        let config =
            Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(DEADLINE));
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let (agent, body) = (config.build().new_agent(), body.to_string());
        let response = match method {
            "GET" | "DELETE" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, text: body.read_to_string().unwrap() }
    }

    /// The document of a route that must answer 200.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").ok()
    }

    #[track_caller]
    pub fn metrics(&self) -> String {
        let reply = self.send("GET", "/metrics", "");
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.text
    }

    /// The value of a series, which is written with its labels: `logweir_runs{state="queued"}`.
    #[track_caller]
    pub fn metric(&self, series: &str) -> Option<u64> {
        self.metrics().lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    #[track_caller]
    pub fn wait_for_metric(&self, series: &str, value: u64) {
        wait_for(&format!("{series} {value}"), || self.metric(series).filter(|&found| found == value));
    }

    /// Waits until this many events have come in and left again, and gives the report.
    #[track_caller]
    pub fn settled(&self, received: u64) -> Value {
        wait_for(&format!("{received} events to settle"), || {
            Some(self.get("/v1/report"))
                .filter(|report| report["received"] == received && report["pending"] == 0)
        })
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// Checks that it is an error with this status, whose message holds these words.
    #[track_caller]
    pub fn refused(&self, status: u16, words: &str) -> &Self {
        let body: Value = serde_json::from_str(&self.text).unwrap_or_default();
        assert!(
            self.status == status && body["error"].as_str().is_some_and(|text| text.contains(words)),
            "{self:?}"
        );
        self
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}
