//! `logweir query`.

use std::fs::File;
use std::process::Stdio;

use crate::harness::{Sandbox, events, expect_text};

const LOG: &str = "{\"a\":true,\"x-y\":3e-4}\r\n{\"a\":false,\"n\":5}\nplain needle";

/// The exit code, stdout and stderr, with `LOG` on stdin and in the file `log`.
fn query(args: &[&str]) -> (i32, String, String) {
    let sandbox = Sandbox::new();
    let stdin = File::open(sandbox.write("log", LOG).path("log")).unwrap();
    let output = sandbox.command(&[&["query"], args].concat()).stdin(stdin).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn the_exit_code_says_whether_a_line_matched() {
    let cases: [(&[&str], _, _); 9] = [
        (&["a:true"], 0, "{\"a\":true,\"x-y\":3e-4}\r\n"),
        (&["needle", "log", "-"], 0, "plain needle\nplain needle\n"),
        (&["absent"], 1, ""),
        (&["--count", "absent"], 1, "0\n"),
        (&["--count", "-a:true"], 0, "2\n"),
        (&["--count", "--", "-a:true", "log"], 0, "2\n"),
        (&["--count", "x-y:<0.001 OR n:[4.5 TO 5.5]"], 0, "2\n"),
        (&["--count", "needle OR a:true AND n:5"], 0, "1\n"),
        (&["--count", "--format", "text", "a:true"], 1, "0\n"),
    ];
    for (args, code, stdout) in cases {
        assert_eq!(query(args), (code, stdout.into(), String::new()), "{args:?}");
    }
}

#[test]
fn an_error_exits_2_even_after_a_match() {
    let cases: [(&[&str], _, _); 4] = [
        (&["a:(true"], "", "^"),
        (&["needle", "missing", "log"], "plain needle\n", "cannot read missing"),
        (&["needle", "."], "", "Is a directory"),
        (&["needle", "--max-line-bytes", "20"], "plain needle\n", "line 1 is longer"),
    ];
    for (args, expected, words) in cases {
        let (code, stdout, stderr) = query(args);
        assert_eq!((code, stdout.as_str()), (2, expected), "{args:?}");
        assert!(stderr.contains(words), "{stderr}");
    }
}

#[test]
fn explain_reads_no_log() {
    let (code, stdout, _) = query(&["--explain", "left OR right", "missing"]);
    assert!(code == 0 && stdout.contains("left") && stdout.contains("right"), "{stdout}");
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.write("big", events("api", 0..100_000)).command(&["query", "*", "big"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    expect_text(&mut child.stdout.take().unwrap(), &events("api", 0..1));
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}
