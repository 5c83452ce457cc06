//! The live screen, in a pseudo-terminal.

use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Member, THROTTLE, TOKEN, closed, hung};
use crate::harness::{Sandbox, binary, events, wait_for};
use crate::pty::Pty;

pub struct Top {
    pub pty: Pty,
    child: Child,
}

impl Top {
    pub fn start(addresses: &[&str]) -> Self {
        Self::start_with(addresses, &[("LOGWEIR_API_TOKEN", TOKEN)])
    }

    fn start_with(addresses: &[&str], variables: &[(&str, &str)]) -> Self {
        let (pty, mut command) = (Pty::new(), Command::new(binary()));
        pty.attach(command.arg("top").args(addresses).stdin(pty.stdio()).env_remove("LOGWEIR_API_TOKEN"));
        let child = command.envs(variables.iter().copied()).spawn().unwrap();
        pty.wait_for_screen("q quit");
        Self { pty, child }
    }

    #[track_caller]
    fn see(&self, keys: &str, pattern: &str) {
        self.pty.press(keys);
        self.pty.wait_for_screen(pattern);
    }

    #[track_caller]
    fn ends_well(&mut self) {
        let status = wait_for("the exit", || self.child.try_wait().unwrap());
        assert!(status.success(), "{status}: {}", self.pty.words());
        wait_for("the terminal to be restored", || self.pty.is_restored().then_some(()));
    }

    fn has_color(&self) -> bool {
        let screen = self.pty.screen();
        let mut cells = (0..24).flat_map(|row| (0..80).map(move |column| (row, column)));
        cells.any(|(row, column)| screen.cell(row, column).unwrap().fgcolor() != vt100::Color::Default)
    }
}

