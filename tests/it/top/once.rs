//! The plain table, and the sums behind it.

use std::io::{BufRead, BufReader, Write};
use std::process::Output;
use std::thread;

use regex::Regex;

use super::{Member, THROTTLE, TOKEN, closed, hung};
use crate::fleet::Redis;
use crate::harness::{Sandbox, events, wait_for};

/// Stdout and then stderr, with single spaces between words.
#[track_caller]
fn top(args: &[&str], token: &str, code: i32) -> String {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&[&["top"], args].concat());
    let Output { status, stdout, stderr } = command.env("LOGWEIR_API_TOKEN", token).output().unwrap();
    let text = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert_eq!(status.code(), Some(code), "{text}");
    assert!(!text.contains(['\x1b', '\u{202e}']) && !text.contains(TOKEN), "{text:?}");
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[track_caller]
fn assert_shows(text: &str, pattern: &str) {
    assert!(Regex::new(&format!("(?m){pattern}")).unwrap().is_match(text), "no {pattern} in\n{text}");
}

#[test]
fn workers_are_summed_and_one_that_is_named_twice_counts_once() {
    let one = Member::start(THROTTLE).fed(&(events("cart", 0..100) + &events("api", 0..5)));
    let two = Member::start(THROTTLE).fed(&events("cart", 0..50));
    let alias = one.address.replace("127.0.0.1", "localhost");
    let text = top(&["--once", &one.address, &two.address, &alias, &two.address], TOKEN, 0);
    assert_shows(&text, r"^2 workers: 155 received \S+ 25 sent \S+ 130 dropped \S+$");
    assert_shows(&text, r"^t \S+ 20/day \S+ \S+ 150 130 service:cart$");
    assert_shows(&text, r"^t \S+ 10/day \S+ \S+ 5 0 service:api$");
}

#[test]
fn rates_are_the_workers_own_and_groups_are_sorted() {
    let throttle = "{id: t, type: throttle, threshold: 10, window: 1d, group_by: [service], \
                    overrides: [{include: 'service:web', unlimited: true}]}";
    let mut one = Some(Member::start(throttle));
    let text = wait_for("rates", || {
        let member = one.take()?.fed(&(events("web", 0..90) + &events("cart", 0..30) + &events("api", 0..1)));
        let text = top(&[&one.insert(member).address], TOKEN, 0);
        (!text.contains("(0/s)") && !text.contains("t 0/s")).then_some(text)
    });
    assert_shows(&text, r"^t \S+/s none 0/s 0% .* service:web\nt \S+ 10/day [1-9]\S*/s \d+% .*cart\n.*api$");
    let address = &one.as_ref().unwrap().address;
    assert_shows(&top(&["--sort", "dropped", address], TOKEN, 0), r"GROUP\n.*cart$");
    assert_shows(&top(&["--sort", "name", address], TOKEN, 0), r"api\n.*cart\n.*web$");
    assert_shows(&top(&["--sort", "size", address], TOKEN, 2), "rate, dropped, share, name");
}

#[test]
fn a_group_that_one_worker_does_not_list_is_still_summed_whole() {
    let crowd: String = (0..300).map(|n| events(&format!("s{n}"), 0..5)).collect();
    let one = Member::start(THROTTLE).fed(&(events("cart", 0..1) + &crowd));
    let two = Member::start(THROTTLE).fed(&(events("cart", 0..1000) + &events("api", 0..900)));
    let text = top(&["--sort", "dropped", &one.address, &two.address], TOKEN, 0);
    assert_shows(&text, r"^t [\d.]+/s 20/day \S+ \S+ 1,001 990 service:cart$");
    assert_shows(&text, r"^t [\d.]+/s 10/day \S+ \S+ 900 890 service:api$");
}

