//! The least ACL, as docs/fleet.md gives it. The tests of clusters, Sentinel and quota periods use it too.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::server::Redis;
use super::{Fleet, TEN, assert_outage, daily, pipeline, sent_by_two_runs, throttle};
use crate::harness::{Sandbox, events, project_path};

fn line_of_page(start: &str) -> String {
    let page = fs::read_to_string(project_path("docs/fleet.md")).unwrap();
    page.lines().find(|line| line.starts_with(start)).unwrap().to_owned()
}

/// The rules in the page's list item that starts with these words.
pub fn rules(item: &str) -> String {
    line_of_page(&format!("- {item}")).split('`').nth(1).unwrap().to_owned()
}

/// Adds `logweir`, with the password `s3cret` and the rules of these list items too.
pub fn add_least_user(redis: &Redis, items: &[&str]) {
    redis.ask::<()>(&line_of_page("ACL SETUSER").replace("PASSWORD", "s3cret"));
    items.iter().for_each(|item| redis.ask(&format!("ACL SETUSER logweir {}", rules(item))));
}

pub fn user_url(redis: &Redis) -> String {
    format!("redis://logweir:s3cret@{}", redis.address())
}

#[track_caller]
pub fn assert_nothing_denied(redis: &Redis) {
    assert_eq!(redis.ask::<Vec<redis::Value>>("ACL LOG"), []);
}

#[test]
fn the_page_grants_what_the_scripts_call_and_no_more() {
    let mut called: BTreeSet<_> = ["evalsha", "script|load"].map(String::from).into();
    let files = fs::read_dir(project_path("src/store/redis")).unwrap().map(|file| file.unwrap().path());
    for script in files.filter(|path| path.extension().is_some_and(|kind| kind == "lua")) {
        let text = fs::read_to_string(script).unwrap();
        called
            .extend(text.split("call('").skip(1).map(|call| call.split('\'').next().unwrap().to_lowercase()));
    }
    assert_eq!(called, line_of_page("ACL SETUSER").split(" +").skip(1).map(String::from).collect());
}

#[test]
#[ignore = "needs redis-server"]
fn the_least_acl_suffices_for_limits_overrides_and_dry_runs() {
    let redis = Redis::start(&[]);
    add_least_user(&redis, &["For a database"]);
    let url = user_url(&redis) + "/2";
    let processors =
        format!("{}, {}", throttle(TEN), daily("events", 5).replace("type:", "warn_at: [50], type:"));
    let mut fleet = Fleet::start(2, &url, &processors);
    fleet.feed(&[50, 0]);
    assert_eq!(fleet.sent(), 5);
    let body = json!({"include": "service:web", "threshold": 1, "reason": "a flood"});
    let answer = fleet.members[0].api.send("PUT", "/v1/processors/noisy/overrides/web", body).ok();
    assert!(answer.to_string().contains(r#""stored":"fleet""#), "{answer}");
    fleet.finish();
    let sandbox = Sandbox::new();
    sandbox.write("p.yaml", pipeline(&url, &processors));
    sandbox.run(&["-c", "p.yaml", "--dry-run"], events("api", 0..5)).exited(0);
    assert_nothing_denied(&redis);
}

#[test]
#[ignore = "needs redis-server"]
fn what_an_acl_lacks_is_named_with_the_cure() {
    let redis = Redis::start(&[]);
    let url = user_url(&redis);
    redis.ask::<()>("ACL SETUSER logweir on >s3cret +@read +@write +@connection");
    assert_outage(&url, "add `+evalsha`");
    redis.ask::<()>("ACL SETUSER logweir +@scripting");
    assert_outage(&url, "add `~logweir:*`");
    redis.ask::<()>("ACL SETUSER logweir ~logweir:*");
    assert_outage(&url, "run TIME; add `+time`");
    redis.ask::<()>("ACL SETUSER logweir +time -zadd");
    assert_outage(&url, "to its ACL");
    redis.ask::<()>("ACL SETUSER logweir +zadd");
    assert_eq!(sent_by_two_runs(&url), [10, 0]);
}
