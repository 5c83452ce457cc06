//! A quota's `period`, `time_zone` and `warn_at`, and dry runs, on disk and in Redis alike.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::fleet::Redis;
use crate::harness::{Finished, Sandbox, events, wait_for};
use crate::quota::{ARGS, limit};

const DRY_RUN: &[&str] = &["-c", "p.yaml", "--dry-run"];

/// Runs a test again if it failed while a quarter of an hour ended, as any period in any zone may.
fn within_one_period(test: impl Fn()) {
    let quarter = || Timestamp::now().as_second() / 900;
    let first = quarter();
    match catch_unwind(AssertUnwindSafe(&test)) {
        Err(_) if quarter() != first => test(),
        Err(failure) => resume_unwind(failure),
        Ok(()) => {}
    }
}

/// A place for workers to run, with the store that they use.
struct Site {
    sandbox: Sandbox,
    redis: Option<Redis>,
}

impl Site {
    fn on_disk() -> Self {
        Self { sandbox: Sandbox::new(), redis: None }
    }

    /// Its user may call only what docs/fleet.md lists.
    fn in_redis() -> Self {
        let redis = Redis::start(&[]);
        crate::fleet::add_least_user(&redis, &[]);
        Self { sandbox: Sandbox::new(), redis: Some(redis) }
    }

    fn set(&self, processor: &str) -> &Sandbox {
        let url = self.redis.as_ref().map(|redis| redis.url().replace("//", "//logweir:s3cret@"));
        let store = url.map_or("data_dir: data".into(), |url| format!("store: '{url}'"));
        self.sandbox.write(
            "p.yaml",
            format!("{store}\napi: {{address: '127.0.0.1:0'}}\nprocessors: [{{{processor}}}]"),
        )
    }

    fn set_quota(&self, keys: &str) -> &Sandbox {
        self.set(&format!("type: quota, partition_fields: [service], {}, {keys}", limit("events", 100)))
    }

    fn run(&self, args: &[&str], keys: &str, count: usize) -> Finished {
        let finished = self.set_quota(keys).run(args, events("a", 0..count)).exited(0);
        assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
        finished
    }

    /// All that is stored, but for the set of workers, which expires in seconds.
    fn content(&self) -> BTreeMap<String, Vec<u8>> {
        let Some(redis) = &self.redis else {
            let files =
                fs::read_dir(self.sandbox.path("data")).into_iter().flatten().map(|it| it.unwrap().path());
            return files.map(|path| (path.display().to_string(), fs::read(path).unwrap())).collect();
        };
        let keys = redis.ask::<Vec<String>>("KEYS *").into_iter().filter(|key| !key.ends_with(":workers"));
        keys.map(|key| (key.clone(), redis.ask(&format!("DUMP {key}")))).collect()
    }
}

macro_rules! in_both_stores {
    ($($test:ident),* $(,)?) => {
        mod on_disk {
            $(#[test]
            fn $test() {
                super::within_one_period(|| super::$test(super::Site::on_disk()));
            })*
        }
        mod in_redis {
            $(#[test]
            #[ignore = "needs redis-server"]
            fn $test() {
                super::within_one_period(|| super::$test(super::Site::in_redis()));
            })*
        }
    };
}

in_both_stores!(
    each_period_keeps_its_own_usage_and_a_longer_one_inherits_the_day_s,
    a_warning_is_sent_once_across_restarts,
    a_dry_run_starts_from_the_real_usage_and_changes_nothing,
    a_dry_run_works_beside_a_live_worker,
    a_newer_extension_is_refused_by_name,
);

fn admitted(finished: &Finished) -> u64 {
    finished.report["processors"][0]["admitted"].as_u64().unwrap()
}

fn warnings(finished: &Finished) -> Vec<Value> {
    let events = finished.text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.filter_map(|event| event["logweir"].get("warn_at").cloned()).collect()
}

fn each_period_keeps_its_own_usage_and_a_longer_one_inherits_the_day_s(site: Site) {
    for (period, count, expected) in [
        ("day", 30, 30),
        ("month", 20, 20),
        ("hour", 60, 60),
        ("week", 200, 70),
        ("month", 200, 50),
        ("hour", 200, 40),
        ("day", 200, 70),
    ] {
        let keys = format!("period: {period}, time_zone: Asia/Kolkata");
        assert_eq!(admitted(&site.run(ARGS, &keys, count)), expected, "{period}");
    }
    let Some(redis) = &site.redis else { return };
    let hours = site.content().into_keys().map(|key| (redis.ask::<u64>(&format!("TTL {key}")) + 1800) / 3600);
    assert_eq!(Vec::from_iter(hours), [48, 2, 62 * 24, 14 * 24]);
}

