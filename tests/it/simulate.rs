//! `logweir simulate`.

mod suggest;

use std::fs;
use std::io::Write;
use std::net::TcpListener;

use regex::Regex;
use serde_json::{Value, json};

use crate::harness::{Finished, Sandbox};

/// 2026-01-15T12:00:00Z, in milliseconds.
const NOON: i64 = 1_768_478_400_000;
const DAY: i64 = 86_400_000;

fn line(time: i64, service: &str) -> String {
    format!("{}\n", json!({"ts": time, "service": service}))
}

/// Five minutes of six services, of which `s0` floods for one. Some lines are late, and some have no time.
fn storm() -> Vec<String> {
    let (mut random, mut time) = (fastrand::Rng::with_seed(crate::harness::seed()), NOON);
    let mut event = || {
        let is_flood = (120_000..180_000).contains(&(time - NOON));
        time += random.i64(0..if is_flood { 20 } else { 100 });
        let service = if is_flood && random.u8(..) > 50 { 0 } else { random.u8(0..6) };
        let message =
            format!("{} {}", ["retry", "saved", "cache miss for"][random.usize(..3)], random.u32(..));
        let ts = (random.u8(..) > 3).then(|| time - random.i64(0..300));
        let status = ["info", "debug"][random.usize(..2)];
        format!(
            "{}\n",
            json!({"ts": ts, "service": format!("s{service}"), "status": status, "message": message})
        )
    };
    (0..11_000).map(|_| event()).collect()
}

fn simulate(sandbox: &Sandbox, flags: &[&str], input: &str) -> Finished {
    sandbox.run(&[&["simulate"], flags].concat(), input)
}

