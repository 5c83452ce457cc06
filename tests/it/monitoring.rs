//! The Grafana dashboard and the alerts, on a real Prometheus that scrapes real workers.

use std::collections::HashSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::deploy::deployed;
use crate::fleet::Redis;
use crate::harness::{Collector, Sandbox, events};
use crate::prometheus::Prometheus;

fn dashboard() -> Value {
    serde_json::from_str(&deployed("grafana.json")).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[test]
fn the_panels_use_the_chosen_data_source_and_workers_and_do_not_overlap() {
    let (dashboard, mut ids, mut cells) = (dashboard(), HashSet::new(), HashSet::new());
    let variable = &dashboard["templating"]["list"][0];
    assert_eq!(
        [&variable["type"], &variable["name"], &variable["query"]],
        ["datasource", "datasource", "prometheus"]
    );
    let selector = Regex::new(r"\b(?:logweir_\w+|up\b)(\{[^}]*)?").unwrap();
    for panel in items(&dashboard["panels"]) {
        let title = &panel["title"];
        assert!(ids.insert(panel["id"].as_u64().unwrap()), "{title}");
        let [x, y, width, height] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
        for cell in (x..x + width).flat_map(|x| (y..y + height).map(move |y| (x, y))) {
            assert!(cell.0 < 24 && cells.insert(cell), "{title}");
        }
        assert_eq!(panel["type"] == "row", items(&panel["targets"]).count() == 0, "{title}");
        for target in items(&panel["targets"]) {
            assert_eq!(panel["datasource"], json!({"type": "prometheus", "uid": "${datasource}"}), "{title}");
            for found in selector.find_iter(target["expr"].as_str().unwrap()) {
                let filter = r#"job=~"$job", namespace=~"$namespace", instance=~"$instance""#;
                assert!(found.as_str().contains(filter), "{title}");
            }
        }
    }
}

#[test]
#[ignore = "needs prometheus and redis-server"]
fn every_query_of_the_dashboard_has_data_and_the_labels_of_its_legend() {
    let (redis, collector, sandbox) = (Redis::start(&[]), Collector::down(), Sandbox::new());
    let mut workers = ["a", "b"].map(|name| {
        let pipeline = format!(
            "{{api: {{address: '127.0.0.1:0'}}, store: '{}', data_dir: {name},
              processors: [
                {{type: throttle, threshold: 5, window: 1s, group_by: [service], overflow_action: overflow_routing,
                  overrides: [{{include: 'service:cart', threshold: 2}}]}},
                {{type: quota, limit: {{enforce: events, limit: 10000}}, partition_fields: [service]}}],
              sinks: [{{type: tcp, address: '{}', buffer: {{max_bytes: 1GB}}}}],
              overflow: [{{type: archive, path: {name}-excess}}]}}",
            redis.url(),
            collector.address
        );
        let file = format!("{name}.yaml");
        sandbox.write(&file, pipeline).start(&["-c", &file])
    });
    let prometheus = Prometheus::start("", &workers.each_ref().map(|worker| worker.api().address));
    // Before and after a scrape of the group, so that its rates are above 0.
    for _ in 0..2 {
        workers.iter_mut().for_each(|worker| worker.feed(events("cart", 0..50)));
        prometheus.wait_for(r#"count(logweir_group_excess_events_total{processor="throttle"}) == 2"#);
    }

    let (dashboard, label) = (dashboard(), Regex::new(r"\{\{(\w+)\}\}").unwrap());
    let interpolate = |query: &Value| {
        (query.as_str().unwrap().replace("$job", "kubernetes-pods").replace("$namespace", "logs"))
            .replace("$instance", ".*")
            .replace("$__rate_interval", "5m")
            .replace("$__range", "1h")
    };
    for variable in items(&dashboard["templating"]["list"]).skip(1) {
        let query = interpolate(&variable["query"]);
        let arguments = query.strip_prefix("label_values(").unwrap().strip_suffix(')').unwrap();
        let (selector, name) = arguments.rsplit_once(", ").unwrap();
        assert!(prometheus.wait_for(selector)[0]["metric"][name].is_string(), "{query}");
    }
    for target in items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"])) {
        let query = interpolate(&target["expr"]);
        for series in prometheus.wait_for(&query) {
            assert!(series["value"][1].as_str().unwrap().parse::<f64>().unwrap().is_finite(), "{query}");
            for used in label.captures_iter(target["legendFormat"].as_str().unwrap()) {
                assert!(series["metric"][&used[1]].is_string(), "{query} has no {}", &used[1]);
            }
        }
    }
    let value_of = |title: &str| {
        let panel = items(&dashboard["panels"]).find(|panel| panel["title"] == title).unwrap();
        prometheus.query(&interpolate(&panel["targets"][0]["expr"]))[0]["value"][1].clone()
    };
    assert_eq!([value_of("Workers ready"), value_of("Undelivered")], ["2", "0"]);
}

#[test]
#[ignore = "needs prometheus"]
fn logweir_down_fires_for_silent_and_vanished_workers_but_not_for_a_replaced_one() {
    // The rules' minutes pass as seconds.
    let rules =
        Regex::new(r"\b(\d+)m\b").unwrap().replace_all(&deployed("alerts.yaml"), "${1}s").into_owned();
    let sandbox = Sandbox::new();
    let workers = [(); 3].map(|()| sandbox.start(&["--rate", "1/s", "--api", "127.0.0.1:0"]));
    let [old, new, other] = workers.each_ref().map(|worker| worker.api().address);
    let another_program = Collector::down();
    let stranger = another_program.address.parse().unwrap();
    let prometheus = Prometheus::start(&rules, &[old, other, stranger]);
    let firing =
        |labels: &str| format!(r#"ALERTS{{alertname="LogweirDown", alertstate="firing", {labels}}}"#);
    prometheus.wait_for("logweir:workers == 2");

    prometheus.set_targets(&[new, other, stranger]);
    // For longer than any of the alerts waits.
    prometheus.wait_for(&format!(r#"logweir:up{{instance="{new}"}} offset 12s"#));
    assert_eq!(prometheus.query(&format!("count_over_time({}[1h])", firing(""))), [Value::Null; 0]);

    let [_old, _new, stopped] = workers;
    drop(stopped);
    prometheus.wait_for(&firing(&format!(r#"severity="critical", instance="{other}""#)));
    prometheus.set_targets(&[new, stranger]);
    prometheus.wait_for(&firing(r#"severity="warning", gone="some""#));
    prometheus.set_targets(&[stranger]);
    prometheus.wait_for(&firing(r#"severity="critical", gone="all""#));
}
