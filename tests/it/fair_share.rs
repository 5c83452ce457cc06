//! Message patterns, and a total that groups share.

use serde_json::{Value, json};

use crate::harness::{Sandbox, events};

fn messages(count: usize, message: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| format!("{}\n", json!({"service": "cart", "message": message(n)}))).collect()
}

fn retries(count: usize) -> String {
    messages(count, |n| format!("retry {n} of 10.0.0.{}:443 failed", n % 250))
}

#[test]
fn the_one_new_error_gets_through_a_flood_that_a_plain_limit_loses_it_in() {
    let input = retries(5000) + &messages(1, |_| "disk full".into()) + &retries(100);
    let run = |flags: &[&str]| Sandbox::new().run(flags, &input).exited(0);
    assert!(!run(&["--rate", "100/300d"]).text().contains("disk full"));
    let shared = run(&["--total", "100/300d", "--by-pattern"]);
    assert!(shared.text().contains("disk full") && shared.count("sent") <= 100, "{}", shared.report);
}

#[test]
fn summaries_show_the_pattern_beside_the_fields() {
    let flags = ["-r", "2/300d", "-g", "service", "--by-pattern", "--summary", "1h"];
    let run = Sandbox::new().run(&flags, retries(9)).exited(0);
    let summary: Value = serde_json::from_str(run.text().lines().nth(2).unwrap()).unwrap();
    assert_eq!(
        summary["logweir"]["group"],
        json!({"service": "cart", "_pattern_": "retry <*> of <*> failed"})
    );
    assert_eq!(summary["logweir"]["excess"], 7);
}

#[test]
fn plain_text_has_patterns_too() {
    let input = "job 1 done\njob 22 done\njob 3 failed\n";
    let run = Sandbox::new().run(&["-r", "1/300d", "--by-pattern"], input).exited(0);
    assert_eq!(run.text(), "job 1 done\njob 3 failed\n");
}

#[test]
fn a_total_caps_groups_that_are_each_within_their_rate() {
    let input: String = (0..50).map(|service| events(&format!("s{service}"), 0..1)).collect();
    let sent = |total| {
        Sandbox::new().run(&["-r", "5/300d", "-g", "service", "--total", total], &input).count("sent")
    };
    assert_eq!((sent("20/300d"), sent("50/300d")), (20, 50));
}

#[test]
fn contradictory_settings_are_refused() {
    for (flags, complaint) in [
        (&["--by-pattern"][..], "there is no limit"),
        (&["--total", "100"], "--total: `100` is not AMOUNT/WINDOW"),
        (&["--total", "10/1m", "--total", "20/1m"], "--total: given twice"),
        (&["--total", "10/1m", "--total", "1MB/1h"], "different windows"),
        (&["--total", "10/1m", "--burst", "1MB"], "--burst: a burst in bytes needs a threshold in bytes"),
        (&["--total", "0/1m", "--delay"], "--total: a limit of 0 would delay events for ever"),
        (&["-c", "p.yaml", "--total", "10/1m"], "--total cannot go with --config"),
        (&["-c", "p.yaml", "--by-pattern"], "--by-pattern cannot go with --config"),
    ] {
        let run = Sandbox::new().run(flags, "").exited(2);
        assert!(run.stderr.contains(complaint), "{flags:?}: {}", run.stderr);
    }
    for (keys, place) in [
        ("type: throttle, total: {window: 1m}", "total: there is no limit"),
        ("type: throttle, total: {threshold: 5}", "window"),
        ("type: throttle, burst: 5, total: {threshold: 5, window: 1m}", "burst: a burst in events needs"),
        ("type: throttle, total: {treshold: 5, window: 1m}", "did you mean `threshold`"),
        (
            "type: quota, limit: {enforce: events, limit: 5}, group_by_pattern: true",
            "group_by_pattern: unknown",
        ),
    ] {
        let sandbox = Sandbox::new();
        let run =
            sandbox.write("p.yaml", format!("processors: [{{{keys}}}]")).run(&["-c", "p.yaml"], "").exited(2);
        assert!(run.stderr.contains(place), "{keys}: {}", run.stderr);
    }
}

#[test]
fn check_says_what_is_shared_and_between_whom() {
    let flags = ["check", "-r", "60/1m", "--total", "600/1m", "-g", "service", "--by-pattern"];
    let run = Sandbox::new().command(&flags).output().unwrap();
    let text = String::from_utf8(run.stdout).unwrap();
    for words in [
        "for each combination of service and message pattern, on each worker: 60 at once, then 1 a second",
        "in total, on each worker: 600 at once, then 10 a second; at most 1200 in any minute",
        "the total is shared fairly",
    ] {
        assert!(text.contains(words), "{text}");
    }
}
