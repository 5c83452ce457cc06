//! Finding the master through Sentinel.

use rustix::process::Signal;

use super::acl::{add_least_user, assert_nothing_denied, rules};
use super::server::{Redis, free_port};
use super::{Fleet, assert_outage, assert_quota_used, daily, sent_by_two_runs};
use crate::harness::wait_for;
use crate::quota::within_one_day;

const LIMIT: u64 = 3000;

/// It fails over only when told to, so that a slow machine does not make it.
fn sentinel(master: &Redis, more: &[&str]) -> Redis {
    let mut lines = vec![
        format!("sentinel monitor main 127.0.0.1 {} 9", master.port),
        format!("user logweir on >s3cret {}", rules("On the sentinels")),
    ];
    lines.extend(more.iter().map(ToString::to_string));
    Redis::sentinel(&lines)
}

fn master_and_replica() -> [Redis; 2] {
    let master = Redis::start(&[]);
    let replica = Redis::start(&["--replicaof", "127.0.0.1", &master.port.to_string()]);
    replica.wait_for_answer("INFO replication", "master_link_status:up");
    [master, replica].map(|server| {
        add_least_user(&server, &["For a database"]);
        server
    })
}

fn url(sentinels: &[String]) -> String {
    format!("redis+sentinel://logweir:s3cret@{}/main/3", sentinels.join(","))
}

fn fail_over(sentinel: &Redis) {
    wait_for("a failover", || sentinel.try_ask::<()>("SENTINEL FAILOVER main").ok());
}

#[test]
#[ignore = "needs redis-server"]
fn sentinels_that_are_dead_silent_or_wrong_are_passed_over() {
    let [master, replica] = master_and_replica();
    let [silent, outdated, right] = [&master, &replica, &master].map(|server| sentinel(server, &[]));
    let unrelated = Redis::sentinel(&[format!("sentinel monitor other 127.0.0.1 {} 9", master.port)]);
    silent.signal(Signal::STOP);
    let dead = format!("127.0.0.1:{}", free_port());
    let all = [dead, silent.address(), unrelated.address(), outdated.address(), right.address()];
    assert_eq!(sent_by_two_runs(&url(&all)), [10, 0]);
    assert!(master.ask::<String>("INFO keyspace").contains("db3:"));
    assert_outage(&url(&all[..1]), "is unreachable");
    assert_outage(&url(&all[..2]), "gave no answer in 500ms");
    assert_outage(&url(&all[..3]), "no sentinel that knows this master");
    assert_outage(&right.url(), "is a sentinel; write its URL as redis+sentinel://");
}

#[test]
#[ignore = "needs redis-server"]
fn sentinels_may_have_the_master_s_password_another_or_none() {
    let master = Redis::start(&["--requirepass", "s3cret"]);
    let url =
        |sentinel: &Redis, query| format!("redis+sentinel://:s3cret@{}/main{query}", sentinel.address());
    let [none, same, another] =
        ["", "requirepass s3cret", "requirepass s3cret&2"].map(|line| sentinel(&master, &[line]));
    assert_eq!(sent_by_two_runs(&url(&none, "")), [10, 0]);
    for url in [
        url(&same, ""),
        url(&another, "?sentinel_password=s3cret%262"),
        url(&another, "?sentinel_password=s3cret&sentinel_user=logweir"),
    ] {
        assert_eq!(sent_by_two_runs(&url), [0, 0], "{url}");
    }
    assert_outage(&url(&another, ""), "?sentinel_password=");
    let wrong = url(&none, "").replace("s3cret", "s3cret3");
    assert_outage(&wrong, &format!("at {} refused the password", master.address()));
}

#[test]
#[ignore = "needs redis-server"]
fn workers_follow_a_failover_through_a_sentinel_that_they_learned_of() {
    within_one_day(|| {
        let [mut master, replica] = master_and_replica();
        let [mut named, other] = [(); 2].map(|()| sentinel(&master, &[]));
        for (sentinel, event) in [(&named, "+sentinel "), (&other, "+slave ")] {
            wait_for(event, || sentinel.home.read("log").contains(event).then_some(()));
        }
        let mut fleet = Fleet::start(2, &url(&[named.address()]), &daily("events", LIMIT));
        fleet.feed(&[500, 500]);
        assert_eq!(fleet.sent(), 1000);
        named.kill();
        master.kill();
        fleet.wait_for_metric("logweir_store_up", 0);
        fail_over(&other);
        fleet.wait_for_metric("logweir_store_up", 1);
        fleet.feed(&[250, 250]);
        assert_eq!(fleet.sent(), 1500);
        fleet.finish();
        assert_quota_used(&url(&[other.address()]), LIMIT, 1500);
        [&replica, &other].into_iter().for_each(assert_nothing_denied);
    });
}

#[test]
#[ignore = "needs redis-server"]
fn workers_leave_a_replaced_master_before_it_is_demoted() {
    within_one_day(|| {
        let [master, replica] = master_and_replica();
        let sentinel = sentinel(&master, &[]);
        let store = url(&[sentinel.address()]);
        let mut fleet = Fleet::start(2, &store, &daily("events", LIMIT));
        fleet.feed(&[500, 500]);
        assert_eq!(fleet.sent(), 1000);
        // For now, the sentinel cannot demote it.
        master.ask::<()>("ACL SETUSER default -slaveof -replicaof");
        fail_over(&sentinel);
        let workers_at = |server: &Redis| {
            server.try_ask::<String>("CLIENT LIST").ok().map(|all| all.matches("user=logweir").count())
        };
        wait_for("the workers to move", || {
            (workers_at(&master) == Some(0) && workers_at(&replica) > Some(0)).then_some(())
        });
        master.ask::<()>("ACL SETUSER default +@all");
        master.wait_for_answer("INFO replication", "role:slave");
        fleet.feed(&[250, 250]);
        assert_eq!(fleet.sent(), 1500);

        // The master is enough from here on.
        sentinel.signal(Signal::STOP);
        fleet.wait_for_answers();
        fleet.finish();
        sentinel.signal(Signal::CONT);
        assert_quota_used(&store, LIMIT, 1500);
    });
}
