//! A real Prometheus, which scrapes workers as if they were annotated pods.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::{Child, Command};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde_json::{Value, json};

use crate::client::Api;
use crate::harness::{Sandbox, wait_for};

const CONFIG: &str = "
global: {scrape_interval: 1s, evaluation_interval: 500ms}
rule_files: [rules.yaml]
scrape_configs: [{job_name: kubernetes-pods, file_sd_configs: [{files: [targets.json], refresh_interval: 1s}]}]
";

pub struct Prometheus {
    child: Child,
    home: Sandbox,
}

impl Prometheus {
    pub fn start(rules: &str, targets: &[SocketAddr]) -> Self {
        let home = Sandbox::new();
        home.write("prometheus.yml", CONFIG).write("rules.yaml", rules);
        let mut command = Command::new("prometheus");
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command.arg("--web.listen-address=127.0.0.1:0").current_dir(home.path(""));
        let child = command.stderr(File::create(home.path("log")).unwrap()).spawn().unwrap();
        let prometheus = Self { child, home };
        prometheus.set_targets(targets);
        wait_for("Prometheus", || prometheus.home.read("log").contains("Server is ready").then_some(()));
        prometheus
    }

    pub fn set_targets(&self, targets: &[SocketAddr]) {
        self.home.write("next", json!([{"targets": targets, "labels": {"namespace": "logs"}}]).to_string());
        fs::rename(self.home.path("next"), self.home.path("targets.json")).unwrap();
    }

    /// The series that an expression has now.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<Value> {
        let listening = Regex::new(r#"msg="Listening on".* address=(\S+)\n"#).unwrap();
        let address = wait_for("its address", || listening.captures(&self.home.read("log"))?[1].parse().ok());
        let path = format!("/api/v1/query?query={}", utf8_percent_encode(expression, NON_ALPHANUMERIC));
        Api::at(address).get(&path)["data"]["result"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, expression: &str) -> Vec<Value> {
        wait_for(expression, || {
            let series = Some(self.query(expression)).filter(|series| !series.is_empty());
            series.or_else(|| {
                std::thread::sleep(std::time::Duration::from_millis(200));
                None
            })
        })
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