/// For an ending that leaves no report. Gives the exit code and stderr.
fn failure(sandbox: &Sandbox, flags: &[&str]) -> (Option<i32>, String) {
    let output = sandbox.command(&[&["simulate"], flags].concat()).output().unwrap();
    assert!(output.stdout.is_empty());
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn groups(run: &Finished) -> &Vec<Value> {
    run.report["processors"][0]["groups"].as_array().unwrap()
}

#[test]
fn its_counts_are_those_of_a_run_on_event_time() {
    let file = "
processors:
  - {type: throttle, include: 'status:debug', threshold: 20, window: 10s, group_by: [service],
     overrides: [{include: 'service:s1', threshold: 2}], overflow_action: overflow_routing}
  - {type: throttle, enabled: false, threshold: 0, window: 1s}
  - {type: throttle, threshold_bytes: 2kB, window: 5s, group_by: [message], max_groups: 40}
  - {type: throttle, threshold: 1, window: 1s, overflow_action: no_action}
  - {type: throttle, group_by_pattern: true, total: {threshold: 100, window: 10s}}
overflow: [{type: file, path: over.log}]";
    let (sandbox, input) = (Sandbox::new(), storm().concat());
    sandbox.write("p.yaml", file);
    for flags in [
        &["-c", "p.yaml"][..],
        &["-r", "50/10s", "-g", "service", "--threads", "3"],
        &["--total", "300/10s", "--by-pattern", "-g", "service", "--threads", "1"],
    ] {
        let real = sandbox.run(&[flags, &["--time-field", "ts"]].concat(), &input).exited(0).report;
        let simulated = simulate(&sandbox, flags, &input).exited(0).report;
        assert!(real["dropped"].as_u64() > Some(100));
        for figure in ["received", "sent", "dropped", "overflowed"] {
            assert_eq!(simulated[figure], real[figure], "{flags:?}: {figure}");
        }
        for (index, processor) in simulated["processors"].as_array().unwrap().iter().enumerate() {
            assert_eq!(processor["matched"], real["processors"][index]["matched"]);
            for figure in ["admitted", "excess", "admitted_bytes", "excess_bytes"] {
                let of_groups = processor["groups"].as_array().unwrap().iter().map(|group| &group[figure]);
                assert_eq!(processor[figure], real["processors"][index][figure], "{flags:?}: {figure}");
                assert_eq!(processor[figure], of_groups.map(|it| it.as_u64().unwrap()).sum::<u64>());
            }
        }
    }
}

#[test]
fn groups_come_with_their_peaks_and_most_excess_first() {
    let input = line(NOON, "quiet") + &line(NOON, "loud").repeat(5) + &line(NOON + 60_000, "loud").repeat(3);
    let run = simulate(&Sandbox::new(), &["-r", "2/1m", "-g", "service"], &input).exited(0);
    let group = |service: &str, admitted: usize, excess: usize, median: u64, peak: u64| {
        let size = line(NOON, service).len() - 1;
        json!({"group": {"service": service}, "admitted": admitted, "excess": excess,
               "admitted_bytes": admitted * size, "excess_bytes": excess * size, "peak_per_window": peak,
               "p50_per_window": median, "p90_per_window": peak, "p95_per_window": peak, "p99_per_window": peak})
    };
    assert_eq!(*groups(&run), [group("loud", 4, 4, 3, 5), group("quiet", 1, 0, 1, 1)]);
    assert!(run.text().contains("service=loud: peak 5, p99 5 per minute"), "{}", run.text());
    assert_eq!(run.stderr, "");
}

#[test]
fn files_are_merged_by_time_and_an_untimed_line_stays_with_the_one_before() {
    // Large enough for several blocks in each file.
    let event = |n: i64| {
        let padding = "x".repeat(300);
        format!("{}\n", json!({"ts": NOON + n * 7, "service": n % 5, "padding": padding}))
            + if n % 10 == 0 { "at Main.java\n" } else { "" }
    };
    let sandbox = Sandbox::new();
    let file_of = |n: i64| if n < 1000 { 2 } else { n * n % 7 % 3 };
    for file in 0..3 {
        sandbox.write(
            &file.to_string(),
            (0..12_000).filter(|&n| file_of(n) == file).map(event).collect::<String>(),
        );
    }
    let flags = ["--total", "50/1s", "-g", "service"];
    let whole = simulate(&sandbox, &flags, &(0..12_000).map(event).collect::<String>()).exited(0);
    let merged = simulate(&sandbox, &[&flags[..], &["0", "-", "2"]].concat(), &sandbox.read("1")).exited(0);
    assert_eq!((merged.text(), &merged.report), (whole.text(), &whole.report));
}

#[test]
fn of_equal_times_the_earlier_file_goes_first() {
    let sandbox = Sandbox::new();
    sandbox.write("a", line(NOON, "a").repeat(2)).write("b", line(NOON, "b").repeat(2));
    let run = simulate(&sandbox, &["--total", "1/1h", "-g", "service", "b", "a"], "").exited(0);
    assert_eq!(
        (&groups(&run)[1]["group"]["service"], &groups(&run)[1]["admitted"]),
        (&json!("b"), &json!(1))
    );
}

#[test]
fn a_suggested_limit_keeps_its_share_when_it_is_run() {
    let (sandbox, input) = (Sandbox::new(), storm().concat());
    let run = simulate(&sandbox, &["--window", "10s", "-g", "service"], &input).exited(0);
    let suggestions = run.report["processors"][0]["suggestions"].as_array().unwrap();
    assert_eq!(suggestions.iter().map(|it| &it["keep"]).collect::<Vec<_>>(), [1.0, 0.999, 0.99, 0.9]);
    let dropped = |rate: &str| {
        sandbox
            .run(&["--rate", rate, "-g", "service", "--time-field", "ts"], &input)
            .exited(0)
            .count("dropped")
    };
    for suggestion in suggestions {
        let flag = suggestion["flag"].as_str().unwrap();
        let allowed = (11_000.0 * (1.0 - suggestion["keep"].as_f64().unwrap())).round() as u64;
        let promised = suggestion["most_excess"].as_u64().unwrap();
        assert!(run.text().contains(flag));
        assert!(
            dropped(flag.strip_prefix("--rate ").unwrap()) <= promised && promised <= allowed,
            "{suggestion}"
        );
        assert!(dropped(&format!("{}/10s", suggestion["threshold"].as_u64().unwrap() * 9 / 10)) > allowed);
    }
}

#[test]
fn a_quota_gets_each_day_of_the_logs_and_a_wild_time_ends_none() {
    let file = "processors: [{type: quota, limit: {enforce: events, limit: 3}, partition_fields: [service]}]";
    let day = |day| line(NOON + day * DAY, "api").repeat(5);
    let wild = line(NOON + 9 * DAY, "api");
    let input = wild.clone() + &day(0) + &wild.repeat(2) + &day(0) + &day(1) + &day(2);
    let sandbox = Sandbox::new();
    let run = simulate(sandbox.write("p.yaml", file), &["-c", "p.yaml"], &input).exited(0);
    assert_eq!((run.count("sent"), run.count("dropped"), groups(&run).len()), (9, 14, 1));
    assert_eq!(groups(&run)[0]["peak_per_window"], 13);
}

#[test]
fn it_opens_no_port_sink_or_data_dir() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, watched) = (listener.local_addr().unwrap(), receiver.local_addr().unwrap());
    let file = format!(
        "sources: [{{type: tcp, address: '{taken}'}}]
processors: [{{type: quota, limit: {{enforce: events, limit: 2}}, summary: 1ms}}]
sinks: [{{type: file, path: out.log}}, {{type: tcp, address: '{watched}'}}]
data_dir: state"
    );
    let (sandbox, input) = (Sandbox::new(), line(NOON, "api").repeat(5));
    let run = simulate(sandbox.write("p.yaml", file), &["-c", "p.yaml"], &input).exited(0);
    assert!(run.stderr.contains("no network source, and reads stdin"), "{}", run.stderr);
    assert_eq!((run.count("received"), run.count("sent")), (5, 2));
    assert_eq!(simulate(&sandbox, &["-c", "p.yaml", "stdin"], &input).exited(0).stderr, "");

    let run = simulate(&sandbox, &["-r", "1/1m", "--overflow", "over.log"], &input).exited(0);
    assert_eq!(run.count("overflowed"), 4);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), ["p.yaml", "stdin"].len());
    receiver.set_nonblocking(true).unwrap();
    assert!(receiver.accept().is_err());
}

