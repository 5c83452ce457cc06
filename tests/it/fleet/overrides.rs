//! Emergency overrides that a fleet shares.

use std::thread;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::server::Redis;
use super::{Fleet, pipeline, run_alone, throttle};
use crate::client::Api;
use crate::harness::{Sandbox, Worker, events, wait_for};

const NOISY: &str = "/v1/processors/noisy";
const KEY: &str = "logweir:overrides";

fn noisy() -> String {
    throttle("threshold: 100, window: 300d")
}

/// A worker with a `data_dir` in its sandbox.
fn start(sandbox: &Sandbox, store: &str, processor: &str) -> (Worker, Api) {
    sandbox.write("p.yaml", pipeline(store, processor) + "\ndata_dir: state");
    let worker = sandbox.start(&["-c", "p.yaml"]);
    let api = worker.api();
    (worker, api)
}

fn put(api: &Api, name: &str, threshold: u64) -> Value {
    let body = json!({"include": "service:api", "threshold": threshold, "reason": "INC-7"});
    api.send("PUT", &format!("{NOISY}/overrides/{name}"), body).ok()
}

fn delete(api: &Api, name: &str) -> Value {
    api.send("DELETE", &format!("{NOISY}/overrides/{name}?reason=over"), "").ok()
}

/// The thresholds by name, of the overrides that the fleet has.
fn shared(api: &Api) -> Value {
    let settings = api.get(NOISY);
    let all = settings["emergency_overrides"].as_array().unwrap().iter();
    let named = |each: &Value| (each["id"].as_str().unwrap().to_owned(), each["threshold"].clone());
    all.filter(|each| each["stored"] == "fleet").map(named).collect()
}

#[track_caller]
fn wait_for_all<'a>(apis: impl IntoIterator<Item = &'a Api>, expected: Value) {
    apis.into_iter()
        .for_each(|api| wait_for(&expected.to_string(), || (shared(api) == expected).then_some(())));
}

fn apis(fleet: &Fleet) -> Vec<Api> {
    fleet.members.iter().map(|member| member.api.clone()).collect()
}

#[test]
#[ignore = "needs redis-server"]
fn setting_replacing_deleting_and_expiry_reach_every_worker_and_a_later_one() {
    let redis = Redis::start(&[]);
    let mut fleet = Fleet::start(3, &redis.url(), &noisy());
    let apis = apis(&fleet);
    assert_eq!(put(&apis[0], "cut", 3).get("warning"), None);
    assert_eq!(shared(&apis[0]), json!({"cut": 3}));
    wait_for_all(&apis, json!({"cut": 3}));
    fleet.feed(&[50; 3]);
    assert_eq!(fleet.sent(), 3);
    let [own, arrived] = [0, 1].map(|place| apis[place].get("/v1/history")["history"][0].take());
    assert_eq!([&own["origin"], &arrived["origin"], &arrived["reason"]], ["api", "fleet", "INC-7"]);
    assert_eq!((&arrived["caller"], &arrived["new"]), (&own["caller"], &own["new"]));

    put(&apis[1], "cut", 0);
    assert_eq!(run_alone(&redis.url(), &noisy(), events("api", 0..9)).count("sent"), 0);
    // At once, although this worker may not have polled since.
    put(&apis[1], "other", 0);
    delete(&apis[2], "other");
    delete(&apis[2], "cut");
    wait_for_all(&apis, json!({}));
    assert_eq!(apis[0].get("/v1/history")["history"][0]["reason"], "over");

    apis[0].send("PUT", &format!("{NOISY}/overrides/brief"), json!({"include": "*", "ttl": 5})).ok();
    fleet
        .members
        .iter()
        .for_each(|member| member.worker.wait_for_stderr("`brief` of `noisy` has reached its ttl"));
    wait_for_all(&apis, json!({}));
    assert_eq!(redis.ask::<Vec<String>>("KEYS *overrides*"), [KEY]);
}

