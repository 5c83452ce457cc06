//! What docs/recipes.md tells people to run.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::process::{Child, Command};

use crate::harness::{Sandbox, project_path, wait_for};

/// The fenced blocks that begin with this text, without their first line.
fn blocks(start: &str) -> Vec<String> {
    let page = fs::read_to_string(project_path("docs/recipes.md")).unwrap();
    let found = page.split("```").skip(1).step_by(2).filter(|block| block.starts_with(start));
    let found: Vec<_> = found.map(|block| block.split_once('\n').unwrap().1.to_owned()).collect();
    assert!(!found.is_empty(), "no block begins with {start:?}");
    found
}

#[track_caller]
fn assert_quiet_success(command: &mut Command, recipe: &str) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && stderr.is_empty(), "{recipe}\n{stderr}");
}

#[test]
fn every_command_passes_check() {
    for recipe in blocks("sh\n") {
        let (_, flags) = recipe.split_once("logweir ").unwrap();
        let script = format!("\"$0\" check {flags}");
        assert_quiet_success(
            Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_logweir")]),
            &recipe,
        );
    }
}

#[test]
fn every_pipeline_passes_check() {
    for recipe in blocks("yaml\n# logweir.yaml") {
        let sandbox = Sandbox::new();
        assert_quiet_success(
            &mut sandbox.write("p.yaml", &recipe).command(&["check", "-c", "p.yaml"]),
            &recipe,
        );
    }
}

struct Rsyslogd(Child);

impl Drop for Rsyslogd {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs rsyslogd"]
fn rsyslog_s_messages_are_limited_by_program() {
    let sandbox = Sandbox::new();
    let pipeline = blocks("yaml\n# logweir.yaml").into_iter().find(|block| block.contains(":5140")).unwrap();
    let worker =
        sandbox.write("logweir.yaml", pipeline.replace(":5140", ":0")).start(&["-c", "logweir.yaml"]);
    let action =
        blocks("text\n# /etc/rsyslog.d")[0].replace("5140", &worker.address("tcp").port().to_string());
    let socket = sandbox.path("socket");
    let input =
        format!(r#"module(load="imuxsock" SysSock.Use="off") input(type="imuxsock" Socket={socket:?})"#);
    sandbox.write("rsyslog.conf", format!("{input}\n{action}"));
    let mut command = Command::new("rsyslogd");
    let _rsyslogd =
        Rsyslogd(command.args(["-n", "-iNONE", "-f"]).arg(sandbox.path("rsyslog.conf")).spawn().unwrap());

    let client = UnixDatagram::unbound().unwrap();
    wait_for("rsyslogd's socket", || client.connect(&socket).ok());
    let flood = (0..300).map(|n| format!("<14>loud[7]: chatter {n}"));
    for message in flood.chain(["<11>loud[7]: an error".into(), "<14>quiet: the\nend".into()]) {
        client.send(message.as_bytes()).unwrap();
    }
    wait_for("the last message", || sandbox.read("throttled.log").contains("end\n").then_some(()));
    let (run, kept) = (worker.terminate().exited(0), sandbox.read("throttled.log"));
    assert_eq!((kept.matches("chatter").count(), run.count("dropped")), (100, 200));
    assert!(kept.contains("an error\n") && kept.contains("the#012end\n"), "{kept}");
}
