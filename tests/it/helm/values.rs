//! What the chart accepts as values, and what it refuses.

use std::fs;

use serde_json::{Value, json};

use super::chart::{Rendered, chart, gateway, helm, items, node, own_store};
use crate::deploy::succeed;
use crate::harness::{Sandbox, project_path};

#[test]
fn the_chart_s_schema_is_up_to_date() {
    let read = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let mut expected = read(project_path("deploy/helm/chart.schema.json"));
    let file = read(project_path("docs/pipeline.schema.json"));
    expected["definitions"] = file["definitions"].clone();
    expected["properties"]["pipeline"]["properties"] = file["properties"].clone();
    assert!(read(chart().join("values.schema.json")) == expected, "run deploy/helm/update-schema");
}

#[test]
fn the_chart_s_default_tag_is_this_version() {
    let about: Value = serde_yaml::from_slice(&fs::read(chart().join("Chart.yaml")).unwrap()).unwrap();
    assert_eq!(about["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
#[ignore = "needs helm"]
fn the_documented_values_pass_lint() {
    for values in [[gateway(), String::new()], [gateway(), own_store()], [node(), String::new()]] {
        succeed(&mut helm(&Sandbox::new(), &["lint", "--strict"], &[&values[0], &values[1]]));
    }
}

#[test]
#[ignore = "needs helm"]
fn large_numbers_stay_whole() {
    for number in ["1000000", "123456789012", "1000000000000000000", "\"999999999999999999\""] {
        let values =
            format!("pipeline: {{processors: [{{type: throttle, threshold: {number}, window: 0.5}}]}}");
        let rendered = Rendered::new(&[&gateway(), &values]);
        let pipeline = rendered.pipeline();
        assert!(pipeline.contains(&format!("threshold: {number}\n")), "{pipeline}");
        assert!(pipeline.contains("window: 0.5\n"), "{pipeline}");
    }
}

#[test]
#[ignore = "needs helm"]
fn the_grace_period_outlasts_the_shutdown() {
    for (mode, grace) in [(gateway(), 135), (node(), 130)] {
        let rendered = Rendered::new(&[&mode, "shutdownTimeoutSeconds: 120"]);
        assert!(rendered.pipeline().contains("shutdown_timeout: 120s\n"));
        assert_eq!(rendered.worker()["spec"]["terminationGracePeriodSeconds"], grace);
    }
}

#[test]
#[ignore = "needs helm"]
fn the_service_has_each_source_s_port_and_not_the_api_s() {
    let values = "pipeline: {sources: [
        {type: udp, address: '0.0.0.0:5140'}, {type: tcp, address: '[::]:5140'},
        {type: datadog_agent, address: '0.0.0.0:18282', api_keys: ['${KEY}']}]}";
    let rendered = Rendered::new(&[&gateway(), values]);
    let ports = items(&rendered.find("Service", "logweir").unwrap()["spec"]["ports"]);
    assert_eq!(
        Value::from_iter(ports.map(|port| json!([port["name"], port["port"], port["protocol"]]))),
        json!([["udp-5140", 5140, "UDP"], ["tcp-5140", 5140, "TCP"], ["datadog-18282", 18282, "TCP"]])
    );
}

#[test]
#[ignore = "needs helm"]
fn bad_values_are_refused_by_name_and_secrets_are_not_quoted() {
    for (values, words) in [
        ("mode: nodes", "/mode"),
        ("replicas: 3", "'replicas' not allowed"),
        ("gateway: {volume: {size: 10GB}}", "/gateway/volume/size"),
        ("resources: {limit: {memory: 1Gi}}", "'limit' not allowed"),
        ("image: {repository: 'logweir:0.1.0'}", "/image/repository"),
        ("secretEnv: {KEY: {name: mine}}", "missing property 'key'"),
        ("pipeline: {sink: []}", "'sink' not allowed"),
        ("pipeline: {processors: [{type: throttle, treshold: 1, window: 1m}]}", "'treshold' not allowed"),
        ("image: {repository: ''}", "push it to your registry"),
        ("secretName: ''", "kubectl -n logs create secret"),
        ("pipeline: {sinks: null}", "sinks"),
        ("pipeline: {shutdown_timeout: 5m}", "use shutdownTimeoutSeconds"),
        ("pipeline: {data_dir: /data}", "use gateway.volume"),
        ("mode: node", "use node.source"),
        ("pipeline: {sources: [{type: stdin}]}", "takes no stdin source"),
        ("pipeline: {sources: [{type: tcp, address: '127.0.0.1:9000'}]}", "write 0.0.0.0:PORT"),
        ("pipeline: {sources: [{type: tcp, address: '0.0.0.0:9686'}]}", "port 9686 is taken"),
        ("pipeline: {api: {token: hunter2}}", "key api-token"),
        ("pipeline: {store: 'redis://:hunter2@store:6379'}", "the password in pipeline.store"),
        ("pipeline: {store: {urls: ['redis://a', 'redis://:hunter2@b']}}", "the password in pipeline.store"),
        (
            "pipeline: {store: 'redis+sentinel://:${A}@a/main?sentinel_password=hunter2&sentinel_user=${B}'}",
            "the password in pipeline.store",
        ),
        ("pipeline: {sources: [{type: http, address: '0.0.0.0:80', token: ['${A}', hunter2]}]}", "[0].token"),
        ("pipeline: {overflow: [{type: datadog_logs, api_key: hunter2}]}", "overflow[0].api_key"),
        ("pipeline: {sinks: [{type: datadog_logs, api_key: '${KEY:-hunter2}'}]}", "sinks[0].api_key"),
        ("pipeline: {sinks: [{type: otlp, url: 'http://a', headers: {X-Api-Key: hunter2}}]}", "X-Api-Key"),
        ("pipeline: {sinks: [{type: tcp, address: 'a:1', proxy: 'http://me:hunter2@b'}]}", "sinks[0].proxy"),
    ] {
        let output = helm(&Sandbox::new(), &["template", "logweir"], &[&gateway(), values]).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && stderr.contains(words), "{values}\n{stderr}");
        assert!(!stderr.contains("hunter2"), "{stderr}");
    }
}