#[test]
fn a_delay_is_reported_as_excess() {
    let (sandbox, flags) =
        (Sandbox::new(), ["-r", "2/1h", "--delay", "--time-field", "ts", "--html", "page"]);
    let run = simulate(&sandbox, &flags, &line(NOON, "api").repeat(5)).exited(0);
    assert!(sandbox.read("page").contains("Events over the limit would still have been sent"));
    assert_eq!((run.count("sent"), &run.report["processors"][0]["excess"]), (5, &json!(3)));
}

#[test]
fn wild_times_are_counted_and_leave_the_charts_alone() {
    let minute = |wild: &[i64]| {
        let (first, rest) = (line(NOON, "api"), (1..600).map(|n| line(NOON + n * 100, "api")));
        let wild: String = wild.iter().map(|&time| line(time, "wild")).collect();
        let input = format!("{wild}{first}{wild}{}{wild}", rest.collect::<String>());
        simulate(&Sandbox::new(), &["-r", "5/s", "-g", "service", "-i", "service:api"], &input).exited(0)
    };
    let charts = |run: &Finished| run.text().split_once("\n\n").unwrap().1.to_owned();
    let clean = minute(&[]);
    for time in [0, NOON + 30 * DAY, NOON + 50_000 * DAY] {
        let run = minute(&[time]);
        assert_eq!((run.count("received"), charts(&run)), (603, charts(&clean)), "{time}");
        assert!(run.text().contains("from 2026-01-15 12:00:00 to 12:00:59 UTC"), "{}", run.text());
    }
}

#[test]
fn files_that_were_joined_out_of_order_get_a_warning() {
    let file: String = (0..100).map(|second| line(NOON + second * 1000, "api")).collect();
    let run = simulate(&Sandbox::new(), &["-r", "1/s"], &file.repeat(2)).exited(0);
    assert!(run.stderr.contains("judged 98 of its events as at their group's newest time"), "{}", run.stderr);
}

#[test]
fn with_no_readable_time_it_names_the_flag() {
    for input in
        ["", "plain text\n", "{\"when\":1768478400}\n", "{\"ts\":\"teatime\"}\n", "{\"ts\":9000000000}\n"]
    {
        let (code, stderr) = failure(Sandbox::new().write("log", input), &["-r", "1/s", "log"]);
        assert!(
            code == Some(1) && stderr.contains("--time-field") && stderr.lines().count() == 1,
            "{stderr}"
        );
    }
    let flags = ["-r", "1/s", "--time-field", "when", "--time-format", "%d.%m.%Y %H:%M"];
    let run = simulate(&Sandbox::new(), &flags, "{\"when\":\"15.01.2026 12:00\"}").exited(0);
    assert!(run.text().contains("at 2026-01-15 12:00:00 UTC"), "{}", run.text());
}

