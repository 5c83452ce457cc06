use rustix::process::Signal;

use super::server::Redis;
use super::{Fleet, daily, run_alone};
use crate::harness::{events, wait_for};

const LIMIT: u64 = 20_000;

#[test]
#[ignore = "needs redis-server"]
fn a_quota_is_never_exceeded_and_nearly_all_used() {
    let line = events("api", 1000..1001).trim_end().len() as u64;
    for (unit, cost, batches) in
        [("events", 1, [3000; 3]), ("bytes", line, [3000; 3]), ("events", 1, [8000, 1, 0])]
    {
        let redis = Redis::start(&[]);
        let mut fleet = Fleet::start(3, &redis.url(), &daily(unit, LIMIT * cost));
        (0..4).for_each(|_| fleet.feed(&batches));
        let sent = fleet.sent();
        assert!((LIMIT * 97 / 100..=LIMIT).contains(&sent), "{sent} were sent");
        fleet.finish();
        assert_eq!(run_alone(&redis.url(), &daily(unit, LIMIT * cost), events("api", 0..9)).count("sent"), 0);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn usage_outlives_workers_and_a_changed_limit_exactly() {
    let redis = Redis::start(&[]);
    let sent = |limit| run_alone(&redis.url(), &daily("events", limit), events("api", 0..4000)).count("sent");
    assert_eq!([10_000, 10_000, 10_000, 10_000, 11_000].map(sent), [4000, 4000, 2000, 0, 1000]);
}

#[test]
#[ignore = "needs redis-server"]
fn an_outage_shares_out_what_was_left_and_the_day_is_not_granted_again() {
    let interruptions: [[fn(&mut Redis); 2]; 2] = [
        [Redis::kill, Redis::restart],
        [|redis| redis.signal(Signal::STOP), |redis| redis.signal(Signal::CONT)],
    ];
    for [stop, resume] in interruptions {
        let mut redis = Redis::start(&[]);
        let mut fleet = Fleet::start(3, &redis.url(), &daily("events", LIMIT));
        fleet.feed(&[3000, 3000, 2000]);
        assert_eq!(fleet.sent(), 8000);
        wait_until_all_know(&fleet, 8000);

        stop(&mut redis);
        fleet.wait_for_metric("logweir_store_up", 0);
        fleet.feed(&[8000, 8000, 0]);
        let sent = fleet.sent();
        assert!((15_700..=16_200).contains(&sent), "{sent} were sent");

        resume(&mut redis);
        let sent = wait_for("the rest of the quota", || {
            Some(fleet.flood(&[100, 100, 0], 0.5)).filter(|&sent| sent >= LIMIT * 97 / 100)
        });
        assert!(sent.max(fleet.flood(&[100; 3], 1.0)) <= LIMIT, "{sent} were sent");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn workers_restore_a_flushed_store_with_the_usage_of_those_that_have_gone() {
    let redis = Redis::start(&[]);
    run_alone(&redis.url(), &daily("events", LIMIT), events("api", 0..5000));
    let mut fleet = Fleet::start(2, &redis.url(), &daily("events", LIMIT));
    fleet.feed(&[3000, 2000]);
    assert_eq!(fleet.sent(), 5000);
    wait_until_all_know(&fleet, 10_000);
    redis.ask::<()>("FLUSHALL");
    let fields =
        || redis.ask::<Vec<String>>("KEYS *:2????:*").pop().map(|key| redis.ask(&format!("HLEN {key}")));
    wait_for("both workers to report", || fields().filter(|&fields: &u64| fields == 5));
    fleet.finish();
    let rest = run_alone(&redis.url(), &daily("events", LIMIT), events("api", 0..12_000)).count("sent");
    assert!((9800..=10_000).contains(&rest), "{rest} were sent");
}

pub fn wait_until_all_know(fleet: &Fleet, used: u64) {
    for member in &fleet.members {
        let known = || member.api.get("/v1/processors/daily/groups")["groups"][0]["used"].as_u64();
        wait_for("a worker to hear of the others' usage", || known().filter(|&known| known >= used));
    }
}
