//! Events of several lines.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::harness::{Sandbox, reset};

const FLAGS: &[&str] = &["--rate", "1/1h", "-g", "app", "--format", "logfmt", "--multiline-start", "^app="];

fn trace(app: usize) -> String {
    format!("app={app} msg=boom\r\n\tat app=other\r\n\r\nCaused by: x\r\n")
}

#[test]
fn a_trace_passes_or_goes_whole_on_any_number_of_threads() {
    let input: String = (0..60_000).map(|n| trace(n / 3)).collect();
    let expected: String = (0..20_000).map(trace).collect();
    for threads in ["1", "4"] {
        let run = Sandbox::new().run(&[FLAGS, &["--threads", threads]].concat(), &input).exited(0);
        assert!(run.text() == expected);
        assert_eq!(run.count("received"), 60_000);
        assert_eq!(run.report["processors"][0]["admitted_bytes"], expected.replace("\r\n", "").len());
    }
}

#[test]
fn a_query_sees_the_first_line_and_prints_them_all() {
    let sandbox = Sandbox::new();
    sandbox.write("in", "ERROR one\n  two\nINFO two\n  three\n");
    let output = sandbox.command(&["query", "two", "in", "--multiline-start", r"^\S"]).output().unwrap();
    assert_eq!(output.stdout, b"INFO two\n  three\n");
}

#[test]
fn silence_ends_an_event_on_stdin_under_any_decoder() {
    let plain = |text: &str| text.as_bytes().to_vec();
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let mut gzip = |text: &str| {
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.flush()).unwrap();
        std::mem::take(encoder.get_mut())
    };
    let texts = [format!("\u{feff}{}app=", trace(1)), "2\n".into()];
    let texts = texts.each_ref().map(String::as_str);
    let sandbox = Sandbox::new();
    for [first, second] in [texts.map(plain), texts.map(utf16), texts.map(&mut gzip)] {
        let mut worker = sandbox.start(FLAGS);
        worker.feed(first);
        assert_eq!(worker.wait_for_lines(4), trace(1));
        worker.feed(second);
        assert_eq!(worker.wait_for_lines(5), trace(1) + "app=2\n");
    }
}

#[test]
fn a_signal_ends_the_held_event_and_refuses_half_a_line() {
    let sandbox = Sandbox::new();
    let mut worker = sandbox.start(FLAGS);
    worker.feed(trace(1) + &trace(2) + "\tat ha");
    worker.wait_for_lines(4);
    let run = worker.terminate().exited(0);
    assert_eq!((run.text(), run.count("refused")), (&*(trace(1) + &trace(2)), 1));
}

#[test]
fn a_client_s_event_ends_at_silence_a_close_a_reset_or_a_signal() {
    let sandbox = Sandbox::new();
    let worker = sandbox.start(&[FLAGS, &["--listen", "127.0.0.1:0"]].concat());
    let send = |apps: &[usize]| {
        let mut client = worker.connect("tcp");
        client.write_all(apps.iter().copied().map(trace).collect::<String>().as_bytes()).unwrap();
        client
    };
    let _silent = send(&[1]);
    worker.wait_for_lines(4);
    drop(send(&[2]));
    worker.wait_for_lines(8);
    let broken = send(&[3, 4]);
    worker.wait_for_lines(12);
    reset(broken);
    worker.wait_for_lines(16);
    let _open = send(&[5, 6]);
    worker.wait_for_lines(20);
    let run = worker.terminate().exited(0);
    assert_eq!((run.text(), run.count("received")), (&*(1..=6).map(trace).collect::<String>(), 6));
}
