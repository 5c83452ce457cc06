//! Stands in for the kubelet: runs a pod's container as a process, with its mounts under a
//! sandbox and its listeners on loopback.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use super::chart::{items, text};
use crate::harness::{Sandbox, Worker, wait_for};

pub const TOKEN: &str = "the-token";
pub const PASSWORD: &str = "0123abcd";

pub struct Pod {
    pub root: Sandbox,
    container: Value,
    /// What stands here for a host and port in the cluster.
    addresses: Vec<(String, String)>,
}

impl Pod {
    pub fn new(spec: &Value, pipeline: &str, addresses: &[(&str, &str)]) -> Self {
        let addresses = addresses.iter().map(|&(there, here)| (there.into(), here.into())).collect();
        let pod = Self { root: Sandbox::new(), container: spec["containers"][0].clone(), addresses };
        pod.mounts().for_each(|path| fs::create_dir_all(pod.localize(path)).unwrap());
        pod.mount_pipeline(pipeline);
        symlink("..data/pipeline.yaml", pod.root.path("etc/logweir/pipeline.yaml")).unwrap();
        pod
    }

    fn mounts(&self) -> impl Iterator<Item = &str> {
        items(&self.container["volumeMounts"]).map(|mount| text(&mount["mountPath"]))
    }

    fn localize(&self, original: &str) -> String {
        let mut local = original.to_owned();
        for path in self.mounts() {
            local = local.replace(path, self.root.path(&path[1..]).to_str().unwrap());
        }
        for port in items(&self.container["ports"]) {
            local = local.replace(&format!("0.0.0.0:{}", port["containerPort"]), "127.0.0.1:0");
        }
        self.addresses.iter().fold(local, |local, (there, here)| local.replace(there, here))
    }

    /// As a ConfigMap's volume is updated: a new folder, and a link that is swapped.
    pub fn mount_pipeline(&self, pipeline: &str) {
        let (mount, version) = (self.root.path("etc/logweir"), format!("..{}", fastrand::u64(..)));
        fs::create_dir(mount.join(&version)).unwrap();
        fs::write(mount.join(&version).join("pipeline.yaml"), self.localize(pipeline)).unwrap();
        symlink(version, mount.join("..data_tmp")).unwrap();
        fs::rename(mount.join("..data_tmp"), mount.join("..data")).unwrap();
    }

    pub fn command(&self) -> Command {
        let mut command = self.root.command(&[]);
        command.env_clear().current_dir(self.localize(text(&self.container["workingDir"])));
        for variable in items(&self.container["env"]) {
            command.env(text(&variable["name"]), self.localize(value_of(variable)));
        }
        command
    }

    pub fn args(&self) -> Vec<String> {
        items(&self.container["args"]).map(|arg| self.localize(text(arg))).collect()
    }

    /// Waits until every probe passes.
    pub fn start(&self) -> Worker {
        let pipeline = self.root.read("etc/logweir/pipeline.yaml");
        assert!(!pipeline.contains("0.0.0.0"), "a port is not declared: {pipeline}");
        let worker = Sandbox::spawn(self.command(), |command| command.args(self.args()));
        // The kubelet has no token, and names the pod's address.
        let kubelet = worker.api().with("Host", "10.1.2.3:9686");
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            let path = text(&self.container[probe]["httpGet"]["path"]);
            wait_for(probe, || (kubelet.send("GET", path, "").status == 200).then_some(()));
        }
        worker
    }
}

/// The value of an entry of a container's `env`.
pub fn value_of(variable: &Value) -> &str {
    let reference = &variable["valueFrom"]["secretKeyRef"];
    match reference["name"].as_str().zip(reference["key"].as_str()) {
        None => text(&variable["value"]),
        Some(("logweir", "api-token")) => TOKEN,
        Some(("logweir", "redis-password")) => PASSWORD,
        Some(("my-redis", "url")) => "redis://my-redis:6379",
        Some(other) => panic!("the docs make no Secret with {other:?}"),
    }
}
