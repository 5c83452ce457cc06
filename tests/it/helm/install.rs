//! Both modes install and upgrade on a real API server that enforces Pod Security.

use std::process::{Output, Stdio};

use serde_json::json;

use super::chart::{gateway, helm, isolated, node, text};
use super::cluster::Cluster;
use super::pod::Pod;
use crate::deploy::succeed;

/// One test, since a control plane takes long to start.
#[test]
#[ignore = "needs helm, kubectl, etcd, kube-apiserver and kube-controller-manager"]
fn both_modes_install_and_upgrade() {
    let cluster = Cluster::start();
    cluster.kubectl("create namespace logs");
    cluster.kubectl("label namespace logs pod-security.kubernetes.io/enforce=restricted");
    cluster.wait_for("get serviceaccount default -o name", |name| !name.is_empty());

    let notes = succeed(&mut helm(&cluster.home, &["install", "logweir"], &[&gateway()]));
    assert!(notes.contains("logweir.logs.svc:8080 (http)"), "{notes}");
    assert!(notes.contains("port-forward statefulset/logweir 9686:api"), "{notes}");
    let names = "pod/logweir-0 pod/logweir-1 pod/logweir-redis-0";
    cluster.wait_for("get pods -o name", |found| found.lines().eq(names.split(' ')));
    cluster.get("persistentvolumeclaim data-logweir-1");
    cluster
        .wait_for("get poddisruptionbudget logweir -o jsonpath={.status.expectedPods}", |pods| pods == "2");
    upgrades(&cluster, "statefulset", &gateway());
    succeed(isolated("helm", &cluster.home).args(["uninstall", "logweir", "-n", "logs"]));

    let tainted = json!({"apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "one", "labels": {"kubernetes.io/os": "linux"}},
        "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}});
    cluster.home.write("node.json", tainted.to_string());
    cluster.kubectl("create -f node.json");
    let installed = helm(&cluster.home, &["install", "logweir"], &[&node()]).output().unwrap();
    assert!(installed.status.success(), "{installed:?}");
    // This refusal shows that the level was in force for the gateway.
    cluster.wait_for("get events", |events| events.contains("violates PodSecurity \"restricted"));
    cluster.kubectl("label --overwrite namespace logs pod-security.kubernetes.io/enforce=privileged");
    cluster.wait_for("get pods -l app.kubernetes.io/component=node -o name", |pods| !pods.is_empty());
    upgrades(&cluster, "daemonset", &node());
}

fn upgrades(cluster: &Cluster, kind: &str, values: &str) {
    let generation = || cluster.get(&format!("{kind} logweir"))["metadata"]["generation"].clone();
    let has = |words: &str| text(&cluster.get("configmap logweir")["data"]["pipeline.yaml"]).contains(words);
    let throttle = |query: &str| {
        format!(
            "pipeline: {{processors: [{{type: throttle, include: '{query}', threshold: 5, window: 1m}}]}}"
        )
    };

    assert!(!upgrade(cluster, &[values, &throttle("(unclosed")]).status.success());
    assert!(!has("unclosed"));

    let reloaded = upgrade(cluster, &[values, &throttle("status:debug")]);
    assert!(reloaded.status.success() && has("status:debug"), "{reloaded:?}");
    assert_eq!(generation(), 1);
    let notes = String::from_utf8(reloaded.stdout).unwrap();
    assert_eq!(notes.contains("each of the 2 replicas admits its whole limit"), kind == "statefulset");

    let restarted = upgrade(cluster, &[values, "pipeline: {max_line_bytes: 1MB}"]);
    assert!(restarted.status.success(), "{restarted:?}");
    assert_eq!(generation(), 2);
}

/// Runs the check's pod meanwhile, as a kubelet would.
fn upgrade(cluster: &Cluster, values: &[&str]) -> Output {
    let mut command = helm(&cluster.home, &["upgrade", "--timeout=60s", "logweir"], values);
    let upgrade = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    cluster.wait_for("get pod logweir-check -o jsonpath={.status.phase}", |phase| phase == "Pending");

    let spec = &cluster.get("pod logweir-check")["spec"];
    let config = cluster.get(&format!("configmap {}", text(&spec["volumes"][0]["configMap"]["name"])));
    let pod = Pod::new(spec, text(&config["data"]["pipeline.yaml"]), &[]);
    let has_passed = pod.command().args(pod.args()).output().unwrap().status.success();
    let status = json!({"status": {"phase": if has_passed { "Succeeded" } else { "Failed" }}});
    cluster.kubectl(&format!("patch pod logweir-check --subresource=status --type=merge -p {status}"));
    upgrade.wait_with_output().unwrap()
}
