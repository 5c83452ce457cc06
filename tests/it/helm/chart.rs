//! Renders the chart, with the values that docs/kubernetes.md shows.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

use crate::deploy::succeed;
use crate::harness::{Sandbox, project_path};

pub fn chart() -> PathBuf {
    project_path("deploy/helm/logweir")
}

fn documented(text: &str) -> String {
    let page = fs::read_to_string(project_path("docs/kubernetes.md")).unwrap();
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("yaml"));
    blocks.find(|block| block.contains(text)).unwrap().into()
}

pub fn gateway() -> String {
    documented("mode: gateway")
}

pub fn node() -> String {
    documented("mode: node")
}

pub fn own_store() -> String {
    documented("STORE_URL")
}

/// Knows only the cluster in `home`'s kubeconfig, and never the developer's.
pub fn isolated(program: &str, home: &Sandbox) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", env::var_os("PATH").unwrap()).current_dir(home.path(""));
    command.env("HOME", home.path("")).env("KUBECONFIG", home.path("kubeconfig"));
    command
}

/// `helm ARGS CHART`, with these values files, of which the last wins.
pub fn helm(home: &Sandbox, args: &[&str], values: &[&str]) -> Command {
    let mut command = isolated("helm", home);
    command.args(args).arg(chart()).args(["--namespace", "logs"]);
    let required = "{image: {repository: example/logweir}, secretName: logweir}";
    for (index, text) in [required].iter().chain(values).enumerate() {
        let name = format!("values-{index}.yaml");
        home.write(&name, text);
        command.args(["--values", &name]);
    }
    command
}

pub struct Rendered(pub Vec<Value>);

impl Rendered {
    #[track_caller]
    pub fn new(values: &[&str]) -> Self {
        let text = succeed(&mut helm(&Sandbox::new(), &["template", "logweir"], values));
        Self(serde_yaml::Deserializer::from_str(&text).map(|one| Value::deserialize(one).unwrap()).collect())
    }

    pub fn find(&self, kind: &str, name: &str) -> Option<&Value> {
        self.0.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
    }

    /// The workers' pod template.
    pub fn worker(&self) -> &Value {
        &self.find("StatefulSet", "logweir").or(self.find("DaemonSet", "logweir")).unwrap()["spec"]["template"]
    }

    pub fn pipeline(&self) -> &str {
        text(&self.find("ConfigMap", "logweir").unwrap()["data"]["pipeline.yaml"])
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
