//! Network settings that are refused before anything is read.

use super::start;
use crate::harness::Sandbox;

#[test]
fn a_bad_setting_is_exit_2_with_its_fix_and_no_secret() {
    let url = "type: http, url: 'http://127.0.0.1:1'";
    for (list, keys, fix) in [
        ("sources", "type: forward, address: '127.0.0.1:0', format: json", "has its fields already"),
        ("sources", "type: tcp, address: '127.0.0.1:0', token: secret", "token"),
        ("sources", "type: http, address: '127.0.0.1:0', token: ''", "token"),
        ("sources", "type: tcp, address: '127.0.0.1:0', tls: ", "is empty"),
        ("sources", "type: tcp, address: '127.0.0.1:0', tls: {crt_file: a}", "key_file"),
        ("sinks", "type: http, url: 'ftp://me:secret@127.0.0.1'", "not an http or https URL"),
        ("sinks", "type: http, url: '127.0.0.1:1/secret'", "not an http or https URL"),
        ("sinks", "type: http, url: 'http://me:secret@127.0.0.1:99999'", "not an http or https URL"),
        ("sinks", &format!("{url}, tls: {{}}"), "write https://"),
        ("sinks", &format!("{url}, headers: {{Content-Length: '1'}}"), "sets this header itself"),
        ("sinks", &format!("{url}, headers: {{X-Key: \"secret\\nmore\"}}"), "line break"),
        ("sinks", &format!("{url}, compression: brotli"), "zstd"),
        ("sinks", &format!("{url}, encoding: json"), "json_array"),
        ("sinks", &format!("{url}, when_down: skip"), "drop"),
        ("sinks", &format!("{url}, concurrency: 0"), "`auto`, or a whole number from 1 to 128"),
        ("sinks", &format!("{url}, concurrency: adaptive"), "`auto`, or a whole number"),
        ("sinks", &format!("{url}, max_request_bytes: 1GB"), "the limit is 64"),
        ("sinks", &format!("{url}, max_request_events: 0"), "at least 1"),
        ("sinks", &format!("{url}, proxy: 'socks5://me:secret@127.0.0.1:1'"), "not an HTTP proxy's URL"),
        ("sinks", "type: stdout, dead_letter: rejected", "unknown key"),
        ("sources", "type: http, address: '127.0.0.1:0', token: [secret, '']", "is empty"),
        ("sinks", "type: forward, address: '127.0.0.1:0'", "give the receiver's port"),
    ] {
        let sandbox = Sandbox::new();
        let run = start(&sandbox, &format!("{list}: [{{{keys}}}]")).finish().exited(2);
        assert!(run.stderr.contains(fix) && !run.stderr.contains("secret"), "{keys}: {}", run.stderr);
    }
}
