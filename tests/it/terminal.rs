//! Summaries, totals and progress bars, at a terminal.

use std::process::Command;

use serde_json::Value;

use crate::harness::{Finished, Sandbox, Worker, wait_for};
use crate::pty::Pty;

const BY_PATTERN: [&str; 5] = ["--rate", "1/1h", "--by-pattern", "--summary", "1h"];

fn retries() -> String {
    (1..=20).map(|n| format!("retry {n} failed\n")).collect::<String>() + "up\nup\n"
}

fn start(flags: &[&str]) -> (Pty, Worker, Sandbox) {
    let (pty, sandbox) = (Pty::new(), Sandbox::new());
    let worker = sandbox.start_with(flags, |command| pty.attach(command));
    (pty, worker, sandbox)
}

/// What the terminal shows of a whole run.
fn shown(
    flags: &[&str],
    input: &str,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> (String, Finished) {
    let (pty, sandbox) = (Pty::new(), Sandbox::new());
    let mut worker = sandbox.start_with(flags, |command| adjust(pty.attach(command)));
    worker.feed(input);
    let run = worker.finish().exited(0);
    (pty.finish(), run)
}

#[test]
fn a_summary_is_a_short_dim_line_and_the_totals_name_the_worst() {
    let expected = "retry 1 failed\nup\n«19 more like: retry <*> failed»\n«1 more like: up»\n\
        logweir: 22 received, 2 sent, 20 dropped; most suppressed: 19 like: retry <*> failed\n";
    let dim = expected.replace('«', "\x1b[2m").replace('»', "\x1b[0m");
    for (name, value, is_dim) in [("NO_COLOR", "", true), ("NO_COLOR", "1", false), ("TERM", "dumb", false)] {
        let (screen, _) = shown(&BY_PATTERN, &retries(), |command| command.env(name, value));
        assert_eq!(screen, if is_dim { dim.clone() } else { expected.replace(['«', '»'], "") });
    }
}

#[test]
fn a_summary_says_what_became_of_the_excess_and_escapes_log_text() {
    let line = r#"{"service":"a\u0007\r\nb\u009b"}"#.to_owned() + "\n";
    let group = r"from service=a\u{7}\r\nb\u{9b}";
    for (more, ending) in [
        (&["-q"][..], format!("2 more {group}\n")),
        (&["-q", "--dry-run"], format!("2 let pass {group}\n")),
        (&["-q", "--summary-groups", "0"], "2 more from other groups\n".into()),
        (&["--overflow", "excess"], format!("2 overflowed; most suppressed: 2 {group}\n")),
    ] {
        let flags = [&["--rate", "1/1h", "-g", "service", "--summary", "1h"], more].concat();
        let (screen, _) = shown(&flags, &line.repeat(3), |command| command.env("NO_COLOR", "1"));
        assert!(screen.ends_with(&ending), "{screen:?}");
        assert!(!screen.contains(|c: char| c.is_control() && c != '\n'), "{screen:?}");
    }
}

#[test]
fn what_is_piped_does_not_change() {
    let (pty, sandbox) = (Pty::new(), Sandbox::new());
    let mut worker =
        sandbox.start_with(&BY_PATTERN, |command| command.stderr(pty.stdio()).env("TERM", "xterm"));
    worker.feed(retries() + "\r10%");
    pty.wait_for("22 received");
    worker.feed("\r100%\n");
    let run = worker.finish().exited(0);
    let lines: Vec<_> = run.text().split('\n').collect();
    assert_eq!(lines[..3], ["retry 1 failed", "up", "\r10%\r100%"]);
    assert_eq!(serde_json::from_str::<Value>(lines[3]).unwrap()["logweir"]["excess"], 19);
    assert!(!pty.finish().contains('%'));

    let run = sandbox.run(&BY_PATTERN, retries());
    assert_eq!(run.stderr, "logweir: 22 received, 2 sent, 20 dropped\n");
}

#[test]
fn a_progress_bar_moves_and_is_one_event() {
    for threads in ["1", "3"] {
        let (pty, mut worker, _sandbox) = start(&["-q", "--rate", "3/1h", "--threads", threads]);
        let mut expected = String::new();
        let updates = (1..30).map(|n| format!("\r[##  ] {n}%"));
        for piece in ["first\n[    ] 0%\r".into()].into_iter().chain(updates).chain(["\nlast\n".into()]) {
            worker.feed(&piece);
            expected += &piece;
            pty.wait_for(&expected);
        }
        worker.feed("excess\n");
        let run = worker.finish().exited(0);
        assert_eq!([run.count("received"), run.count("sent")], [4, 3]);
        assert_eq!(pty.finish(), expected);
    }
}

#[test]
fn a_bar_is_limited_until_one_of_its_updates_passes() {
    let (pty, mut worker, sandbox) = start(&["-q", "--rate", "0/1h", "-i", "noise", "--overflow", "excess"]);
    worker.feed("\rnoise 1");
    wait_for("the overflow", || (sandbox.read("excess") == "\rnoise 1\n").then_some(()));
    worker.feed("\rwanted");
    pty.wait_for("wanted");
    let run = worker.finish().exited(0);
    assert_eq!([run.count("sent"), run.count("overflowed")], [1, 1]);
    assert_eq!(pty.finish(), "\rwanted\n");
}

#[test]
fn a_delayed_bar_keeps_its_place() {
    let (pty, mut worker, _sandbox) = start(&["-q", "--rate", "1/50ms", "--delay"]);
    worker.feed("one\ntwo\n\r10%");
    pty.wait_for("10%");
    worker.feed("\r100%\nthree\n");
    assert_eq!(worker.finish().exited(0).count("sent"), 4);
    assert_eq!(pty.finish(), "one\ntwo\n\r10%\r100%\nthree\n");
}

#[test]
fn crlf_that_is_split_between_reads_is_not_harmed() {
    let (pty, mut worker, _sandbox) = start(&["-q", "--rate", "0/1h", "-i", "noise"]);
    worker.feed("one\r\ntwo\r");
    pty.wait_for("one");
    worker.feed("\nthree\r\nnoise\r");
    pty.wait_for("three");
    worker.feed("\nfour\r\n{\"a\":\"b\",\r");
    pty.wait_for("four");
    worker.feed("\"message\":\"noise\"}\r\n");
    let run = worker.finish().exited(0);
    assert_eq!([run.count("sent"), run.count("dropped")], [4, 2]);
    assert_eq!(pty.finish(), "one\r\ntwo\r\nthree\r\nfour\r\n");
}

#[test]
fn a_message_begins_a_line_of_its_own_and_ctrl_c_ends_a_bar() {
    let (pty, mut worker, _sandbox) = start(&["--rate", "9/s"]);
    worker.feed("\r10%");
    pty.wait_for("10%");
    worker.signal(rustix::process::Signal::HUP);
    pty.wait_for("\r10%\nlogweir: warning: SIGHUP");
    worker.feed("\r20%");
    pty.wait_for("--config\n\r20%");
    pty.press("\x03");
    assert_eq!(worker.wait().exited(0).count("refused"), 0);
    assert!(pty.finish().ends_with("\nlogweir: 1 received, 1 sent, 0 dropped\n"));
}

#[test]
fn a_wrapped_command_s_bar_moves_on_the_stream_that_is_a_terminal() {
    let (pty, sandbox) = (Pty::new(), Sandbox::new());
    let script = r"printf '\r1' >&2; printf '\ra'; read key; printf '\r2' >&2; read key; printf '\rb'";
    let mut command = sandbox.command(&["exec", "--rate", "2/1h", "--", "sh", "-c", script]);
    pty.attach(&mut command).stdin(std::process::Stdio::piped());
    let mut child = command.stdout(std::fs::File::create(sandbox.path("out")).unwrap()).spawn().unwrap();
    drop(command);
    for shown in ["\r1", "\r1\r2"] {
        pty.wait_for(shown);
        assert_eq!(sandbox.read("out"), "");
        std::io::Write::write_all(child.stdin.as_mut().unwrap(), b"\n").unwrap();
    }
    assert!(child.wait().unwrap().success());
    assert_eq!([pty.finish(), sandbox.read("out")], ["\r1\r2\n", "\ra\rb\n"]);
}
