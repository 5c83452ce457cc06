//! The URL, the connection and the keys.

use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use super::server::{Redis, free_port};
use super::{Fleet, TEN, daily, pipeline, run_alone, sent_by_two_runs, throttle};
use crate::harness::{Sandbox, Worker, events};

#[track_caller]
fn assert_refused(yaml: String, words: &str) {
    let finished = Sandbox::new().write("p.yaml", yaml).run(&["-c", "p.yaml"], "line\n").exited(2);
    assert!(finished.stderr.contains(words) && !finished.stderr.contains("s3cret"), "{}", finished.stderr);
}

#[test]
fn a_malformed_url_is_refused_and_not_shown() {
    for url in [
        "localhost:6379",
        "http://:s3cret@localhost",
        "redis://",
        "redis://:s3cret@localhost:port",
        "redis://:s3cret@localhost/first",
        "redis://s3cret:1#2@localhost",
        "unix:///s3cret",
        "redis+sentinel://:s3cret@localhost",
        "redis+sentinel://:s3cret@localhost/",
        "redis+sentinel://:s3cret@localhost,/main",
        "redis+sentinel://:s3cret@localhost/main/first",
        "redis+sentinel://kim:1/s3cret@localhost",
        "redis+sentinel://localhost/main?password=s3cret",
        "redis+sentinel://localhost/main?sentinel_user=s3cret",
        "redis+sentinel://localhost/main&sentinel_password=s3cret",
        "redis+sentinel://localhost/sentinel_password=s3cret",
        "redis-sentinel://:s3cret@localhost/main",
    ] {
        assert_refused(pipeline(url, &throttle(TEN)), "p.yaml:1:");
    }
}

#[test]
fn a_list_or_mapping_that_cannot_work_is_refused() {
    for (store, words) in [
        ("[]", "empty"),
        ("{tls: {}}", "`urls` is missing"),
        ("{url: 'redis://:s3cret@a'}", "did you mean `urls`"),
        ("{urls: redis://a, redis://:s3cret@b}", "in quotes"),
        ("{urls: redis+sentinel://a/main?sentinel_password=a,s3cret}", "in quotes"),
        ("{redis://:s3cret@a, redis://:s3cret@a}", "is given twice"),
        ("[redis+sentinel://:s3cret@a:1,b:2/main]", "in quotes"),
        ("{urls: 'rediss://a', tls: }", "is empty"),
        ("{urls: 'rediss://a', tls: {crt_file: a.crt}}", "`key_file` is missing"),
        ("{urls: 'rediss://:s3cret@127.0.0.1:1', tls: {ca_file: none.crt}}", "tls.ca_file none.crt"),
        ("['redis://:s3cret@a', 'redis://:s3cret2@b']", "store[1]: differs"),
        ("['redis://a', 'rediss://b']", "store[1]: differs"),
        ("['redis+sentinel://a/main', 'redis+sentinel://b/main']", "all sentinels in one URL"),
    ] {
        assert_refused(pipeline(store, &throttle(TEN)), words);
    }
}

#[test]
fn what_a_fleet_cannot_do_is_refused() {
    let url = "redis://:s3cret@127.0.0.1:1";
    assert_refused(format!("processors: [{}]", throttle(TEN)), "needs a store");
    assert_refused(pipeline(url, &throttle(&format!("{TEN}, overflow_action: delay"))), "delay");
    assert_refused(pipeline(url, &throttle(&format!("{TEN}, total: {{threshold: 50}}"))), "total");
    assert_refused(pipeline(url, &throttle(TEN)) + "\nclock: event", "event time");
}

