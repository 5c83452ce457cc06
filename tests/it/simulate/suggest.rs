//! `logweir simulate --suggest`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{NOON, failure, groups, line, simulate};
use crate::harness::{Finished, Sandbox, seed};

const MINUTE: i64 = 60_000;
const FLAGS: [&str; 4] = ["--window", "1m", "-g", "service"];

/// Twelve minutes of ten services. `s0` and `s1` are busy, and `s7` may have a storm of two minutes.
fn services(has_storm: bool) -> String {
    let mut random = fastrand::Rng::with_seed(seed());
    let mut events = Vec::new();
    for (minute, service) in (0..12).flat_map(|minute| (0..10).map(move |service| (minute, service))) {
        let count = match service {
            0 => random.i64(400..=500),
            1 => random.i64(100..=120),
            7 if has_storm && (5..7).contains(&minute) => 300,
            _ => random.i64(6..=10),
        };
        events.extend((0..count).map(|_| (NOON + minute * MINUTE + random.i64(0..MINUTE), service)));
    }
    events.sort_unstable();
    events.iter().map(|(time, service)| line(*time, &format!("s{service}"))).collect()
}

/// Four minutes in which each service has the same number of events.
fn steady(services: impl Iterator<Item = (String, usize)> + Clone) -> String {
    let minute =
        |minute| services.clone().map(move |(name, count)| line(NOON + minute * MINUTE, &name).repeat(count));
    (0..4).flat_map(minute).collect()
}

fn suggest(sandbox: &Sandbox, flags: &[&str], input: impl AsRef<[u8]>) -> Finished {
    sandbox.run(&[&["simulate", "--suggest", "new.yaml"], flags].concat(), input).exited(0)
}

#[track_caller]
fn assert_checks(sandbox: &Sandbox, variables: &[(&str, &str)]) -> String {
    let output =
        sandbox.command(&["check", "-c", "new.yaml"]).envs(variables.iter().copied()).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && stderr.is_empty(), "{stderr}\n{}", sandbox.read("new.yaml"));
    String::from_utf8(output.stdout).unwrap()
}

fn with_excess(run: &Finished) -> Vec<&Value> {
    groups(run).iter().filter(|group| group["excess"] != 0).collect()
}

#[test]
fn it_keeps_ordinary_traffic_and_cuts_a_storm_that_one_limit_lets_through() {
    let (sandbox, stormy) = (Sandbox::new(), services(true));
    let single = simulate(&sandbox, &FLAGS, &stormy).exited(0);
    assert!(
        single.text().contains("fits these groups badly: 7 of 10 peak at 10 or less"),
        "{}",
        single.text()
    );
    assert!(single.text().contains("--suggest FILE"));
    let rate = format!("{}/1m", single.report["processors"][0]["suggestions"][0]["threshold"]);
    let one_limit = simulate(&sandbox, &["-r", &rate, "-g", "service"], &stormy).exited(0);
    assert!(one_limit.count("dropped") == 0 && one_limit.text().contains("--suggest FILE"));

    for flags in
        [&FLAGS[..], &["-r", "1kB/1m", "-g", "service"], &["-r", "5/m", "-r", "9B/m", "-g", "service"]]
    {
        let run = suggest(&sandbox, flags, &stormy);
        assert!(run.stderr.is_empty() && !run.text().contains("--suggest"), "{}", run.stderr);
        assert_checks(&sandbox, &[]);
        let file = sandbox.read("new.yaml");
        assert!(file.contains("include: service:s0\n") && file.contains("# Fits 8 groups."), "{file}");
        assert_eq!(file.contains("threshold_bytes"), flags != FLAGS, "{file}");
        assert_eq!(simulate(&sandbox, &["-c", "new.yaml"], &services(false)).exited(0).count("dropped"), 0);
        let replay = simulate(&sandbox, &["-c", "new.yaml"], &stormy).exited(0);
        let [cut] = with_excess(&replay)[..] else { panic!("{file}{}", replay.text()) };
        assert!(cut["group"]["service"] == "s7" && cut["excess"].as_u64() > Some(400), "{cut}");
        assert!(!replay.text().contains("--suggest"));
    }
}

