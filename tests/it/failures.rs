//! When a source or sink fails, the rest goes on, stderr says why, and the exit code is 1.

use std::fs::{self, File};
use std::io::Write;

use crate::harness::{Finished, Sandbox, events};

#[track_caller]
fn failed_with(finished: Finished, words: &[&str]) -> Finished {
    assert!(words.iter().all(|word| finished.stderr.contains(word)), "{}", finished.stderr);
    finished.exited(1)
}

fn with_endpoints(endpoints: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let throttle = "processors: [{type: throttle, threshold: 1000000, window: 1}]";
    sandbox.write("pipeline.yaml", format!("{throttle}\n{endpoints}"));
    sandbox
}

#[test]
fn an_overlong_line_is_refused_alone() {
    let (longest, overlong) = ("x".repeat(4 << 20), "y".repeat((4 << 20) + 1));
    let input = format!("first\n{overlong}\n{longest}\r\nlast\n{overlong}");
    let finished = Sandbox::new().run(&["--rate", "100/s", "--quiet"], input);
    let finished =
        failed_with(finished, &["stdin: line 2 ", "line 5 ", "--max-line-bytes", "refused lines: 2"]);
    assert!(finished.text() == format!("first\n{longest}\r\nlast\n"));
}

#[test]
fn a_file_that_cannot_be_read_does_not_stop_the_next() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("folder")).unwrap();
    sandbox.write("good", "line\n");
    for (name, cause) in [("missing", "No such file"), ("folder", "Is a directory")] {
        let finished = sandbox.run(&["--rate", "100/s", "good", name, "good"], "");
        assert_eq!(failed_with(finished, &[&format!("cannot read {name}"), cause]).text(), "line\nline\n");
    }
}

#[test]
fn a_full_stdout_ends_the_run() {
    let sandbox = Sandbox::new();
    let full = File::options().write(true).open("/dev/full").unwrap();
    let mut worker = sandbox.start_with(&["--rate", "100/s"], |command| command.stdout(full));
    worker.feed(events("api", 0..3));
    let finished =
        failed_with(worker.wait(), &["cannot write to stdout", "No space", "undelivered events: 3"]);
    assert_eq!(finished.count("sent"), 0);
}

#[test]
fn a_full_disk_does_not_stop_the_other_sink() {
    let sandbox = with_endpoints("sinks: [{type: file, path: /dev/full}, {type: stdout}]");
    let input = events("api", 0..50_000);
    let finished = failed_with(sandbox.run(&["-c", "pipeline.yaml"], &input), &["/dev/full", "No space"]);
    assert!(finished.text() == input);
    assert_eq!(finished.count("undelivered"), 50_000);
}

#[test]
fn a_full_disk_closes_the_listeners() {
    let sandbox = with_endpoints(
        "sources: [{type: tcp, address: '127.0.0.1:0'}]\nsinks: [{type: file, path: /dev/full}, {type: stdout}]",
    );
    let worker = sandbox.start(&["-c", "pipeline.yaml"]);
    worker.connect("tcp").write_all(b"line\n").unwrap();
    assert_eq!(failed_with(worker.wait(), &["/dev/full"]).text(), "line\n");
}

#[test]
fn a_sink_that_cannot_be_opened_reads_nothing() {
    let sandbox = with_endpoints("sinks: [{type: file, path: no/folder}]");
    let finished = failed_with(sandbox.run(&["-c", "pipeline.yaml"], "line\n"), &["cannot open no/folder"]);
    assert_eq!(finished.count("received"), 0);
}

#[test]
fn a_file_sink_appends_after_ending_a_broken_line() {
    let sandbox = with_endpoints("sinks: [{type: file, path: out}]");
    sandbox.write("out", "old\nhal").run(&["-c", "pipeline.yaml"], "new\n").exited(0);
    assert_eq!(sandbox.read("out"), "old\nhal\nnew\n");
}

#[test]
fn an_input_that_is_also_stdout_is_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "one\n").write("all", "old\n");
    let all = File::options().append(true).open(sandbox.path("all")).unwrap();
    let worker = sandbox.start_with(&["--rate", "100/1h", "a", "all"], |command| command.stdout(all));
    failed_with(worker.wait(), &["cannot read all", "also stdout"]);
    assert_eq!(sandbox.read("all"), "old\none\n");
}

#[test]
fn neither_the_report_nor_a_sink_takes_a_file_that_has_another_use() {
    let pipeline = "processors: [{type: throttle, threshold: 1, window: 1}]";
    let sandbox = Sandbox::new();
    sandbox.write("log", "line\n").write("out", "old\n").write("other", "").write("p.yaml", pipeline);
    std::fs::hard_link(sandbox.path("log"), sandbox.path("link")).unwrap();
    for (args, reason) in [
        ("-r 1/s --report log ./log", "log, which is a source"),
        ("-r 1/s --report log", "log, which is stdin"),
        ("-r 1/s --report out", "out, which is stdout"),
        ("-r 1/s --report log --overflow log other", "log, which is a sink"),
        ("-r 1/s --report new --overflow ./new", "new, which is a sink"),
        ("-c p.yaml --report p.yaml", "p.yaml, which is the pipeline file"),
        ("-r 1/s --overflow link log", "link is also a source"),
        ("-r 1/s --overflow log", "log is also stdin"),
        ("-r 1/s --overflow out", "out is also stdout"),
    ] {
        let mut command = sandbox.command(&Vec::from_iter(args.split(' ')));
        command.stdout(File::options().append(true).open(sandbox.path("out")).unwrap());
        let output = command.stdin(File::open(sandbox.path("log")).unwrap()).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(reason), "{args}: {stderr}");
        assert_eq!(["log", "out", "p.yaml"].map(|name| sandbox.read(name)), ["line\n", "old\n", pipeline]);
    }
}