fn a_warning_is_sent_once_across_restarts(site: Site) {
    let sent =
        [79, 1, 1, 500, 1].map(|count| warnings(&site.run(ARGS, "period: month, warn_at: [80, 100]", count)));
    assert_eq!(json!(sent), json!([[], [80], [], [100], []]));
}

fn a_dry_run_starts_from_the_real_usage_and_changes_nothing(site: Site) {
    let keys = "warn_at: [50, 100]";
    assert_eq!(admitted(&site.run(DRY_RUN, keys, 500)), 100);
    assert!(site.content().is_empty() && !site.sandbox.path("data").exists());
    assert_eq!(warnings(&site.run(ARGS, keys, 60)), [50]);
    let before = site.content();
    for (period, expected) in [("day", &[100][..]), ("day", &[100]), ("month", &[50, 100])] {
        let dry = site.run(DRY_RUN, &format!("{keys}, period: {period}"), 500);
        assert_eq!((dry.count("sent"), admitted(&dry), json!(warnings(&dry))), (500, 40, json!(expected)));
    }
    assert!(site.content() == before);
    let real = site.run(ARGS, keys, 500);
    assert_eq!((admitted(&real), json!(warnings(&real))), (40, json!([100])));
}

fn a_dry_run_works_beside_a_live_worker(site: Site) {
    let start = |args| {
        let mut worker = site.set_quota("period: week").start(args);
        worker.feed(events("a", 0..10));
        worker.wait_for_lines(10);
        worker
    };
    let (mut first, mut live) = (start(DRY_RUN), start(ARGS));
    // The live worker may hold a lease of one event.
    assert!((89..=90).contains(&admitted(&site.run(DRY_RUN, "period: week", 500))));
    if let Some(redis) = &site.redis {
        assert_eq!(redis.ask::<u64>(&format!("ZCARD {}", redis.ask::<Vec<String>>("KEYS *:workers")[0])), 1);
    }
    [&mut first, &mut live].into_iter().for_each(|worker| worker.feed(events("a", 0..500)));
    assert_eq!([first, live].map(|worker| admitted(&worker.finish().exited(0))), [100, 100]);
}

fn a_newer_extension_is_refused_by_name(site: Site) {
    site.run(ARGS, "period: month", 1);
    let name = site.content().into_keys().next_back().unwrap();
    if let Some(redis) = &site.redis {
        assert_eq!(redis.ask::<u64>(&format!("HINCRBY {name} extension 1")), 2);
    } else {
        let database = redb::Database::open(name).unwrap();
        let transaction = database.begin_write().unwrap();
        let mut meta = transaction.open_table(redb::TableDefinition::<&str, u64>::new("meta")).unwrap();
        assert_eq!(meta.insert("extension", 2).unwrap().unwrap().value(), 1);
        drop(meta);
        transaction.commit().unwrap();
    }
    let before = site.content();
    for args in [ARGS, DRY_RUN] {
        // A fleet's worker goes on alone.
        let run = site.sandbox.run(args, events("a", 0..1)).exited(if site.redis.is_some() { 0 } else { 2 });
        assert!(run.stderr.contains("newer logweir (extension 2; this one reads 1)"), "{}", run.stderr);
    }
    assert!(site.content() == before);
}

