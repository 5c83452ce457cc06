use std::time::Instant;

use rustix::process::Signal;

use super::server::Redis;
use super::{Fleet, run_alone, throttle};
use crate::harness::{Sandbox, events, project_path};

/// A bucket that is deep beside a busy machine's pauses.
const RATE: &str = "threshold: 1000, window: 4s";

/// Against the time that really passed, so a slow machine changes nothing.
#[track_caller]
fn assert_at_the_limit(sent: u64, start: Instant, tolerance: f64) {
    let limit = 1000.0 + 250.0 * start.elapsed().as_secs_f64();
    assert!((sent as f64 / limit - 1.0).abs() <= tolerance, "{sent} were sent, where the limit is {limit}");
}

#[test]
#[ignore = "needs redis-server"]
fn three_loud_workers_or_one_beside_two_idle_ones_use_the_limit() {
    for batches in [[30, 30, 30], [60, 0, 0]] {
        let redis = Redis::start(&[]);
        let mut fleet = Fleet::start(3, &redis.url(), &throttle(RATE));
        let start = Instant::now();
        fleet.feed(&[1500, 1, 1]);
        assert_at_the_limit(fleet.flood(&batches, 10.0), start, 0.05);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn the_rate_holds_while_redis_is_paused_killed_and_restarted_empty() {
    let mut redis = Redis::start(&[]);
    let mut fleet = Fleet::start(3, &redis.url(), &throttle(RATE));
    let start = Instant::now();
    fleet.feed(&[1500, 1500, 1500]);
    let mut sent = fleet.flood(&[20; 3], 1.0);
    let mut go_on = |is_up| {
        let before = std::mem::replace(&mut sent, fleet.flood(&[20; 3], 3.0));
        assert!(sent > before + 400, "logs stopped flowing");
        assert_at_the_limit(sent, start, 0.1);
        fleet.wait_for_metric("logweir_store_up", is_up);
    };
    redis.signal(Signal::STOP);
    go_on(0);
    redis.signal(Signal::CONT);
    go_on(1);
    redis.kill();
    go_on(0);
    redis.restart();
    go_on(1);
    for finished in fleet.finish() {
        for words in ["gave no answer in 500ms", "is unreachable", "1/3 of each", "answers again"] {
            assert!(finished.stderr.contains(words), "{}", finished.stderr);
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn workers_that_run_one_after_another_share_the_burst_exactly() {
    let redis = Redis::start(&[]);
    for keys in ["threshold: 1000", "threshold_bytes: 26000", "threshold: 1000, threshold_bytes: 1MB"] {
        let processor = throttle(&format!("{keys}, window: 300d"));
        let input = || events("a", 10_000..10_400) + &events("b", 10_000..10_001);
        let sent = [(); 4].map(|()| run_alone(&redis.url(), &processor, input()).count("sent"));
        let each = if keys.starts_with("threshold_bytes") { [401, 401, 241, 1] } else { [401, 401, 201, 1] };
        assert_eq!(sent, each, "{keys}");
        redis.ask::<()>("FLUSHALL");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn an_emergency_override_and_a_patch_apply_to_a_fleet_throttle() {
    let redis = Redis::start(&[]);
    let mut fleet = Fleet::start(1, &redis.url(), &throttle("threshold: 100, window: 300d"));
    let api = fleet.members[0].api.clone();
    let mut sent_after_flood = || {
        fleet.feed(&[500]);
        fleet.sent()
    };
    api.send("PUT", "/v1/processors/noisy/overrides/cut", r#"{"include": "*", "threshold": 3}"#).ok();
    assert_eq!(sent_after_flood(), 3);
    api.send("DELETE", "/v1/processors/noisy/overrides/cut", "").ok();
    assert_eq!(sent_after_flood(), 103);
    assert_eq!(api.send("PATCH", "/v1/processors/noisy", r#"{"threshold": 200}"#).ok()["scope"], "fleet");
    assert_eq!(sent_after_flood(), 103);
}

#[test]
#[ignore = "needs redis-server"]
fn a_throttle_that_is_regrouped_during_an_outage_has_only_its_share() {
    let mut redis = Redis::start(&[]);
    let mut fleet = Fleet::start(2, &redis.url(), &throttle("threshold: 100, window: 300d"));
    redis.kill();
    for member in &fleet.members {
        member.api.send("PATCH", "/v1/processors/noisy", r#"{"group_by": null}"#).ok();
    }
    fleet.feed(&[500, 500]);
    assert_eq!(fleet.sent(), 100);
}

#[test]
#[ignore = "needs redis-server"]
fn the_example_gives_a_second_worker_no_debug_lines_of_its_own() {
    let (redis, sandbox) = (Redis::start(&[]), Sandbox::new());
    let [pipeline, sample] = ["pipelines/fleet.yaml", "fixtures/sample.ndjson"].map(project_path);
    let dropped = [(); 2].map(|()| {
        let arguments = ["-c", pipeline.to_str().unwrap(), sample.to_str().unwrap()];
        let worker = sandbox.start_with(&arguments, |command| command.env("REDIS_URL", redis.url()));
        worker.wait().exited(0).count("dropped")
    });
    assert_eq!(dropped, [13, 16]);
}

#[test]
#[ignore = "needs redis-server"]
fn lowering_a_threshold_to_0_and_back_refills_nothing() {
    for is_store_up in [true, false] {
        let mut redis = Redis::start(&[]);
        let mut fleet = Fleet::start(1, &redis.url(), &throttle("threshold: 100, window: 300d"));
        fleet.feed(&[500]);
        assert_eq!(fleet.sent(), 100);
        if !is_store_up {
            redis.kill();
        }
        for threshold in [0, 100, 0, 5, 100] {
            let keys = format!(r#"{{"threshold": {threshold}}}"#);
            fleet.members[0].api.send("PATCH", "/v1/processors/noisy", keys).ok();
            fleet.feed(&[500]);
            assert_eq!(fleet.sent(), 100, "at {threshold}; the store is up: {is_store_up}");
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_that_leaves_at_a_threshold_of_0_does_not_refill_the_fleet_s_bucket() {
    let (redis, processor) =
        (Redis::start(&[]), throttle("threshold: 100, threshold_bytes: 1MB, window: 300d"));
    let mut fleet = Fleet::start(1, &redis.url(), &processor);
    fleet.feed(&[500]);
    assert_eq!(fleet.sent(), 100);
    fleet.members[0].api.send("PATCH", "/v1/processors/noisy", r#"{"threshold": 0}"#).ok();
    // It gives back its lease of bytes, and so draws on both buckets.
    fleet.finish();
    assert_eq!(run_alone(&redis.url(), &processor, events("api", 0..50)).count("sent"), 0);
}