#[test]
fn it_finds_the_time_of_plain_lines_in_the_zone_that_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "starting\n2026/01/15 21:00:00 a\n\tat Main.java\n2026/01/15 21:00:09 b\n");
    for (zone, hour) in [("UTC", 21), ("Asia/Tokyo", 12), ("+01:00", 20), ("local", 18)] {
        let mut command = sandbox.command(&["simulate", "-r", "1/s", "--time-zone", zone, "log", "log"]);
        let output = command.env("TZ", "MSK-3").output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert!(stdout.contains(&format!("from 2026-01-15 {hour}:00:00 to {hour}:00:09 UTC")), "{stdout}");
        assert!(
            stderr.contains("spelled like \"2026/01/15 21:00:00\"") && stderr.lines().count() == 1,
            "{stderr}"
        );
    }
    assert_eq!(simulate(&sandbox, &["-q", "-r", "1/s", "log"], "").exited(0).stderr, "");
    let (code, stderr) = failure(&sandbox, &["-r", "1/s", "--time-field", "ts", "log"]);
    assert!(code == Some(1) && stderr.contains("`auto`"), "{stderr}");
}

#[test]
fn a_late_date_settles_the_order_of_day_and_month_or_else_it_warns() {
    let sandbox = Sandbox::new();
    let first_day = format!("03/04/2020 10:00:00 {}\n", "x".repeat(100)).repeat(30_000);
    let input = first_day.clone() + "13/04/2020 10:00:00 last\n";
    sandbox.write("log", &input);
    for (file, threads) in [("log", "1"), ("log", "4"), ("-", "1"), ("-", "4")] {
        let run = simulate(&sandbox, &["-r", "1/s", "--threads", threads, file], &input).exited(0);
        assert!(run.text().contains("at 2020-04-03 10:00:00"), "{}", run.text());
        assert!(run.count("received") == 30_001 && !run.stderr.contains("warning"), "{}", run.stderr);
    }
    let run = simulate(&sandbox, &["-r", "1/s"], &first_day).exited(0);
    assert_eq!(run.stderr.matches("the order of day and month is ambiguous").count(), 1, "{}", run.stderr);
    let run = simulate(&sandbox, &["-r", "1/s", "--time-format", "%d/%m/%Y %T"], &first_day).exited(0);
    assert!(
        run.text().contains("at 2020-04-03 10:00:00") && !run.stderr.contains("warning"),
        "{}",
        run.stderr
    );
}

#[test]
fn it_warns_about_the_fields_that_no_event_had() {
    let input = line(NOON, "api").repeat(2000) + &json!({"ts": NOON, "rare": 1}).to_string();
    let flags =
        ["-r", "1/s", "-i", "service:* OR stauts:debug", "-x", "lvl:1", "-g", "rare,hots", "--by-pattern"];
    let stderr = simulate(&Sandbox::new(), &flags, &input).exited(0).stderr;
    for words in ["matches on stauts,", "matches on lvl,", "groups by hots,", "no event has a message"] {
        assert!(stderr.contains(words), "{stderr}");
    }
    assert_eq!(stderr.lines().count(), 4, "{stderr}");
}