#[test]
#[ignore = "needs redis-server"]
fn a_fleet_sends_each_warning_once() {
    within_one_period(|| {
        let site = Site::in_redis();
        let sandbox =
            site.set(&format!("type: quota, period: month, warn_at: [50, 100], {}", limit("bytes", 99_999)));
        let mut workers = [(); 3].map(|()| sandbox.start(ARGS));
        for _ in 0..20 {
            workers.iter_mut().for_each(|worker| worker.feed(events("a", 0..100)));
        }
        let mut sent: Vec<_> =
            workers.into_iter().flat_map(|worker| warnings(&worker.finish().exited(0))).collect();
        sent.sort_by_key(Value::as_u64);
        assert_eq!(sent, [50, 100]);
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_warning_is_sent_in_an_outage_and_recorded_afterwards() {
    within_one_period(|| {
        let mut redis = Redis::start(&[]);
        let quota = format!("{{type: quota, warn_at: 50, {}}}", limit("events", 100));
        let sandbox = Sandbox::new();
        sandbox.write("p.yaml", format!("store: {}\nprocessors: [{quota}]", redis.url()));
        redis.kill();
        let mut worker = sandbox.start(ARGS);
        worker.feed(events("a", 0..60));
        worker.wait_for_lines(61);
        redis.restart();
        wait_for("the record", || redis.ask::<Vec<String>>("KEYS *:warnings").pop());
        assert_eq!(warnings(&worker.finish().exited(0)), [50]);
        assert_eq!(warnings(&sandbox.run(ARGS, events("a", 0..60)).exited(0)), [0; 0]);
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_dry_run_leaves_a_fleet_throttle_s_buckets_alone() {
    let site = Site::in_redis();
    let sandbox = site.set("type: throttle, scope: fleet, threshold: 1000, window: 300d");
    let run = |args, count| admitted(&sandbox.run(args, events("a", 0..count)).exited(0));
    assert_eq!([run(DRY_RUN, 5000), run(ARGS, 300)], [1000, 300]);
    let before = site.content();
    assert_eq!([run(DRY_RUN, 5000), run(DRY_RUN, 5000)], [700, 700]);
    assert!(site.content() == before);
    assert_eq!(run(ARGS, 5000), 700);
}

#[test]
fn the_reports_say_when_the_budget_runs_out_in_the_local_zone() {
    within_one_period(|| {
        let site = Site::on_disk();
        let lasting =
            "overrides: [{fields: [{name: service, value: b}], limit: {enforce: events, limit: 1000000000}}]";
        let sandbox = site.set_quota(&format!("id: q, period: month, time_zone: local, {lasting}"));
        let mut worker = sandbox.start_with(ARGS, |command| command.env("TZ", "Asia/Tokyo"));
        let (api, start) = (worker.api(), Timestamp::now());
        // A change through the API reads the settings again, the zone among them.
        api.send("PATCH", "/v1/processors/q", json!({"warn_at": 100})).ok();
        worker.feed(events("a", 0..99) + &events("b", 0..1));
        api.settled(100);
        let groups = api.get("/v1/processors/q/groups?sort=events")["groups"].take();
        let report = api.get("/v1/report")["processors"][0].take();
        assert_eq!(groups[1].get("runs_out_at"), Some(&Value::Null));

        let last_day = start.in_tz("Asia/Tokyo").unwrap().last_of_month().unwrap();
        let end = last_day.tomorrow().unwrap().start_of_day().unwrap().timestamp();
        for figures in [&groups[0], &report, &worker.finish().exited(0).report["processors"][0]] {
            assert_eq!(figures["period_ends_at"], end.to_string());
            let runs_out_at: Timestamp = figures["runs_out_at"].as_str().unwrap().parse().unwrap();
            assert!((0..300).contains(&(runs_out_at.as_second() - start.as_second())), "{figures}");
        }
    });
}

#[test]
fn simulate_follows_each_quota_s_periods_in_the_logs() {
    // An event every ten minutes, from 30 January to 2 February 2026 in UTC.
    let input: String = (0..4 * 144).map(|n| format!("{{\"ts\":{}}}\n", 1_769_731_200 + n * 600)).collect();
    for (keys, periods, peak) in [
        ("period: hour", 96, 6),
        ("period: hour, time_zone: Asia/Kolkata", 97, 6),
        ("time_zone: Asia/Tokyo", 5, 144),
        ("period: week", 2, 432),
        ("period: month, time_zone: Asia/Tokyo, warn_at: 50", 2, 288 + 54),
    ] {
        let site = Site::on_disk();
        let sandbox = site.set(&format!("type: quota, {}, {keys}", limit("events", 2)));
        let run = sandbox.run(&["simulate", "-c", "p.yaml"], &input).exited(0);
        let found = (run.count("sent"), &run.report["processors"][0]["peak_per_window"]);
        assert_eq!(found, (2 * periods, &json!(peak)), "{keys}");
    }
}

#[test]
fn check_describes_the_settings_and_refuses_bad_ones() {
    for (keys, code, words) in [
        (
            "period: month, time_zone: Europe/Paris",
            0,
            "100 events a month, from midnight Europe/Paris as the 1st",
        ),
        ("period: hour, warn_at: [100, 99.5]", 0, "at 99.5% and 100%, once an hour"),
        ("period: year", 2, "month"),
        ("time_zone: Mars/Olympus", 2, "is not a time zone"),
        ("warn_at: [0]", 2, "above 0"),
        ("warn_at: 101", 2, "0 to 100"),
    ] {
        let site = Site::on_disk();
        let output = site.set_quota(keys).command(&["check", "-c", "p.yaml"]).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && said.contains(words), "{said}");
    }
}