#[test]
#[ignore = "needs redis-server"]
fn changes_at_once_converge_and_none_is_lost() {
    let redis = Redis::start(&[]);
    let fleet = Fleet::start(3, &redis.url(), &noisy());
    let apis = apis(&fleet);
    thread::scope(|scope| {
        for (worker, api) in (0..).zip(&apis) {
            scope.spawn(move || {
                for round in 0..5 {
                    put(api, "same", worker);
                    put(api, &format!("{worker}-{round}"), 1);
                }
            });
        }
    });
    wait_for("agreement", || {
        let all: Vec<_> = apis.iter().map(shared).collect();
        all.iter().all(|each| *each == all[0] && each.as_object().unwrap().len() == 16).then_some(())
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_change_during_an_outage_applies_here_and_is_sent_later_and_an_empty_store_is_restored() {
    let (mut redis, sandboxes) = (Redis::start(&[]), [(); 2].map(|()| Sandbox::new()));
    let [(mut first, api), (_second, other)] =
        sandboxes.each_ref().map(|each| start(each, &redis.url(), &noisy()));
    put(&api, "kept", 1);
    put(&api, "gone", 1);
    wait_for_all([&other], json!({"kept": 1, "gone": 1}));
    redis.kill();
    for answer in [put(&api, "new", 0), delete(&api, "gone")] {
        assert!(answer["warning"].as_str().unwrap().contains("has not reached the fleet"), "{answer}");
        let newest = &answer["emergency_overrides"][0];
        assert_eq!(
            json!([answer["fleet_pending"], newest["fleet_pending"], newest["stored"]]),
            json!([true, true, "disk"])
        );
    }
    first.feed(events("api", 0..9));
    let finished = first.finish().exited(0);
    assert!(finished.count("sent") == 0 && finished.stderr.contains("is sent at the next start"));

    let (_first, api) = start(&sandboxes[0], &redis.url(), &noisy());
    redis.restart();
    wait_for_all([&api, &other], json!({"kept": 1, "new": 0}));
    redis.ask::<()>("FLUSHALL");
    wait_for("the key", || redis.ask::<bool>(&format!("EXISTS {KEY}")).then_some(()));
    assert_eq!(run_alone(&redis.url(), &noisy(), events("api", 0..9)).count("sent"), 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_that_was_stopped_or_cut_off_does_not_bring_back_a_deleted_override() {
    let (redis, sandboxes) = (Redis::start(&[]), [(); 3].map(|()| Sandbox::new()));
    let [(_first, api), (stopped, second), (paused, third)] =
        sandboxes.each_ref().map(|each| start(each, &redis.url(), &noisy()));
    put(&api, "cut", 0);
    wait_for_all([&second, &third], json!({"cut": 0}));
    drop(stopped);
    paused.signal(Signal::STOP);
    delete(&api, "cut");
    put(&api, "later", 1);
    // Even if the store has lost the deletion.
    redis.ask::<()>("FLUSHALL");
    paused.signal(Signal::CONT);
    let (_restarted, second) = start(&sandboxes[1], &redis.url(), &noisy());
    wait_for_all([&api, &second, &third], json!({"later": 1}));
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_that_it_does_not_fit_says_so_once_and_leaves_it_to_the_others() {
    let (redis, sandboxes) = (Redis::start(&[]), [(); 3].map(|()| Sandbox::new()));
    let (_worker, api) = start(&sandboxes[0], &redis.url(), &noisy());
    let delaying = "{id: noisy, type: throttle, threshold: 9, window: 1, overflow_action: delay}";
    let (unfit, unfit_api) = start(&sandboxes[1], &redis.url(), delaying);
    let (lacking, _) = start(&sandboxes[2], &redis.url(), &noisy().replace("noisy", "other"));
    put(&api, "cut", 0);
    lacking.wait_for_stderr("no such processor");
    put(&api, "fits", 5);
    wait_for_all([&unfit_api], json!({"fits": 5}));
    lacking.wait_for_stderr("`fits` of `noisy` is not in force");
    sandboxes[1].write("p.yaml", sandboxes[0].read("p.yaml"));
    unfit.signal(Signal::HUP);
    wait_for_all([&api, &unfit_api], json!({"cut": 0, "fits": 5}));
    for worker in [unfit, lacking] {
        let stderr = worker.finish().exited(0).stderr;
        assert_eq!(stderr.matches("`cut` of `noisy` is not in force here").count(), 1, "{stderr}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_dry_run_follows_the_fleet_and_writes_nothing() {
    let (redis, sandbox) = (Redis::start(&[]), Sandbox::new());
    let (worker, api) = start(&sandbox, &redis.url(), &noisy());
    let dry = sandbox.start(&["-c", "p.yaml", "--dry-run"]);
    put(&api, "cut", 0);
    dry.wait_for_stderr("`cut` of `noisy`");
    worker.finish().exited(0);
    redis.ask::<()>("FLUSHALL");
    assert_eq!(put(&dry.api(), "own", 1)["emergency_overrides"][0]["stored"], "memory");
    assert_eq!(redis.ask::<u64>("DBSIZE"), 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_newer_or_damaged_copy_in_the_store_is_named_and_left() {
    for (heading, words) in
        [("logweir emergency overrides, format 2\n", "newer logweir (format 2"), ("?", "damaged")]
    {
        let (redis, sandbox) = (Redis::start(&[]), Sandbox::new());
        let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
        redis::cmd("HSET").arg((KEY, "revision", "r", "content", heading)).exec(&mut connection).unwrap();
        let (worker, api) = start(&sandbox, &redis.url(), &noisy());
        assert!(put(&api, "cut", 0)["warning"].as_str().unwrap().contains(words));
        assert_eq!(redis.ask::<String>(&format!("HGET {KEY} content")), heading);
        assert_eq!(worker.stderr().matches(words).count(), 1, "{}", worker.stderr());
        redis.ask::<()>(&format!("DEL {KEY}"));
        wait_for_all([&api], json!({"cut": 0}));
    }
}
