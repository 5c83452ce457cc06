//! The dashboard's files, and the page in a real Chromium, which the tests in `tests/browser` drive.

use std::fs;
use std::process::Command;

use super::{THROTTLE, start};
use crate::harness::{Sandbox, binary, project_path};

#[test]
fn every_file_is_served_without_the_token_under_a_strict_policy() {
    let sandbox = Sandbox::new();
    let (_worker, api) = start(&sandbox, THROTTLE, "api: {address: '127.0.0.1:0', token: t}");
    for entry in fs::read_dir(project_path("src/admin/dashboard/page")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let path = if name == "index.html" { "/".into() } else { format!("/dashboard/{name}") };
        let reply = api.send("GET", &path, "");
        assert_eq!((reply.status, &reply.text), (200, &fs::read_to_string(entry.path()).unwrap()), "{name}");
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{policy}");
    }
    api.send("GET", "/dashboard/..%2Fmod.rs", "").refused(404, "no such file");
}

fn run_in_chromium(module: &str) {
    let output = Command::new("python3")
        .args(["-B", "-m", "unittest", module])
        .current_dir(project_path("tests/browser"))
        .env("LOGWEIR_TEST_BINARY", binary())
        .output()
        .expect("python3 must be on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs chromium, and python3 with playwright"]
fn a_flood_can_be_found_and_limited() {
    run_in_chromium("test_steering");
}

#[test]
#[ignore = "needs chromium, and python3 with playwright"]
fn log_text_stays_text_and_private() {
    run_in_chromium("test_safety");
}

#[test]
#[ignore = "needs chromium, and python3 with playwright"]
fn each_state_is_shown() {
    run_in_chromium("test_states");
}
