//! The files in `deploy/` agree with the binary, and with the programs that read them.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use regex::Regex;
use serde_json::Value;

use crate::fleet::free_port;
use crate::harness::{Sandbox, events, project_path};

pub fn deployed(name: &str) -> String {
    fs::read_to_string(project_path("deploy").join(name)).unwrap()
}

/// Writes the starter pipeline with free ports and a sink in the sandbox, and gives its name.
pub fn starter_pipeline_in(sandbox: &Sandbox) -> &'static str {
    let pipeline = deployed("pipeline.yaml").replace(":9000", ":0").replace(":9686", ":0");
    sandbox.write("pipeline.yaml", pipeline.replace("/var/log/logweir/", ""));
    "pipeline.yaml"
}

/// Gives what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && stderr.is_empty(), "{command:?}\n{stdout}{stderr}");
    stdout
}

#[test]
fn the_unit_s_commands_are_valid_for_the_starter_pipeline() {
    let (unit, starter) = (deployed("logweir.service"), project_path("deploy/pipeline.yaml"));
    for key in ["' sh ", "\nExecReload=/usr/bin/logweir check "] {
        let flags = unit.split_once(key).unwrap().1.lines().next().unwrap();
        let flags = flags
            .split(' ')
            .map(|flag| flag.replace("/etc/logweir/pipeline.yaml", starter.to_str().unwrap()));
        assert!(succeed(Sandbox::new().command(&["check"]).args(flags)).contains("for each service"));
    }
}

#[test]
fn the_unit_runs_only_programs_that_a_minimal_system_has() {
    let (unit, command) = (deployed("logweir.service"), Regex::new(r"(?m)^Exec\w+=(\S+)").unwrap());
    let programs: BTreeSet<_> = command.captures_iter(&unit).map(|found| found[1].to_owned()).collect();
    assert_eq!(Vec::from_iter(programs), ["/bin/sh", "/usr/bin/logweir"]);
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit() {
    let sandbox = Sandbox::new();
    let unit = deployed("logweir.service").replace("/usr/bin/logweir", env!("CARGO_BIN_EXE_logweir"));
    let unit = sandbox.write("logweir.service", unit).path("logweir.service");
    succeed(Command::new("systemd-analyze").args(["verify", "--man=no", "--recursive-errors=no"]).arg(unit));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_alerts_and_each_fires_in_its_trouble_only() {
    succeed(
        Command::new("promtool")
            .args(["check", "rules", "--lint-fatal"])
            .arg(project_path("deploy/alerts.yaml")),
    );
    succeed(Command::new("promtool").args(["test", "rules"]).arg(project_path("fixtures/alerts-test.yaml")));
}

#[test]
fn every_series_and_label_in_the_alerts_exists_and_every_alert_is_explained() {
    let pipeline = format!(
        "{{api: {{address: '127.0.0.1:0'}}, store: 'redis://127.0.0.1:{}', processors: [
           {{type: quota, scope: worker, limit: {{enforce: events, limit: 1}}, partition_fields: service}}]}}",
        free_port()
    );
    let sandbox = Sandbox::new();
    let mut worker = sandbox.write("p.yaml", pipeline).start(&["--config", "p.yaml"]);
    worker.feed(events("cart", 0..2));
    let api = worker.api();
    api.settled(2);
    let (metrics, page) = (api.metrics(), fs::read_to_string(project_path("docs/operations.md")).unwrap());
    let selector = Regex::new(r"(logweir_\w+)(?:\{(.*?)\})?").unwrap();
    let label = Regex::new(r"\$labels\.(\w+)").unwrap();

    let alerts: Value = serde_yaml::from_str(&deployed("alerts.yaml")).unwrap();
    for rule in
        alerts["groups"][0]["rules"].as_array().unwrap().iter().filter(|rule| rule["record"].is_null())
    {
        let [name, expr, summary] = [&rule["alert"], &rule["expr"], &rule["annotations"]["summary"]]
            .map(|text| text.as_str().unwrap());
        assert!(page.contains(&format!("| `{name}` |")), "docs/operations.md lacks {name}");
        assert!(selector.is_match(expr) || expr.contains("logweir:"), "{name}");
        for found in selector.captures_iter(expr) {
            let matcher = found.get(2).map_or("", |matcher| matcher.as_str());
            let is_selected =
                |line: &&str| line.split([' ', '{']).next() == Some(&found[1]) && line.contains(matcher);
            let series =
                metrics.lines().find(is_selected).unwrap_or_else(|| panic!("{name}: no {}", &found[0]));
            for used in label.captures_iter(summary).filter(|used| &used[1] != "instance") {
                assert!(series.contains(&format!("{}=\"", &used[1])), "{name}: {series} has no {}", &used[1]);
            }
        }
    }
}