impl Drop for Top {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn groups_are_summed_sorted_searched_and_opened() {
    let one = Member::start(THROTTLE).fed(&(events("cart", 0..100) + &events("api", 0..5)));
    let crowd: String = (0..300).map(|n| events(&format!("s{n}"), 0..2)).collect();
    let two = Member::start(THROTTLE).fed(&(events("rare", 0..1) + &crowd + &events("cart", 0..50)));
    let top = Top::start(&[&one.address, &two.address]);
    top.see("", r"^logweir top 2 workers\n\n(.*\n)?received \S+ 756 .*\n(.*\n)?sent \S+ 626 .*\n(.*\n)?dropped \S+ 130 .*[▁-█]");
    top.see("s", r"▾DROPPED.*\nservice:cart \S+ 20/day \S+ \S+ 130$");
    top.see("ss", r"GROUP▾.*\nservice:api .*\nservice:cart ");
    top.see("/RAR", r"GROUP.*\nservice:rare .*\n\n");
    top.see("q", "No group has such a value");
    top.see("\x1b", r"service:api .*\nservice:cart ");
    top.see("j\r", r"^service:cart\n(.*\n)*admitted \S+ 20\b.*\n(.*\n)*dropped \S+ 130\b");
    top.see("", r#"query service:cart\n\n\S+ ago on 127.0.0.1:\d+\n\{"service":"cart","n":\d+\}$"#);
    top.see("\x1b", "GROUP");
    top.see("/service:s299\r", r"GROUP.*\nservice:s299 .*\n\n");
}

#[test]
fn samples_need_a_token() {
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", format!("{{api: {{address: '127.0.0.1:0'}}, processors: [{THROTTLE}]}}"));
    let mut worker = sandbox.start(&["-c", "p.yaml"]);
    worker.feed(events("cart", 0..50));
    let top = Top::start_with(&[&worker.address("api").to_string()], &[]);
    top.see("", "service:cart");
    top.see("\r", "Samples need an api.token");
}

#[test]
fn overrides_count_down_and_quotas_and_flow_control_are_summed() {
    let processors =
        format!("{THROTTLE}, {{id: q, type: quota, name: daily, limit: {{enforce: events, limit: 8}}}}");
    let [one, two] = [3, 20].map(|count| Member::start(&processors).fed(&events("cart", 0..count)));
    let body = json!({"include": "service:cart", "threshold": 2, "ttl": "2h", "reason": "retry loop"});
    one.api.send("PUT", "/v1/processors/t/overrides/hush", body).ok();
    let top = Top::start(&[&one.address, &two.address]);
    top.see("2", r"^service:cart 1:59:\d\d 2/24h 0 1 of 2\nhush in t: retry loop$");
    let row = || top.pty.words().lines().find(|row| row.starts_with("service:cart 1:")).map(str::to_owned);
    let first = wait_for("the row", row);
    wait_for("the countdown", || row().filter(|row| *row < first));
    top.see("\t", r"^daily \(all events\) 69% used up 11 16 .* 2 of 2$");
    top.see("", "quota daily is used up on a worker");
    top.see("5", r"RUNNING LAUNCHING QUEUED REJECTED\nall \d+ of .*\n127.0.0.1.*\n127.0.0.1");
}

#[test]
fn a_sink_that_is_down_shows_its_buffer_and_error() {
    let (_port, address) = closed();
    let sink = format!("{{id: out, type: http, url: 'http://{address}', buffer: {{max_bytes: 100MB}}}}");
    let keys = format!("data_dir: data, processors: [{THROTTLE}], sinks: [{sink}]");
    let mut members = [(); 2].map(|()| Member::start_at("127.0.0.1:0", &keys));
    members.iter_mut().for_each(|member| member.worker.feed(events("cart", 0..4)));
    let top = Top::start(&[&members[0].address, &members[1].address]);
    top.see("", "✗ sink out is down on 2 workers");
    top.see("4", r"^out down .* of 200 MB 8 \S+ http\n\S+ ago on 127.0.0.1:\d+: .*");
}

#[test]
fn a_worker_that_hangs_or_restarts_disturbs_nothing_else() {
    let (one, two) = (Member::start(THROTTLE).fed(&events("cart", 0..500)), Member::start(THROTTLE));
    let ((_listener, hung), address) = (hung(), one.address.clone());
    let alias = two.address.replace("127.0.0.1", "localhost");
    let top = Top::start(&[&hung, &address, &two.address, &alias]);
    top.see("", r"2 of 3 workers(.*\n)*received \S+ 500 .*[▁-█](.*\n)*service:cart");
    top.see("6", &format!(r"{hung} unreachable\nno answer within 5 s(.*\n)*{alias} duplicate"));

    one.worker.signal(Signal::STOP);
    top.see("", &format!(r"1 of 3 workers(.*\n)*✗ {address}: no answer"));
    drop(one);
    let _again = Member::start_at(&address, &format!("processors: [{THROTTLE}]")).fed(&events("api", 0..3));
    // The first run's 500 events stay in the chart, as one or two steps of five seconds.
    top.see(
        "1",
        r"2 of 3 workers(.*\n)*received \S+ 3 .*[▁-█](.*\n)*.*peak (100|[1-9]\d(\.\d)?)/s(.*\n)*service:api",
    );
}

#[test]
fn the_terminal_is_restored_however_it_ends() {
    let (_listener, hung) = hung();
    for keys in ["q", "\x03", "/\x03"] {
        let mut top = Top::start(&[&hung]);
        assert!(!top.pty.is_restored());
        top.pty.press(keys);
        top.ends_well();
    }
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let mut top = Top::start(&[&hung]);
        kill_process(Pid::from_child(&top.child), signal).unwrap();
        top.ends_well();
    }
}

#[test]
fn log_text_stays_text_and_no_color_is_honoured() {
    let lines = events(r"\u0007\u202e", 0..20) + &events(&"日本語".repeat(30), 0..30);
    let one = Member::start(THROTTLE).fed(&(lines.replace("\"n\"", "\"\u{9b}2J\u{202e}\"")));
    let top = Top::start(&[&one.address]);
    top.see("s", r"^service:(日本語)+.{0,2}… \S+ 10/day .* 20\nservice:\\u\{7\}\\u\{202e\} \S+ 10/day");
    assert!(top.has_color());
    top.see("j\r", r"\\u\{9b\}2J\\u\{202e\}");
    assert!(!top.pty.output().contains(['\x07', '\u{9b}', '\u{202e}']));

    let plain = Top::start_with(&[&one.address], &[("LOGWEIR_API_TOKEN", TOKEN), ("NO_COLOR", "1")]);
    plain.see("", "10/day");
    assert!(!plain.has_color());
}

#[test]
fn any_size_works() {
    let one =
        Member::start(THROTTLE).fed(&(0..60).map(|n| events(&format!("s{n:02}"), 0..20)).collect::<String>());
    let mut top = Top::start(&["--sort", "name", &one.address]);
    top.see("", "service:s00");
    top.pty.resize(20, 5);
    top.see("", r"\A1 worker.*\nGROUP.*RATE\nservice:s00 \S+/s\n");
    top.see("G", r"service:s59 \S+\n\z");
    for (columns, rows) in [(1, 1), (2, 30), (200, 1), (3, 3), (31, 14), (41, 15), (60, 8), (300, 90)] {
        top.pty.resize(columns, rows);
        for keys in ["2", "3", "4", "5", "6", "1", "\r", "G", "/", "\r"] {
            let written = top.pty.output().len();
            top.pty.press(keys);
            wait_for("a frame", || (top.pty.output().len() > written).then_some(()));
        }
    }
    top.see("", r"service:s00 (.*\n)*service:s59 ");
    top.pty.press("q");
    top.ends_well();
}
