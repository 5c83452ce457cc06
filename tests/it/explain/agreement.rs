//! `explain` gives the verdicts that `run` does, on random pipelines and events.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::traces;
use crate::harness::{Sandbox, seed};
use crate::quota::within_one_day;

const QUERIES: [&str; 5] = ["status:error", "-status:debug", "service:(a OR b)", "retry", "n:>50"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// One time in three.
fn maybe(rng: &mut Rng, value: impl FnOnce(&mut Rng) -> Value) -> Value {
    if rng.u8(..3) == 0 { value(rng) } else { Value::Null }
}

fn query(rng: &mut Rng) -> Value {
    pick(rng, &QUERIES).into()
}

/// On the arrival clock, no bucket refills while the test runs.
fn processor(rng: &mut Rng, is_event_time: bool, has_priorities: bool) -> Value {
    let mut processor = match rng.u8(..7) {
        0 => json!({"type": "filter", "include": query(rng)}),
        1 => {
            json!({"type": "sample", "percentage": 60, "group_by": ["service"], "exclude": maybe(rng, query)})
        }
        2 => json!({"type": "dedupe", "fields": ["service", "message"], "include": maybe(rng, query)}),
        3 => json!({
            "type": "quota",
            "include": maybe(rng, query),
            "limit": pick(rng, &[json!({"enforce": "events", "limit": 9}), json!({"enforce": "bytes", "limit": 900})]),
            "partition_fields": ["service"],
            "ignore_when_missing_partitions": rng.bool(),
            "max_groups": maybe(rng, |_| json!(2)),
            "too_many_buckets_action": maybe(rng, |_| json!("overflow_routing")),
            "overrides": [{"fields": [{"name": "status", "value": "error"}], "limit": {"enforce": "events", "limit": 3}}],
        }),
        _ => json!({
            "type": "throttle",
            "include": maybe(rng, query),
            "exclude": maybe(rng, query),
            "threshold": rng.u8(1..20),
            "threshold_bytes": maybe(rng, |_| json!(700)),
            "window": if is_event_time { "1m" } else { "366d" },
            "group_by": ["service"],
            "group_by_pattern": rng.u8(..4) == 0,
            "ignore_when_missing": rng.bool(),
            "max_groups": maybe(rng, |_| json!(2)),
            "total": maybe(rng, |_| json!({"threshold": 25})),
            "prefer": has_priorities.then(|| maybe(rng, query)),
            "sample_by": has_priorities.then(|| maybe(rng, |_| json!("n"))),
            "overrides": maybe(rng, |rng| json!([{"include": query(rng), "threshold": rng.u8(..5)}])),
        }),
    };
    processor["overflow_action"] = pick(rng, &["drop", "no_action", "overflow_routing"]).into();
    processor["enabled"] = (rng.u8(..10) > 0).into();
    match rng.u8(..4) {
        0 => json!({"include": query(rng), "processors": [processor]}),
        _ => processor,
    }
}

/// On the arrival clock, `prefer` and `sample_by` choose among the events that come together. A run cuts a
/// batch where a quota waits for its disk, so after a quota not even two runs need agree.
fn processors(rng: &mut Rng, is_event_time: bool, mut is_one_batch: bool) -> Vec<Value> {
    let mut processors = Vec::new();
    for _ in 0..rng.u8(1..5) {
        let next = processor(rng, is_event_time, is_event_time || is_one_batch);
        is_one_batch &= !next.to_string().contains("quota");
        processors.push(next);
    }
    processors
}

fn event(rng: &mut Rng, n: u32, format: &str) -> String {
    let service = pick(rng, &[Some("a"), Some("a"), Some("b"), Some("c"), None]);
    let (status, message) =
        (pick(rng, &["debug", "info", "error"]), pick(rng, &["retry 1", "retry 2", "done"]));
    let time = 1_700_000_000 + n + rng.u32(..5);
    match format {
        _ if rng.u8(..15) == 0 => format!("{{ retry, and line {n} is damaged\n"),
        "json" => format!(
            "{}\n",
            json!({"n": n, "ts": time, "service": service, "status": status, "message": message})
        ),
        _ => {
            let service = service.map(|name| format!(" service={name}")).unwrap_or_default();
            format!(
                "n={n} ts={time}{service} status={status} msg=\"{message}\"\n{}",
                "  at main\n".repeat(rng.usize(..3))
            )
        }
    }
}

#[test]
fn verdicts_are_those_of_run() {
    within_one_day(compare_random_pipelines);
}

fn compare_random_pipelines() {
    let (mut rng, mut verdicts) = (Rng::with_seed(seed()), BTreeSet::new());
    for _ in 0..40 {
        let (is_event_time, format) = (rng.bool(), pick(&mut rng, &["json", "logfmt"]));
        let pipeline = json!({
            "sources": [{"type": "stdin", "format": format, "multiline_start": (format != "json").then_some(r"^\S")}],
            "clock": if is_event_time { "event" } else { "arrival" },
            "processors": processors(&mut rng, is_event_time, format == "json"),
            "overflow": [{"type": "file", "path": "excess.log"}],
        });
        let input: String = (0..200).map(|n| event(&mut rng, n, format)).collect();
        let sandbox = Sandbox::new();
        // `explain` comes second, so it would also fail here if it read the quotas that `run` has used up.
        let run = sandbox.write("p.json", pipeline.to_string()).run(&["-c", "p.json"], &input).exited(0);
        let traces = traces(&sandbox, &["-c", "p.json"], &input);

        let text = |outcome: &str| -> String {
            let traces = traces.iter().filter(|trace| trace["outcome"] == outcome);
            traces.map(|trace| format!("{}\n", trace["event"].as_str().unwrap())).collect()
        };
        assert_eq!(traces.len() as u64, run.count("received"), "{pipeline}");
        assert_eq!(text("sent"), run.text(), "{pipeline}");
        assert_eq!(text("overflowed"), sandbox.read("excess.log"), "{pipeline}");
        for (place, report) in run.report["processors"].as_array().unwrap().iter().enumerate() {
            let steps: Vec<_> = traces.iter().filter_map(|trace| trace["processors"].get(place)).collect();
            let count = |wanted: &[&str]| {
                steps.iter().filter(|it| wanted.iter().any(|one| it["verdict"] == *one)).count()
            };
            assert_eq!(count(&["admitted"]), report["admitted"], "{pipeline}");
            assert_eq!(count(&["dropped", "overflowed", "excess"]), report["excess"], "{pipeline}");
            for step in steps {
                let has_reason = [("processor_group", false), ("include", false), ("exclude", true)]
                    .iter()
                    .any(|(key, matches)| step[key]["matches"] == *matches);
                assert_eq!(
                    has_reason || step["missing"].get(0).is_some(),
                    step["verdict"] == "skipped",
                    "{step}"
                );
                verdicts.insert(step["verdict"].to_string());
            }
        }
    }
    assert_eq!(verdicts.len(), 6, "{verdicts:?}");
}