#[test]
fn workers_may_have_different_processors() {
    let one = Member::start(THROTTLE).fed(&events("cart", 0..30));
    let others = "{id: f, type: filter, include: '*'}, \
                  {id: t, type: throttle, threshold: 1, window: 1h, group_by: [app], overflow_action: no_action}";
    let two = Member::start(others).fed(&events("cart", 0..7).replace("service", "app"));
    let text = top(&[&one.address, &two.address], TOKEN, 0);
    assert_shows(&text, r"^PROCESSOR RATE LIMIT EXCESS ");
    assert_shows(&text, r"^t \S+ 10/day \S+ \S+ 30 20 service:cart$");
    assert_shows(&text, r"^t \S+ 1/hour \S+ \S+ 7 6 app:cart$");
}

#[test]
#[ignore = "needs redis-server"]
fn the_limits_of_a_fleet_are_not_added_up() {
    let redis = Redis::start(&[]);
    let keys = format!(
        "store: '{}', processors: [{{id: t, type: throttle, scope: fleet, threshold: 1000, window: 1s}}, \
         {{id: q, type: quota, limit: {{enforce: events, limit: 5000}}}}]",
        redis.url()
    );
    let [one, two] = [30, 40].map(|count| Member::start_at("127.0.0.1:0", &keys).fed(&events("a", 0..count)));
    let text = top(&[&one.address, &two.address], TOKEN, 0);
    assert_shows(&text, r"^t \S+ 1,000/s \S+ \S+ 70 0 \(all events\)$");
    assert_shows(&text, r"^q \S+ 5,000/day \S+ \S+ 70 0 \(all events\)$");
    let top = super::screen::Top::start(&[&one.address, &two.address]);
    top.pty.press("3");
    // Each counts the other's lease as used.
    top.pty.wait_for_screen(r"\(all events\) .* 5,000 .* shared$");
}

#[test]
fn log_text_stays_text() {
    let one = Member::start(THROTTLE).fed(&events(r"a\u0007\u009b2J\u202e\nb", 0..1));
    assert_shows(&top(&[&one.address], TOKEN, 0), r"service:a\\u\{7\}\\u\{9b\}2J\\u\{202e\}\\nb$");
}

/// Answers as the release d4fd399 does, which has no `/v1/overview`.
fn released() -> String {
    let (listener, address) = hung();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(2) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head[0].starts_with("GET /v1/processors ") {
                true => ("200 OK", r#"{"processors":[]}"#),
                false => ("404 Not Found", r#"{"error":"no such route"}"#),
            };
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    address
}

#[test]
fn each_worker_that_cannot_be_read_is_named_with_the_reason() {
    let one = Member::start(THROTTLE).fed(&events("cart", 0..30));
    let ((_listener, hung), (_port, closed), old) = (hung(), closed(), released());
    let text = top(&[&hung, &one.address, &closed, &old], TOKEN, 1);
    assert_shows(&text, "^1 of 4 workers: 30 received");
    assert_shows(&text, &format!("{hung}: no answer within 5 s"));
    assert_shows(&text, &format!("{closed}: cannot connect: Connection refused"));
    assert_shows(&text, &format!("{old}: too old"));
    let refusal = format!("logweir: error: {}: needs its api.token in LOGWEIR_API_TOKEN\n", one.address);
    assert_eq!([top(&[&one.address], "", 1), top(&[&one.address], "wrong", 1)], [refusal.clone(), refusal]);
}

#[test]
fn what_a_quota_counts_apart_for_an_override_is_not_mixed_with_the_rest() {
    let quota = "{id: q, type: quota, name: daily, limit: {enforce: bytes, limit: 1000GB}, period: month, \
                 overrides: [{fields: [{name: service, value: api}], limit: {enforce: events, limit: 6}}]}";
    let one = Member::start(quota).fed(&(events("cart", 0..20) + &events("api", 0..9)));
    let text = top(&[&one.address], TOKEN, 0);
    assert_shows(&text, r"^q \S+ 1 TB/month \S+ \S+ 20 0 ");
    assert_shows(&text, r"^q \S+ 6/month \S+ \S+ 9 3 ");
    assert_shows(&text, r"quota daily is used up for \(all events\) under service:api$");
}
