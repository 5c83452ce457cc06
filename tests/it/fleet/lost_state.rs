//! A Redis that evicts keys, is flushed, goes back in time or is full.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::quota::wait_until_all_know;
use super::server::Redis;
use super::{Fleet, daily, run_alone, throttle};
use crate::harness::{events, wait_for};
use crate::quota::within_one_day;

const LOSSES: &str = "logweir_store_lost_state_total";
const CURE: &str = "maxmemory-policy noeviction";
const WARNING_QUOTA: &str = "{id: daily, type: quota, partition_fields: [service], warn_at: [10], limit: {enforce: events, limit: 1000}}";

fn losses(fleet: &Fleet) -> u64 {
    fleet.members.iter().map(|member| member.api.metric(LOSSES).unwrap()).sum()
}

fn wait_for_a_loss(fleet: &Fleet) {
    wait_for("a worker to notice the loss", || (losses(fleet) > 0).then_some(()));
}

/// Under `volatile-lru`, it then evicts every key of ours between any two calls.
fn exceed_memory(redis: &Redis, policy: &str) {
    redis.ask::<()>(&format!("CONFIG SET maxmemory-policy {policy}"));
    redis.ask::<()>("CONFIG SET maxmemory 1");
}

fn delete(redis: &Redis, pattern: &str) {
    redis
        .ask::<Vec<String>>(&format!("KEYS {pattern}"))
        .iter()
        .for_each(|key| redis.ask(&format!("DEL {key}")));
}

/// Feeds the workers for longer than they wait for each other after a single loss.
fn flood_while(fleet: &mut Fleet, counts: &[usize], disturb: impl Fn()) -> u64 {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(5) {
        disturb();
        fleet.feed(counts);
        sleep(Duration::from_millis(20));
    }
    fleet.sent()
}

