//! Throttles that run on the events' own time.

use jiff::{SignedDuration, Timestamp};

use crate::harness::{Finished, Sandbox};

/// 2020-01-15T12:00:00Z.
const NOON: i64 = 1_579_089_600;

fn at(seconds: &[i64]) -> String {
    seconds.iter().map(|second| format!("{{\"ts\":{}}}\n", NOON + second)).collect()
}

fn one_a_second(input: &str, more: &[&str]) -> Finished {
    Sandbox::new().run(&[&["-r", "1/s", "--time-field", "ts"], more].concat(), input).exited(0)
}

#[track_caller]
fn assert_warns_once(run: &Finished, words: &str) {
    assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
    assert!(run.stderr.contains(words), "{}", run.stderr);
}

#[test]
fn every_spelling_gives_the_same_result() {
    let spellings = [
        (r#""%Y-%m-%dT%H:%M:%S%.3fZ""#, &[][..]),
        (r#""%Y-%m-%dT%H:%M:%S%.9f+00:00""#, &[]),
        (r#""%Y-%m-%d %H:%M:%S,%3f""#, &[]),
        ("%s%.3f", &[]),
        ("%s%3f", &[]),
        ("%s%6f", &[]),
        ("%s%9f", &[]),
        (r#""%s%.3f""#, &[]),
        (r#""%s%9f""#, &[]),
        (r#""%d/%b/%Y:%H:%M:%S%.3f +0000""#, &["--time-format", "%d/%b/%Y:%H:%M:%S%.f %z"]),
        (r#""%d.%m.%Y %H:%M:%S%.3f""#, &["--time-format", "%d.%m.%Y %H:%M:%S%.f"]),
    ];
    for (pattern, flags) in spellings {
        let line = |quarter: i64| {
            let time = Timestamp::from_millisecond(NOON * 1000 + quarter * 250).unwrap();
            format!("{{\"ts\":{}}}\n", time.strftime(pattern))
        };
        let run = one_a_second(&(1..40).map(line).collect::<String>(), flags);
        assert_eq!(run.text(), (1..40).step_by(4).map(line).collect::<String>(), "{pattern}");
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
}

#[test]
fn a_file_finds_the_usual_time_fields() {
    let file = "{clock: event, processors: [{type: throttle, threshold: 1, window: 1s}]}";
    for field in ["timestamp", "@timestamp", "time", "ts"] {
        let input = at(&[0, 0, 1, 1]).replace("ts", field);
        let run = Sandbox::new().write("p.yaml", file).run(&["-c", "p.yaml"], input).exited(0);
        assert_eq!(run.count("sent"), 2, "{field}");
    }
}

#[test]
fn a_groups_time_never_runs_backwards() {
    assert_eq!(one_a_second(&at(&[10, 5, 6, 7, 10, 11]), &[]).text(), at(&[10, 11]));
}

#[test]
fn a_group_that_lags_is_judged_on_its_own_time() {
    let input = at(&[5000]) + &at(&[0, 1, 2]).replace('{', "{\"host\":\"late\",");
    assert_eq!(one_a_second(&input, &["-g", "host"]).text(), input);
}

#[test]
fn a_future_time_blocks_nothing() {
    let future = (Timestamp::now() + SignedDuration::from_hours(2)).as_second() - NOON;
    let run = one_a_second(&at(&[0, future, 1, 2, future, 3]), &[]);
    assert_eq!(run.text(), at(&[0, 1, 2, 3]));
    assert_warns_once(&run, "in the future");
}

#[test]
fn a_bad_time_is_reported_once_and_loses_no_event() {
    for (bad, words) in [("{\"ts\":\"teatime\"}\n", "\"teatime\" is unreadable"), ("plain\n", "--time-field")]
    {
        let input: String = (0..20_000).map(|second| bad.to_owned() + &at(&[second])).collect();
        let run = Sandbox::new().run(&["-r", "3/s", "--time-field", "ts"], &input).exited(0);
        assert_eq!(run.text(), input);
        assert_warns_once(&run, words);
    }
}

#[test]
fn events_before_the_first_good_time_count_as_at_that_time() {
    let run = one_a_second(&("early\n".to_owned() + &at(&[0, 1])), &[]);
    assert_eq!(run.text(), "early\n".to_owned() + &at(&[1]));
}
