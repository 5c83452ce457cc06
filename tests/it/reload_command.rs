//! `logweir reload`.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use crate::harness::{Sandbox, Worker, events};

const VARIABLE: &str = "LOGWEIR_RELOAD_SOCKET";
const PIPELINE: &str = "processors: [{type: throttle, threshold: 0, window: 1h}]\n";

fn start(sandbox: &Sandbox) -> Worker {
    let pipeline = format!("{PIPELINE}sources: [{{type: stdin}}, {{type: tcp, address: '127.0.0.1:0'}}]");
    sandbox.write("p.yaml", pipeline).start_with(&["-c", "p.yaml"], |command| command.env(VARIABLE, "socket"))
}

fn started(sandbox: &Sandbox) -> Worker {
    let worker = start(sandbox);
    worker.address("tcp");
    worker
}

/// Gives stderr.
#[track_caller]
fn reload(sandbox: &Sandbox, code: i32) -> String {
    let output = sandbox.command(&["reload"]).env(VARIABLE, "socket").output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_new_limit_is_in_force_once_the_command_has_succeeded() {
    let sandbox = Sandbox::new();
    let mut worker = started(&sandbox);
    assert_eq!(sandbox.path("socket").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    // A caller that leaves without its answer does no harm.
    UnixStream::connect(sandbox.path("socket")).unwrap();
    assert_eq!(reload(&sandbox, 0), "");
    sandbox.write("p.yaml", PIPELINE.replace("threshold: 0", "id: new, threshold: 3"));
    assert!(reload(&sandbox, 0).contains("warning: the change to sources needs a restart"));
    worker.feed(events("api", 0..5));
    worker.wait_for_lines(3);
    assert_eq!(worker.terminate().exited(0).count("sent"), 3);
}

#[test]
fn each_refusal_fails_the_command_with_its_reason() {
    let sandbox = Sandbox::new();
    let _worker = started(&sandbox);
    for (file, reason) in [
        (PIPELINE.replace('0', "'${NEW_LIMIT}'"), "NEW_LIMIT is not set"),
        (PIPELINE.replace("window", "widnow"), "widnow"),
        (
            PIPELINE.replace("1h", "1h, overflow_action: overflow_routing")
                + "overflow: [{type: file, path: x}]",
            "overflow, which needs a restart",
        ),
    ] {
        let stderr = reload(sandbox.write("p.yaml", &file), 1);
        assert!(stderr.contains(reason), "{stderr}");
        assert_eq!(stderr.contains("variables that it started with"), file.contains('$'), "{stderr}");
    }
}

#[test]
fn a_socket_is_taken_over_only_from_a_worker_that_has_ended() {
    let sandbox = Sandbox::new();
    let first = started(&sandbox);
    assert!(start(&sandbox).wait().exited(2).stderr.contains("cannot listen for reloads at socket"));
    assert!(!first.terminate().exited(0).stderr.contains("reloaded"));
    assert!(reload(&sandbox, 1).contains("socket: cannot reach a worker"));
    let _second = started(&sandbox);
    reload(&sandbox, 0);
}

#[test]
fn a_file_in_the_socket_s_place_is_kept() {
    let sandbox = Sandbox::new();
    assert!(start(sandbox.write("socket", "data")).wait().exited(2).stderr.contains(VARIABLE));
    assert_eq!(sandbox.read("socket"), "data");
}

#[test]
fn the_command_names_its_variable_if_that_is_not_set() {
    let output = Sandbox::new().command(&["reload"]).env_remove(VARIABLE).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains(VARIABLE));
}
