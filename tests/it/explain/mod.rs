//! `logweir explain`.

mod agreement;
mod output;
mod worker;

use std::fs::File;
use std::process::Output;

use serde_json::Value;

use crate::harness::Sandbox;

fn explain(sandbox: &Sandbox, args: &[&str], input: impl AsRef<[u8]>) -> Output {
    let stdin = File::open(sandbox.write("stdin", input).path("stdin")).unwrap();
    sandbox.command(&["explain"]).args(args).stdin(stdin).output().unwrap()
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn traces(sandbox: &Sandbox, args: &[&str], input: impl AsRef<[u8]>) -> Vec<Value> {
    let shown = succeeded(explain(sandbox, &[args, &["--json"]].concat(), input));
    shown.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
