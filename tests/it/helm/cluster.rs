//! A real control plane on loopback, with no kubelet: its pods are admitted, but never start.

use std::fs::File;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::chart::isolated;
use crate::deploy::succeed;
use crate::fleet::free_port;
use crate::harness::{Sandbox, wait_for};

pub struct Cluster {
    pub home: Sandbox,
    servers: Vec<(&'static str, Child)>,
}

impl Cluster {
    pub fn start() -> Self {
        let mut cluster = Self { home: Sandbox::new(), servers: Vec::new() };
        let [etcd, peer] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let (port, key, token) = (free_port(), rcgen::KeyPair::generate().unwrap(), fastrand::u128(..));
        let kubeconfig = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "logs"}}],
            "users": [{"name": "test", "user": {"token": token.to_string()}}],
            "clusters": [{"name": "test", "cluster":
                {"server": format!("https://127.0.0.1:{port}"), "certificate-authority": "apiserver.crt"}}],
        });
        cluster.home.write("kubeconfig", kubeconfig.to_string());
        cluster.home.write("tokens", format!("{token},test,test,system:masters"));
        cluster.home.write("key", key.serialize_pem()).write("key.pub", key.public_key_pem());

        cluster.spawn(
            "etcd",
            &format!(
                "--listen-client-urls={etcd} --advertise-client-urls={etcd} --listen-peer-urls={peer}
                 --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        );
        cluster.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
                 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --cert-dir=.
                 --token-auth-file=tokens --authorization-mode=RBAC --service-account-issuer=test
                 --service-account-signing-key-file=key --service-account-key-file=key.pub"
            ),
        );
        cluster.wait_for("get --raw /readyz", |answer| answer == "ok");
        cluster.spawn(
            "kube-controller-manager",
            "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --flex-volume-plugin-dir=plugins
             --controllers=statefulset,daemonset,disruption,serviceaccount,garbagecollector",
        );
        cluster
    }

    fn spawn(&mut self, program: &'static str, args: &str) {
        let log = File::create(self.home.path(program)).unwrap();
        let mut command = isolated(program, &self.home);
        command.args(args.split_whitespace()).stdout(log.try_clone().unwrap()).stderr(log);
        self.servers.push((program, command.spawn().unwrap()));
    }

    fn command(&self, words: &str) -> Command {
        let mut command = isolated("kubectl", &self.home);
        command.args(words.split(' '));
        command
    }

    #[track_caller]
    pub fn kubectl(&self, words: &str) -> String {
        succeed(&mut self.command(words))
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {object} -o json"))).unwrap()
    }

    /// Runs kubectl until its output is as wanted.
    #[track_caller]
    pub fn wait_for(&self, words: &str, is_wanted: impl Fn(&str) -> bool) {
        wait_for(words, || {
            sleep(Duration::from_millis(300));
            let output = self.command(words).output().unwrap();
            is_wanted(String::from_utf8_lossy(&output.stdout).trim()).then_some(())
        });
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for (program, server) in self.servers.iter_mut().rev() {
            let _ = server.kill();
            let _ = server.wait();
            // Shown only if the test fails.
            let log = self.home.read(program);
            log.lines().rev().take(5).for_each(|line| eprintln!("{program}: {line}"));
        }
    }
}