#[test]
fn log_text_stays_text_in_the_terminal_and_the_page() {
    let hostile = ["</bdi><script>alert(1)</script>", "\x1bc\r\n\u{9b}\u{202e}", &"long ".repeat(9999)];
    let input: String = hostile.iter().map(|service| line(NOON, service).repeat(2)).collect();
    let sandbox = Sandbox::new();
    let run = simulate(&sandbox, &["-r", "1/s", "-g", "service", "--html", "page.html"], &input).exited(0);
    let page = sandbox.read("page.html");
    for shown in [run.text(), &page] {
        assert!(shown.contains(r"\u{1b}c\r\n\u{9b}\u{202e}"), "{shown}");
        assert!(!shown.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']));
    }
    assert!(run.text().lines().all(|line| line.chars().count() < 150));
    assert!(page.contains("&lt;script&gt;") && page.contains("50.0% of events would have been dropped"));
    assert!(["<script", "src=", "href=", "url(", "NaN"].iter().all(|markup| !page.contains(markup)));
}

#[test]
fn the_page_says_what_is_saved_and_who_would_feel_it() {
    let input = line(NOON, "api").repeat(8) + &line(NOON, "").repeat(4) + &line(NOON, "web");
    let sandbox = Sandbox::new();
    simulate(&sandbox, &["-r", "2/1m", "-g", "service,host", "--html", "page.html"], &input).exited(0);
    let text = Regex::new("(<[^>]*>| )+").unwrap().replace_all(&sandbox.read("page.html"), " ").into_owned();
    for words in [
        "Volume saved 282 B 61.8%",
        "2 of 3 groups hit the limit, and 75.0% of the lost events came from api",
        "service · host in kept lost",
        "(empty) (missing) 4",
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
}

#[test]
fn a_group_that_turns_loud_among_thousands_is_charted() {
    let crowd: String = (0..3000).map(|n| line(NOON + n, &format!("s{n}")).repeat(3)).collect();
    let input = crowd + &line(NOON + 9000, "late").repeat(20);
    let run = simulate(&Sandbox::new(), &["-r", "5/1m", "-g", "service"], &input).exited(0);
    let mut lines = run.text().lines().skip_while(|line| !line.contains("Top 10 of 3,001 groups")).skip(1);
    assert_eq!(lines.next(), Some("  service=late: peak 20, p99 20 per minute *"));
    assert!(lines.next().unwrap().ends_with('█') && groups(&run).len() == 3001);
}

#[test]
fn every_group_has_percentiles_even_if_it_has_no_chart() {
    let minute = |minute: i64| (0..600).map(move |n| line(NOON + minute * 60_000, &format!("s{n}")));
    let input: String =
        (0..10).flat_map(|n| minute(n).map(move |it| it.repeat(if n == 4 { 3 } else { 1 }))).collect();
    let run = simulate(&Sandbox::new(), &["--window", "1m", "-g", "service"], &input).exited(0);
    assert_eq!(groups(&run).len(), 600);
    for group in groups(&run) {
        assert_eq!([50, 90, 95, 99].map(|it| &group[format!("p{it}_per_window")]), [1, 1, 3, 3]);
    }
}

#[test]
fn a_price_gives_the_savings_in_money_and_labels_the_projection() {
    // Ten events of 40 bytes over six hours, of which eight are over the limit.
    let input = line(NOON, "abcdefg").repeat(5) + &line(NOON + DAY / 4, "abcdefg").repeat(5);
    let sandbox = Sandbox::new();
    let flags = ["-r", "1/s", "--html", "page", "--price"];
    let run = simulate(&sandbox, &[&flags[..], &["$10000000"]].concat(), &input).exited(0);
    for shown in [run.text(), &sandbox.read("page")] {
        let measured =
            "(10^9 bytes, uncompressed), these 6 hours of logs cost $4.00, of which $3.20 is saved (320 B";
        let projected = "Projection, if 30 days were like them, storms included: $480.00, of which $384.00";
        assert!(shown.contains(measured) && shown.contains(projected), "{shown}");
    }
    let cost = &run.report["cost"];
    assert_eq!((&cost["saved_bytes"], &cost["span_seconds"]), (&json!(320), &json!(21_600.0)));
    assert_eq!(cost["projected_30_days"]["saved"].as_f64().unwrap().round(), 384.0);

    for (action, saved) in [(&["--overflow", "over"][..], 320), (&["--dry-run"], 0), (&["--delay"], 0)] {
        let run = simulate(&sandbox, &[&flags[..], &["0.10"], action].concat(), &input).exited(0);
        assert!(
            run.report["cost"]["saved_bytes"] == saved && run.text().contains("At 0.10 per GB"),
            "{action:?}"
        );
    }
    let brief = simulate(&sandbox, &["-r", "1/s", "--price", "1"], &line(NOON, "api")).exited(0);
    assert!(brief.report["cost"]["projected_30_days"].is_null() && !brief.text().contains("Projection"));
}

#[test]
fn each_override_that_matched_nothing_is_named() {
    let file = r#"
processors:
  - {type: throttle, threshold: 9, window: 1s, overrides: [
      {include: 'service:api', threshold: 5}, {id: typo, include: "service:\"<b>\e\"", threshold: 5}]}
  - {type: quota, limit: {enforce: events, limit: 9}, partition_fields: [service],
     overrides: [{fields: [{name: service, value: web}], limit: {enforce: events, limit: 1}}]}"#;
    let sandbox = Sandbox::new();
    let flags = ["-c", "p.yaml", "--html", "page"];
    let run = simulate(sandbox.write("p.yaml", file), &flags, &line(NOON, "api")).exited(0);
    let unmatched = [0, 1].map(|index| &run.report["processors"][index]["unmatched_overrides"]);
    assert_eq!(*unmatched[0], json!([{"id": "typo", "include": "service:\"<b>\x1b\""}]));
    assert_eq!(*unmatched[1], json!([{"id": null, "include": "service:web"}]));
    let page = sandbox.read("page");
    for shown in [run.text(), &page] {
        assert!(
            shown.contains("The override typo `") && shown.contains("`service:web` matched no event"),
            "{shown}"
        );
        assert!(!shown.contains("`service:api`") && !shown.contains('\x1b'));
    }
    assert!(page.contains("&lt;b&gt;"));
}

#[test]
fn it_reads_what_run_reads() {
    let text = "ts=1768478400 service=api\r\n  at Main.java\r\nts=1768478400 service=api\r\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("log.gz", gzip.finish().unwrap());
    let flags = ["-r", "1/s", "-g", "service", "--format", "logfmt", "--multiline-start", "^ts", "log.gz"];
    let run = simulate(&sandbox, &flags, "").exited(0);
    assert_eq!((run.count("received"), run.count("sent"), run.stderr.as_str()), (2, 1, ""));
}

#[test]
fn unreadable_input_is_a_failure() {
    let sandbox = Sandbox::new();
    let input = line(NOON, "api") + &line(NOON, &"x".repeat(99));
    let run = simulate(&sandbox, &["-r", "1/s", "--max-line-bytes", "80"], &input).exited(1);
    assert!(run.count("refused") == 1 && run.stderr.contains("line 2 is longer"), "{}", run.stderr);
    let (code, stderr) = failure(&sandbox, &["-r", "1/s", "stdin", "absent"]);
    assert!(code == Some(1) && stderr.contains("cannot read absent"), "{stderr}");
}

#[test]
fn bad_flags_are_refused_and_no_input_is_overwritten() {
    let (sandbox, file) = (Sandbox::new(), "processors: [{type: throttle, threshold: 1, window: 1s}]");
    sandbox.write("log", line(NOON, "api")).write("p.yaml", file);
    for (flags, complaint) in [
        (&[][..], "--window 1m"),
        (&["--window", "1m", "-r", "5/1m"], "cannot be used with"),
        (&["--window", "1m", "-c", "p.yaml"], "cannot be used with"),
        (&["--window", "0"], "longer than 0"),
        (&["--window", "soon"], "not a duration"),
        (&["-r", "1/s", "--price", "bash.10"], "'$0.10'"),
        (&["-r", "1/s", "--price", "-1"], "price of one GB"),
        (&["-r", "1/s", "--price", "NaN"], "price of one GB"),
        (&["-r", "1/s", "--html", "./log"], "--html would overwrite"),
        (&["-r", "1/s", "--report", "log"], "--report would overwrite"),
        (&["-c", "p.yaml", "--html", "p.yaml"], "--html would overwrite"),
        (&["-r", "1/s", "--report", "out", "--html", "out"], "--html would overwrite"),
        (&["-r", "1/s", "--html", "absent/page.html"], "cannot write the --html file"),
    ] {
        let (code, stderr) = failure(&sandbox, &[flags, &["log"]].concat());
        assert!(code == Some(2) && stderr.contains(complaint), "{flags:?}: {stderr}");
    }
    assert_eq!((sandbox.read("log"), sandbox.read("p.yaml").as_str()), (line(NOON, "api"), file));
}

#[test]
fn a_reader_that_left_is_no_error() {
    let (sandbox, (_, closed)) = (Sandbox::new(), std::io::pipe().unwrap());
    let mut worker = sandbox.start_with(&["simulate", "-r", "1/s"], |command| command.stdout(closed));
    worker.feed(line(NOON, "api"));
    assert_eq!(worker.finish().exited(0).stderr, "");
}