#[test]
fn groups_that_are_alike_get_no_hint_and_no_override() {
    let (sandbox, input) = (Sandbox::new(), steady((0..5).map(|n| (format!("s{n}"), 60 + n))));
    assert!(!simulate(&sandbox, &FLAGS, &input).exited(0).text().contains("--suggest"));
    suggest(&sandbox, &FLAGS, &input);
    let file = sandbox.read("new.yaml");
    assert!(file.ends_with("ordinarily peaks at 64 events per minute.\n    threshold: 130\n"), "{file}");
}

#[test]
fn the_file_means_what_the_flags_did() {
    let event = |minute, app: &str, level, text| {
        format!(
            "{}\n",
            json!({"ts": NOON + minute * MINUTE, "log": json!({"app": app, "level": level, "note": text}).to_string()})
        )
    };
    let minute = |n| {
        event(n, "a", "info", "pay ${X}").repeat(50)
            + &event(n, "b", "info", "pay ${X}")
            + &event(n, "c", "info", "pay ${X}")
            + &event(n, "b", "error", "pay ${X}").repeat(99)
            + &event(n, "c", "info", "other").repeat(99)
    };
    let (sandbox, input) = (Sandbox::new(), (0..4).map(minute).collect::<String>());
    sandbox.write("log", &input);
    let flags =
        "--window 1m -g app -i \"${X}\" -x level:error --format json --unwrap log --message-field note log";
    let first = suggest(&sandbox, &flags.split(' ').collect::<Vec<_>>(), "");
    assert_checks(&sandbox, &[]);
    let again = simulate(&sandbox, &["-c", "new.yaml"], &input).exited(0);
    assert_eq!((groups(&again), &again.report["processors"][0]["matched"]), (groups(&first), &json!(208)));
    assert!(sandbox.read("new.yaml").contains("format: json"));
}

#[test]
fn a_pipeline_file_keeps_its_settings_and_variables_but_no_secret() {
    let file = "
sources: [{type: http, address: '127.0.0.1:8080', token: [hunter1, '${TOKEN}']}]
processor_groups:
  - processors:
    - {type: filter, include: '-service:s9'}
    - {type: throttle, id: main, threshold: '${LIMIT}', burst: 7, window: '${WINDOW:-1m}', group_by: [service],
       scope: fleet, overrides: [{id: mine, include: 'service:s1', threshold_bytes: 1MB}]}
    - {type: throttle, id: learning, threshold: 900, window: 1m, adapt: true}
    - {type: throttle, id: last, total: {threshold: 9000, window: 1m}}
store: 'redis://:hunter2@127.0.0.1:6379'
sinks:
  - {type: http, url: 'http://127.0.0.1/?a=b', headers: {Authorization: 'Bearer ${TOKEN}', X-Key: '${KEY:-hunter3}'}}";
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", file).write("log", services(false));
    let mut variables = vec![("TOKEN", "hunter4"), ("LIMIT", "77")];
    let mut command = sandbox.command(&["simulate", "-c", "p.yaml", "--suggest", "new.yaml", "log"]);
    let output = command.envs(variables.clone()).output().unwrap();
    let (new, stderr) = (sandbox.read("new.yaml"), String::from_utf8(output.stderr).unwrap());
    assert!(
        output.status.success() && !new.contains("hunter") && !stderr.contains("hunter"),
        "{new}{stderr}"
    );
    for kept in ["Bearer ${TOKEN}", "${WINDOW:-1m}", "scope: fleet", "type: http", "?a=b", "threshold: 900\n"]
    {
        assert!(new.contains(kept), "{kept}: {new}");
    }
    let mine = "threshold_bytes: 1MB threshold: '${LIMIT}' burst: 7 - include: service:s0 #";
    assert!(new.split_whitespace().collect::<Vec<_>>().join(" ").contains(mine), "{new}");
    assert_eq!((new.matches("service:s1").count(), new.matches("burst").count()), (1, 1), "{new}");
    for said in ["learning: its limit stays as it was", "last: its limits fit what", "${STORE}"] {
        assert!(stderr.contains(said), "{said}: {stderr}");
    }
    variables.extend([
        ("SOURCES_0_TOKEN_0", "a"),
        ("STORE", "redis://127.0.0.1"),
        ("SINKS_0_HEADERS_X_KEY", "b"),
    ]);
    assert_checks(&sandbox, &variables);
}