#[test]
fn check_names_the_store_without_its_password() {
    for (store, shown) in [
        ("rediss://kim:s3cret@127.0.0.1:1/2", "rediss://127.0.0.1:1;"),
        ("['redis://:s3cret@a', 'redis://[::1]:2']", "redis://a:6379,[::1]:2;"),
        (
            "{urls: ['redis://:s3cret@a'], tls: {crt_file: a.crt, key_file: a.key}}",
            "rediss://a:6379 with a client certificate;",
        ),
        (
            "redis+sentinel://kim:s3cret,@a,[::1],b:2/main/3?sentinel_password=s3cret",
            "redis+sentinel://a:26379,[::1]:26379,b:2/main;",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("p.yaml", pipeline(store, &daily("events", 5)));
        let text =
            String::from_utf8(sandbox.command(&["check", "-c", "p.yaml"]).output().unwrap().stdout).unwrap();
        assert!(
            text.contains("across the fleet") && text.contains(shown) && !text.contains("s3cret"),
            "{text}"
        );
    }
}

#[test]
fn with_an_unreachable_store_the_worker_runs_on_its_own_share() {
    let address = format!("127.0.0.1:{}", free_port());
    for processor in [throttle(TEN), daily("events", 10)] {
        let finished = run_alone(&format!("redis://:s3cret@{address}"), &processor, events("api", 0..50));
        assert_eq!(finished.count("sent"), 10);
        let stderr = finished.stderr;
        assert!(
            stderr.contains(&format!("redis://{address} is unreachable")) && !stderr.contains("s3cret"),
            "{stderr}"
        );
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_password_is_used_and_a_wrong_or_missing_one_is_named() {
    let redis = Redis::start(&["--requirepass", "s3cret/#"]);
    let url = |credentials| format!("redis://{credentials}127.0.0.1:{}/3", redis.port);
    assert_eq!(sent_by_two_runs(&url(":s3cret%2F%23@")), [10, 0]);
    for credentials in [":s3cret@", "nobody:s3cret@", ""] {
        let finished = run_alone(&url(credentials), &throttle(TEN), events("api", 0..50));
        assert_eq!(finished.count("sent"), 10);
        assert!(
            finished.stderr.contains("password") && !finished.stderr.contains("s3cret"),
            "{}",
            finished.stderr
        );
    }
}

/// A change that fails this test needs a new format version.
#[test]
#[ignore = "needs redis-server"]
fn keys_are_those_of_format_1_and_expire_and_hold_no_log_text() {
    let redis = Redis::start(&[]);
    let processors = format!("{}, {}", throttle(TEN), daily("events", 5));
    let mut fleet = Fleet::start(1, &redis.url(), &processors);
    fleet.members[0].worker.feed(events("{a} \\r\\nFLUSHALL", 0..50));
    fleet.members[0].api.settled(50);

    let mut keys: Vec<String> = redis.ask("KEYS *");
    keys.sort();
    let day = jiff::Timestamp::now().as_second() / 86_400;
    let (quota, throttle) =
        ("logweir:1:{quota:daily-0d60bb3266deb7fd}", "logweir:1:{throttle:noisy-669dd3d766391852}");
    let expected = [
        format!("{quota}:{day}:524b68b840efe15321b67acba91d2f95"),
        format!("{quota}:workers"),
        format!("{throttle}:events:44bb454f2ec9cc2d6617ed4266b0c377"),
        format!("{throttle}:workers"),
    ];
    assert_eq!(keys, expected);
    assert!(keys.iter().all(|key| redis.ask::<i64>(&format!("PTTL {key}")) > 0));
    assert_eq!(redis.ask::<String>(&format!("HGET {} total", keys[0])), "5 180");
    let bucket: String = redis.ask(&format!("GET {}", keys[2]));
    let [level, micros]: [f64; 2] =
        bucket.split(' ').take(2).map(|word| word.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap();
    assert!(level < 1.0 && (micros / 86_400e6) as i64 == day, "{bucket}");
}

#[test]
#[ignore = "needs redis-server"]
fn a_slow_store_does_not_hold_up_the_exit_past_the_timeout() {
    let (redis, sandbox) = (Redis::start(&[]), Sandbox::new());
    let file = pipeline(&redis.url(), &daily("events", 1_000_000)) + "\nshutdown_timeout: 100ms";
    let mut worker = sandbox.write("p.yaml", file).start(&["-c", "p.yaml"]);
    // Giving back this many leases takes twenty calls.
    worker.feed((0..20_000).map(|n| events(&n.to_string(), 0..1)).collect::<String>());
    worker.api().settled(20_000);
    worker.signal(Signal::TERM);
    // Each is answered just in time not to count as an outage.
    let is_running = |worker: &mut Worker| worker.child.try_wait().unwrap().is_none();
    for _ in (0..100).take_while(|_| is_running(&mut worker)) {
        redis.signal(Signal::STOP);
        sleep(Duration::from_millis(300));
        redis.signal(Signal::CONT);
        sleep(Duration::from_millis(20));
    }
    let stderr = worker.wait().exited(0).stderr;
    assert!(
        stderr.contains("gave up waiting for the store") || stderr.contains("gave no answer"),
        "{stderr}"
    );
}
