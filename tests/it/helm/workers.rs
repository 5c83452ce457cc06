//! The binary runs what the chart renders.

use std::fs::{self, OpenOptions};
use std::io::Write;

use super::chart::{Rendered, gateway, items, node, own_store, text};
use super::pod::{PASSWORD, Pod, TOKEN, value_of};
use crate::client::Api;
use crate::fleet::Redis;
use crate::harness::{Collector, Worker};
use crate::network::fluent;

const COLLECTOR: &str = "collector:24224";

fn pod(rendered: &Rendered, addresses: &[(&str, &str)]) -> Pod {
    Pod::new(&rendered.worker()["spec"], rendered.pipeline(), addresses)
}

fn operator(worker: &Worker) -> Api {
    worker.api().with("Authorization", &format!("Bearer {TOKEN}"))
}

/// Gives it with the address of its Service.
fn bundled_redis(rendered: &Rendered) -> (Redis, String) {
    let pod = &rendered.find("StatefulSet", "logweir-redis").unwrap()["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    let (variable, mount) = (&container["env"][0], text(&container["volumeMounts"][0]["mountPath"]));
    let reference = format!("$({})", text(&variable["name"]));
    let args = items(&container["args"]).map(|arg| match text(arg) {
        arg if arg == reference => value_of(variable),
        arg if arg == mount => ".",
        arg => arg,
    });
    let port = &rendered.find("Service", "logweir-redis").unwrap()["spec"]["ports"][0]["port"];
    (Redis::start(&args.collect::<Vec<_>>()), format!("logweir-redis:{port}"))
}

#[test]
#[ignore = "needs helm and redis-server"]
fn gateways_share_a_limit_through_the_bundled_redis_and_keep_their_buffers() {
    // The window is long so that nothing refills meanwhile.
    let rendered = Rendered::new(&[&gateway().replace("window: 1h", "window: 300d")]);
    let ((redis, service), collector) = (bundled_redis(&rendered), Collector::down());
    let store = format!("127.0.0.1:{}", redis.port);
    let policy = |password: &str| {
        let mut connection = redis::Client::open(format!("redis://{password}{store}"))?.get_connection()?;
        redis::cmd("CONFIG").arg(&["GET", "maxmemory-policy"]).query::<[String; 2]>(&mut connection)
    };
    assert_eq!(policy(&format!(":{PASSWORD}@")).unwrap()[1], "noeviction");
    assert!(policy("").is_err());

    let pods = [(); 2].map(|()| pod(&rendered, &[(&service, &store), (COLLECTOR, &collector.address)]));
    let workers = pods.each_ref().map(Pod::start);
    for worker in &workers {
        worker.api().wait_for_metric("logweir_store_workers", 2);
        fluent::deliver(&mut worker.connect("forward"), "chunk", fluent::entries("cart", 0..700));
    }
    let buffered = workers.map(|worker| worker.terminate().exited(0).count("buffered"));
    // Each may hold a lease of an eighth of the burst.
    assert!((750..=1250).contains(&buffered.iter().sum::<u64>()), "{buffered:?}");

    collector.listen();
    let replacement = pods[0].start();
    fluent::receive(&mut collector.accept(), buffered[0] as usize);
    assert_eq!(replacement.terminate().exited(0).count("recovered"), buffered[0]);
}

#[test]
#[ignore = "needs helm and redis-server"]
fn a_store_of_one_s_own_replaces_the_bundled_one_in_either_mode() {
    let (redis, collector) = (Redis::start(&[]), Collector::down());
    let store = format!("127.0.0.1:{}", redis.port);
    for mode in [gateway(), node()] {
        let rendered = Rendered::new(&[&mode, &own_store()]);
        assert_eq!(rendered.find("StatefulSet", "logweir-redis"), None);
        let pod = pod(&rendered, &[("my-redis:6379", &store), (COLLECTOR, &collector.address)]);
        let worker = pod.start();
        worker.api().wait_for_metric("logweir_store_up", 1);
        worker.terminate().exited(0);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_node_s_worker_sends_every_line_once_except_its_own() {
    let (rendered, collector) = (Rendered::new(&[&node()]), Collector::up());
    let pod = pod(&rendered, &[(COLLECTOR, &collector.address)]);
    let log = |container: &str, message: &str| {
        let folder = pod.root.path("var/log/pods").join(container);
        fs::create_dir_all(&folder).unwrap();
        let mut file = OpenOptions::new().create(true).append(true).open(folder.join("0.log")).unwrap();
        writeln!(file, "2026-03-04T10:00:00Z stdout F {message}").unwrap();
    };
    log("logs_logweir-x7k2p_1/logweir", "its own");
    log("kube-system_dns-abcde_2/dns", "excluded");
    let others = ["shop_cart_3/web", "logs_logweir-0_4/logweir", "shop_logweir-x7k2p_5/logweir"];

    for message in ["before the restart", "after it"] {
        others.iter().for_each(|container| log(container, message));
        let worker = pod.start();
        let received = format!("{:?}", fluent::receive(&mut collector.accept(), 3));
        assert!(received.matches(message).count() == 3 && received.contains("pod_name"), "{received}");

        // As the chart's notes say.
        let api = worker.api().address.to_string();
        let limit = ["limit", "kubernetes.container_name:web", "10/s", "--for", "2h"];
        let limited = pod.command().args(["ctl", "--api", &api]).args(limit).output().unwrap();
        assert!(limited.status.success(), "{limited:?}");
        assert_eq!(worker.terminate().exited(0).count("received"), 3);
    }
}

#[test]
#[ignore = "needs helm"]
fn pods_are_replaced_for_just_the_changes_that_a_reload_cannot_apply() {
    let base = "
        redis: {enabled: false}
        pipeline:
          sources: [{type: forward, address: '0.0.0.0:24224'}]
          processors: [{id: noisy, type: throttle, threshold: 10, window: 1m}]
          sinks: [{type: http, url: 'http://web:80/a', headers: {X-Team: a}, compression: gzip}, {type: tcp, address: 'one:80'}]
          api: {reads_per_minute: 1000}
          flow_control: {backlog: 50}
          max_line_bytes: 1MB";
    let (before, collectors) = (Rendered::new(&[base]), [(); 3].map(|()| Collector::down()));
    let hosts = ["web:80", "one:80", "two:80"].into_iter();
    let addresses: Vec<_> = hosts.zip(collectors.iter().map(|collector| &*collector.address)).collect();
    for (old, new, needs_restart) in [
        ("threshold: 10", "threshold: 20", false),
        ("/a', headers: {X-Team: a}", "/b'", false),
        ("reads_per_minute: 1000", "reads_per_minute: 2000", false),
        ("backlog: 50", "backlog: 60", false),
        ("gzip", "gzip, buffer: {max_bytes: 1GB}", true),
        ("one:80", "two:80", true),
        ("type: forward", "dedupe: true, type: forward", true),
        ("1MB", "2MB", true),
    ] {
        let (after, pod) = (Rendered::new(&[&base.replace(old, new)]), pod(&before, &addresses));
        assert_eq!(after.worker() != before.worker(), needs_restart, "{new}");
        let worker = pod.start();
        pod.mount_pipeline(after.pipeline());
        worker.wait_for_stderr("reloaded the pipeline file");
        let threshold = if new == "threshold: 20" { 20 } else { 10 };
        assert_eq!(operator(&worker).get("/v1/processors/noisy")["threshold"], threshold);
        assert_eq!(worker.terminate().exited(0).stderr.contains("needs a restart"), needs_restart, "{new}");
    }
}

#[test]
#[ignore = "needs helm"]
fn the_defaults_are_scraped_without_a_token_and_spare_events_that_name_no_pod() {
    let values = "{redis: {enabled: false}, pipeline: {sinks: [{type: stdout}]}}";
    let rendered = Rendered::new(&[values]);
    let pod = pod(&rendered, &[]);
    let worker = pod.start();
    fluent::deliver(&mut worker.connect("forward"), "chunk", fluent::entries("cart", 0..10_000));

    let (metadata, container) = (&rendered.worker()["metadata"], &rendered.worker()["spec"]["containers"][0]);
    let annotation = |name: &str| text(&metadata["annotations"][format!("prometheus.io/{name}")]);
    assert_eq!(
        (text(&metadata["labels"]["app.kubernetes.io/name"]), annotation("scrape")),
        ("logweir", "true")
    );
    let api = items(&container["ports"]).find(|port| port["name"] == "api").unwrap();
    assert_eq!(annotation("port"), api["containerPort"].to_string());
    assert!(worker.api().send("GET", annotation("path"), "").text.contains("logweir_ready 1"));
    assert_eq!(worker.api().send("GET", "/v1/report", "").status, 401);
    assert_eq!(worker.terminate().exited(0).count("sent"), 10_000);
}