#[test]
fn where_overrides_cannot_do_it_the_default_fits_and_it_says_so() {
    let sandbox = Sandbox::new();
    let many = steady((0..220).map(|n| (format!("s{n}"), if n < 105 { 20 + n / 5 } else { 1 })));
    let patterns =
        steady([("a", 90), ("b", 1), ("c", 1)].into_iter().map(|(name, count)| (name.into(), count)));
    for (flags, input, overrides, said) in [
        (&FLAGS[..], &many, 100, "105 groups need more than most, but it gets only 100 overrides"),
        (
            &["--window", "1m", "--by-pattern", "--message-field", "service"],
            &patterns,
            0,
            "no query can name a pattern",
        ),
        (&["--window", "1h"], &patterns, 0, "seen too briefly"),
    ] {
        let run = suggest(&sandbox, flags, input);
        assert!(run.stderr.contains(said), "{}", run.stderr);
        assert_checks(&sandbox, &[]);
        assert_eq!(sandbox.read("new.yaml").matches("- include").count(), overrides);
        assert_eq!(simulate(&sandbox, &["-c", "new.yaml"], input).exited(0).count("dropped"), 0);
    }
}

#[test]
fn it_needs_a_throttle_and_overwrites_nothing_that_it_reads() {
    let (sandbox, file) = (Sandbox::new(), "processors: [{type: throttle, threshold: 1, window: 1s}]");
    sandbox.write("log", line(NOON, "api")).write("p.yaml", file);
    sandbox.write("none.yaml", "processors: [{type: filter, include: a}]");
    std::os::unix::fs::symlink("p.yaml", sandbox.path("link")).unwrap();
    for (flags, complaint) in [
        (&["-c", "p.yaml", "--suggest", "./log"][..], "--suggest would overwrite"),
        (&["-c", "p.yaml", "--suggest", "link"], "which is the pipeline file"),
        (&["-c", "p.yaml", "--suggest", "out", "--html", "out"], "--suggest would overwrite"),
        (&["-c", "none.yaml", "--suggest", "new.yaml"], "is not a throttle"),
        (&["-r", "1/s", "--adapt", "--suggest", "new.yaml"], "adapts"),
    ] {
        let (code, stderr) = failure(&sandbox, &[flags, &["log"]].concat());
        assert!(code == Some(2) && stderr.contains(complaint), "{flags:?}: {stderr}");
    }
    assert_eq!((sandbox.read("log"), sandbox.read("p.yaml").as_str()), (line(NOON, "api"), file));
    assert!(!sandbox.path("new.yaml").exists());
}

/// The spellings of one group's value in JSON. An empty one leaves the field out.
fn spellings(random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let pieces = [
        "a", "A", "b", " ", "*", "?", "\"", "'", "\\", "\n", "\0", "\u{2028}", "${X}", "$", ":", "(", ")",
        "[", "{", "-", ",", "=", " or ", "NOT", "#", "“", "é", "😀", ">",
    ];
    let special: [&[&[u8]]; 14] = [
        &[b"", b"null"],
        &[b"200", b"\"200\""],
        &[b"2e2"],
        &[b"-1.5", b"\"-1.5\""],
        &[b"12345678901234567890"],
        &[b"12345678901234567891"],
        &[b"true", b"\"true\""],
        &[b"[\"a\",200]"],
        &[b"[]"],
        &[b"{\"a\":1}"],
        &[b"\"\xff\""],
        &[b"\"\xfe\""],
        &[b"\"\""],
        &[b"\"a\"", b"\"\\u0061\"", b"\"\\u001b[31ma\""],
    ];
    let text = match random.u8(..20) {
        0 => "x".repeat(300) + pieces[random.usize(..3)],
        1..8 => return special[random.usize(..special.len())].iter().map(|it| it.to_vec()).collect(),
        _ => (0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]).collect(),
    };
    match text.as_str() {
        "a" => special[13].iter().map(|it| it.to_vec()).collect(),
        _ => vec![json!(text).to_string().into()],
    }
}