#[test]
#[ignore = "needs redis-server"]
fn a_quota_holds_while_redis_evicts_every_key_and_is_whole_again_afterwards() {
    within_one_day(|| {
        let redis = Redis::start(&[]);
        let mut fleet = Fleet::start(3, &redis.url(), &daily("events", 3000));
        exceed_memory(&redis, "volatile-lru");
        fleet.feed(&[1500, 1500, 0]);
        let sent = flood_while(&mut fleet, &[5, 5, 0], || {});
        assert!((1900..=2030).contains(&sent), "{sent} were sent");

        redis.ask::<()>("CONFIG SET maxmemory 0");
        wait_for("the idle worker's part", || (fleet.flood(&[20, 20, 0], 0.2) >= 2950).then_some(()));
        assert!(fleet.flood(&[20; 3], 0.5) <= 3000);
        for finished in fleet.finish() {
            assert!((1..=2).contains(&finished.stderr.matches(CURE).count()), "{}", finished.stderr);
        }
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_throttle_holds_while_redis_evicts_every_key_or_only_its_bucket() {
    let disturbances: [fn(&Redis); 2] =
        [|redis| exceed_memory(redis, "volatile-lru"), |redis| delete(redis, "*:events:*")];
    for disturb in disturbances {
        let redis = Redis::start(&[]);
        let mut fleet = Fleet::start(3, &redis.url(), &throttle("threshold: 1000, window: 4s"));
        let start = Instant::now();
        fleet.feed(&[1500; 3]);
        fleet.sent();
        let sent = flood_while(&mut fleet, &[20; 3], || disturb(&redis));
        let limit = 1000.0 + 250.0 * start.elapsed().as_secs_f64();
        // On a busy machine, the workers stop spending well before the clock is read.
        assert!((0.3..1.25).contains(&(sent as f64 / limit)), "{sent} were sent, where the limit is {limit}");
        assert!(losses(&fleet) > 0);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn an_idle_worker_restores_any_single_key_again_and_again() {
    within_one_day(|| {
        let (redis, bucket) = (Redis::start(&[]), throttle("threshold: 500, window: 300d"));
        run_alone(&redis.url(), WARNING_QUOTA, events("api", 0..300));
        let mut fleet = Fleet::start(1, &redis.url(), &format!("{bucket}, {WARNING_QUOTA}"));
        fleet.feed(&[600]);
        assert_eq!(fleet.sent(), 500);
        wait_for("the last lease", || {
            let key: Vec<String> = redis.ask("KEYS *:2????:????????????????????????????????");
            let total: String = redis.ask(&format!("HGET {} total", key[0]));
            (total.split(' ').next()?.parse::<u64>().ok()? >= 800).then_some(())
        });
        assert_eq!(losses(&fleet), 0);
        let keys: Vec<String> = redis.ask("KEYS *");
        assert_eq!(keys.len(), 5, "{keys:?}");
        for key in keys.iter().chain(keys.iter().rev()) {
            let before = losses(&fleet);
            redis.ask::<()>(&format!("DEL {key}"));
            wait_for(key, || (losses(&fleet) > before && redis.ask(&format!("EXISTS {key}"))).then_some(()));
        }
        fleet.finish();
        assert_eq!(run_alone(&redis.url(), &bucket, events("api", 0..50)).count("sent"), 0);
        let rest = run_alone(&redis.url(), WARNING_QUOTA, events("api", 0..500));
        assert!(rest.count("sent") == 200 && !rest.text().contains("warn_at"), "{}", rest.report);
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_failover_to_a_replica_that_is_behind_is_made_good() {
    within_one_day(|| {
        for processor in [daily("events", 1000), throttle("threshold: 1000, window: 300d")] {
            let [master, replica] = [(); 2].map(|()| Redis::start(&["--repl-diskless-sync-delay", "0"]));
            let copy = |from: &Redis, to: &Redis| {
                to.ask::<()>(&format!("REPLICAOF 127.0.0.1 {}", from.port));
                let is_synced = || to.ask::<String>("INFO replication").contains("master_link_status:up");
                wait_for("the copy", || is_synced().then_some(()));
                to.ask::<()>("REPLICAOF NO ONE");
            };
            let mut fleet = Fleet::start(1, &master.url(), &processor);
            fleet.feed(&[100]);
            assert_eq!(fleet.sent(), 100);
            // Until the worker's own record is at rest, so that only that of the one who leaves goes back.
            sleep(Duration::from_millis(2500));
            copy(&master, &replica);
            assert_eq!(run_alone(&master.url(), &processor, events("api", 0..600)).count("sent"), 600);
            if processor.contains("quota") {
                wait_until_all_know(&fleet, 700);
            } else {
                fleet.feed(&[200]);
            }
            let used = 600 + fleet.sent();
            // The address stays, as behind a proxy, and has the replica's data from now on.
            let calls = || fleet.members[0].api.metric("logweir_store_round_trips_total").unwrap();
            copy(&replica, &master);
            let before = calls();
            wait_for("a report", || (calls() > before + 2).then_some(()));
            wait_for_a_loss(&fleet);
            fleet.finish();
            let rest = run_alone(&master.url(), &processor, events("api", 0..1000)).count("sent");
            assert!((990..=1000).contains(&(used + rest)), "{used} and {rest} were sent");
        }
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_full_redis_that_evicts_nothing_still_keeps_the_limits() {
    within_one_day(|| {
        let redis = Redis::start(&[]);
        exceed_memory(&redis, "noeviction");
        for processor in [daily("events", 100), throttle("threshold: 100, window: 300d")] {
            let sent =
                [(); 3].map(|()| run_alone(&redis.url(), &processor, events("api", 0..70)).count("sent"));
            assert_eq!(sent, [70, 30, 0]);
        }
    });
}

#[test]
#[ignore = "needs redis-server"]
fn keys_that_expire_and_leases_that_go_back_raise_no_alarm() {
    let redis = Redis::start(&[]);
    let processors = format!("{}, {}", throttle("threshold: 800, window: 3s"), daily("events", 1_000_000));
    let mut fleet = Fleet::start(3, &redis.url(), &processors);
    for change in [r#"{"window": "1s"}"#, r#"{"threshold": 9000}"#, r#"{"group_by": null}"#] {
        fleet.flood(&[20, 20, 1], 0.3);
        run_alone(&redis.url(), &processors, events("api", 0..200));
        fleet.members[0].api.send("PATCH", "/v1/processors/noisy", change).ok();
        fleet.flood(&[1, 20, 1], 0.1);
        wait_for("the bucket to expire", || {
            redis.ask::<Vec<String>>("KEYS *:events:*").is_empty().then_some(())
        });
    }
    fleet.flood(&[20; 3], 0.1);
    for finished in fleet.finish() {
        assert!(!finished.stderr.contains(CURE), "{}", finished.stderr);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_newer_bucket_is_named_and_left_alone() {
    let (redis, processor) = (Redis::start(&[]), throttle("threshold: 100, window: 300d"));
    run_alone(&redis.url(), &processor, events("api", 0..10));
    let key = redis.ask::<Vec<String>>("KEYS *:events:*").remove(0);
    let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
    redis::Cmd::set(&key, "5 5 2 more").exec(&mut connection).unwrap();
    let stderr = run_alone(&redis.url(), &processor, events("api", 0..10)).stderr;
    assert!(stderr.contains("a throttle is stored by a newer logweir (extension 2;"), "{stderr}");
    assert_eq!(redis.ask::<String>(&format!("GET {key}")), "5 5 2 more");
}
