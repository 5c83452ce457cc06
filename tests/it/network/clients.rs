//! Real clients. rsyslog is tested with its recipe.

use std::process::Command;

use serde_json::{Value, json};

use super::tls::{SERVER, receiver, with_certificates};
use super::{FORWARD, gzip, numbers, parse_lines, start};
use crate::harness::{Sandbox, events};

const FLUENT_LOGGER: &str = r#"
import logging, sys
from fluent import handler, sender

port = int(sys.argv[1])
exact = sender.FluentSender("app", host="127.0.0.1", port=port, timeout=60, nanosecond_precision=True)
assert exact.emit_with_time("exact", 1772442000.25, {"text": "연결\n", "id": 2**64 - 1, "raw": b"bytes"})
for n in range(500):
    assert exact.emit("loud", {"service": "noisy", "n": n})
exact.close()
plain = sender.FluentSender("app", host="127.0.0.1", port=port, timeout=60)
assert plain.emit_with_time("whole", 1772442000, {})
assert plain.emit_with_time("float", 1772442000.5, {})
plain.close()
log = handler.FluentHandler("app.logging", host="127.0.0.1", port=port, timeout=60)
log.setFormatter(handler.FluentRecordFormatter({"level": "%(levelname)s", "timestamp": "now"}))
logging.getLogger().addHandler(log)
logging.error("it broke")
log.close()
"#;

#[test]
#[ignore = "needs python3 with fluent-logger"]
fn fluent_logger_s_records_arrive() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, FORWARD);
    let port = worker.address("forward").port().to_string();
    assert!(Command::new("python3").args(["-c", FLUENT_LOGGER, &port]).status().unwrap().success());
    let run = worker.terminate().exited(0);
    let mut records = parse_lines(run.text());
    records.sort_by_key(|record| record["tag"].to_string());
    let expected = [
        json!({"tag": "app.exact", "timestamp": "2026-03-02T09:00:00.250000000Z", "text": "연결\n", "id": u64::MAX, "raw": "bytes"}),
        json!({"tag": "app.float", "timestamp": "2026-03-02T09:00:00.500000000Z"}),
        json!({"tag": "app.logging", "timestamp": "now", "level": "ERROR", "message": "it broke"}),
        json!({"tag": "app.whole", "timestamp": "2026-03-02T09:00:00Z"}),
    ];
    assert_eq!((&records[..], run.count("dropped"), run.count("refused")), (&expected[..], 500, 0));
}

/// The status, which is 0 if there was no answer, and the body.
fn curl(sandbox: &Sandbox, url: &str, flags: &str) -> (u16, Value) {
    let mut curl = Command::new("curl");
    curl.args([
        "--disable",
        "--silent",
        "--noproxy",
        "*",
        "--max-time",
        "60",
        "--write-out",
        "%{http_code}",
        url,
    ]);
    let output = curl.args(flags.split(' ')).current_dir(sandbox.path("")).output().unwrap().stdout;
    let (body, status) = output.split_at(output.len() - 3);
    (str::from_utf8(status).unwrap().parse().unwrap(), serde_json::from_slice(body).unwrap_or_default())
}

#[test]
#[ignore = "needs curl"]
fn curl_posts_in_each_of_its_ways() {
    let sandbox = Sandbox::new();
    let worker = start(&sandbox, "sources: [{type: http, address: '127.0.0.1:0', token: sesame}]");
    let url = format!("http://{}/logs", worker.address("http"));
    // Large enough for curl to ask with `Expect: 100-continue`.
    let lines = events("api", 0..50_000);
    sandbox.write("lines", &lines).write("lines.gz", gzip(&lines));
    assert_eq!(curl(&sandbox, &url, "--data-binary @lines").0, 401);
    let ways = [
        "--data-binary @lines",
        "--data-binary @lines --http1.0",
        "--data-binary @lines --http2",
        "--data-binary @lines.gz --header Content-Encoding:gzip",
        "--upload-file lines --header Transfer-Encoding:chunked",
    ];
    for flags in ways {
        let answer = curl(&sandbox, &url, &format!("--oauth2-bearer sesame {flags}"));
        assert_eq!(answer, (200, json!({"received": 50_000})), "{flags}");
    }
    assert_eq!(curl(&sandbox, &url, "--head").0, 200);
    assert!(worker.stdout() == lines.repeat(ways.len()));
}

#[test]
#[ignore = "needs curl"]
fn curl_needs_its_certificate_on_both_versions_of_tls() {
    let sandbox = with_certificates();
    let worker = receiver(&sandbox, "http", Some(&format!("{SERVER}, ca_file: ca.crt")));
    let url = format!("https://{}/", worker.address("http"));
    for (n, version) in ["--tls-max 1.2", "--tlsv1.3"].iter().enumerate() {
        let flags = format!("{version} --cacert ca.crt --data {{\"n\":{n}}}");
        assert_eq!(curl(&sandbox, &url, &flags).0, 0);
        assert_eq!(curl(&sandbox, &url, &format!("{flags} --cert client.crt --key client.key")).0, 200);
    }
    let run = worker.terminate().exited(0);
    assert_eq!((numbers(run.text()), run.count("refused")), (vec![0, 1], 2));
}