#[test]
fn an_override_matches_exactly_its_group_or_is_left_out_with_a_message() {
    let mut random = fastrand::Rng::with_seed(seed());
    let setups = [
        (&["-g", "f"][..], "\"f\":", ""),
        (&["-g", "message,k"], "\"message\":", ""),
        (&["-g", "\"a b\".f"], "\"a b\":{\"f\":", "}"),
        (&["-g", "f", "--legacy-syntax"], "\"f\":", ""),
    ];
    let mut written = 0;
    for (flags, before, after) in setups.into_iter().cycle().take(12) {
        let mut seen = HashSet::new();
        let values = std::iter::repeat_with(|| spellings(&mut random)).filter(|it| seen.insert(it.clone()));
        let mut input = Vec::new();
        for (index, spellings) in values.take(41).enumerate() {
            for spelling in spellings.iter().cycle().take(if index % 2 == 1 { 30 } else { 3 }) {
                let field = [b",", before.as_bytes(), spelling, after.as_bytes()].concat();
                let field = if spelling.is_empty() { &[][..] } else { &field };
                input.extend([format!("{{\"ts\":{NOON},\"k\":1").as_bytes(), field, b"}\n"].concat());
            }
        }
        let sandbox = Sandbox::new();
        let run = suggest(&sandbox, &[flags, &["--window", "1m"]].concat(), &input);
        assert_checks(&sandbox, &[]);
        let file = sandbox.read("new.yaml");
        let overrides = file.matches("- include").count();
        assert_eq!(
            overrides + run.stderr.matches("but gets the default").count(),
            20,
            "{file}{}",
            run.stderr
        );

        // With these limits, a group loses the events that an override matches, and no others.
        let closed = file.replace("threshold: 60\n", "threshold: 0\n");
        sandbox.write("closed.yaml", closed.replace("threshold: 10\n", "threshold: 99\n"));
        let replay = sandbox.run(&["simulate", "-c", "closed.yaml"], &input).exited(0);
        let cut = with_excess(&replay);
        assert!(cut.iter().all(|it| it["excess"] == 30) && cut.len() == overrides, "{file}{cut:?}");
        assert_eq!(replay.report["processors"][0]["unmatched_overrides"], json!([]), "{file}");
        written += overrides;
    }
    assert!(written > 12 * 20 / 2, "{written}");
}

#[test]
fn tests_stay_as_they_are_and_only_limited_overrides_keep_the_old_limit() {
    let file = "
processors:
  - {type: throttle, threshold: 77, window: 1m, group_by: [service], overrides: [
      {include: 'service:s2', unlimited: true},
      {include: 'service:s3', unlimited: '${NO_VALUE:-false}', threshold_bytes: 1MB}]}
tests:
  - {name: spared, input: [{event: {service: s2, token: abc}, times: 500}], passes: 500}
  - {name: as before, input: [{event: {service: s3}, times: 500}], passes: 77}";
    let sandbox = Sandbox::new();
    let finished = suggest(sandbox.write("p.yaml", file), &["-c", "p.yaml"], services(false));
    assert!(finished.stderr.contains("run `logweir test` on the new file"), "{}", finished.stderr);
    let tested = sandbox.command(&["test", "-c", "new.yaml"]).output().unwrap();
    assert!(tested.status.success(), "{tested:?}");
}
