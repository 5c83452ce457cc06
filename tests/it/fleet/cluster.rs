//! Redis Cluster: redirects, seeds, failover and slot migration.

use rustix::process::Signal;

use super::acl::{add_least_user, assert_nothing_denied, user_url};
use super::server::{Redis, free_port};
use super::{Fleet, TEN, assert_outage, assert_quota_used, daily, run_alone, sent_by_two_runs, throttle};
use crate::harness::{events, wait_for};
use crate::quota::within_one_day;

const LIMIT: u64 = 3000;

pub fn node(options: &[&str]) -> Redis {
    let bus = free_port().to_string();
    let node = Redis::start(&[&["--cluster-enabled", "yes", "--cluster-port", &bus], options].concat());
    add_least_user(&node, &["In a cluster"]);
    node
}

/// Makes a cluster in which `owner` has every slot.
pub fn join(owner: &Redis, other: &Redis) {
    owner.ask::<()>("CLUSTER ADDSLOTSRANGE 0 16383");
    let (_, bus): (String, u16) = owner.ask("CONFIG GET cluster-port");
    other.ask::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {bus}", owner.port));
    for (node, peer) in [(owner, other), (other, owner)] {
        node.wait_for_answer("CLUSTER NODES", &id(peer));
        node.wait_for_answer("CLUSTER INFO", "cluster_state:ok");
    }
}

/// The owner of every slot, and another node.
fn cluster() -> [Redis; 2] {
    let nodes = [(); 2].map(|()| node(&[]));
    join(&nodes[0], &nodes[1]);
    nodes
}

fn id(node: &Redis) -> String {
    node.ask("CLUSTER MYID")
}

#[test]
#[ignore = "needs redis-server"]
fn the_worker_follows_its_keys_to_their_node() {
    let [owner, entrance] = cluster();
    assert_eq!(sent_by_two_runs(&entrance.url()), [10, 0]);
    let run = || run_alone(&entrance.url(), &daily("events", 5), events("a", 0..9) + &events("b", 0..9));
    assert_eq!([run().count("sent"), run().count("sent")], [10, 0]);

    // The ACL that earlier releases asked for.
    [&owner, &entrance].iter().for_each(|node| node.ask::<()>("ACL SETUSER logweir -asking -cluster"));
    let fleet = Fleet::start(1, &user_url(&entrance), &throttle(TEN));
    fleet.members[0].worker.wait_for_stderr("add `+cluster|nodes`");
    assert_eq!(sent_by_two_runs(&user_url(&entrance)), [0, 0]);
}

#[test]
#[ignore = "needs redis-server"]
fn dead_and_silent_seeds_are_passed_over() {
    let ([_owner, entrance], silent) = (cluster(), Redis::start(&[]));
    silent.signal(Signal::STOP);
    let seeds = format!("['redis://127.0.0.1:{}', '{}', '{}']", free_port(), silent.url(), entrance.url());
    assert_eq!(sent_by_two_runs(&seeds), [10, 0]);
    entrance.signal(Signal::STOP);
    assert_outage(&seeds, "gave no answer in 500ms");
}

#[test]
#[ignore = "needs redis-server"]
fn a_list_of_unrelated_servers_draws_a_warning() {
    let [one, other] = [(); 2].map(|()| Redis::start(&[]));
    let finished =
        run_alone(&format!("['{}', '{}']", one.url(), other.url()), &throttle(TEN), events("a", 0..1));
    assert_eq!(finished.stderr.matches("not a cluster").count(), 1, "{}", finished.stderr);
}

#[test]
#[ignore = "needs redis-server"]
fn workers_find_the_node_that_replaces_the_url_s() {
    within_one_day(|| {
        for signal in [Signal::KILL, Signal::STOP] {
            let [owner, replica] = cluster();
            replica.ask::<()>(&format!("CLUSTER REPLICATE {}", id(&owner)));
            replica.wait_for_answer("INFO replication", "master_link_status:up");
            let mut fleet = Fleet::start(2, &user_url(&owner), &daily("events", LIMIT));
            fleet.feed(&[500, 500]);
            assert_eq!(fleet.sent(), 1000);
            owner.signal(signal);
            fleet.wait_for_metric("logweir_store_up", 0);
            replica.ask::<()>("CLUSTER FAILOVER TAKEOVER");
            fleet.wait_for_metric("logweir_store_up", 1);
            fleet.feed(&[250, 250]);
            assert_eq!(fleet.sent(), 1500);
            fleet.finish();
            assert_quota_used(&user_url(&replica), LIMIT, 1500);
            assert_nothing_denied(&replica);
        }
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_quota_holds_while_its_slot_migrates() {
    within_one_day(|| {
        let [source, target] = cluster();
        let mut fleet = Fleet::start(1, &user_url(&source), &daily("events", LIMIT));
        fleet.feed(&[1000]);
        assert_eq!(fleet.sent(), 1000);
        let keys: Vec<String> = source.ask("KEYS logweir:1:*");
        let slot: u16 = source.ask(&format!("CLUSTER KEYSLOT {}", keys[0]));
        target.ask::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id(&source)));
        source.ask::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", id(&target)));
        // The two spaces are an empty key, which KEYS requires.
        source.ask::<()>(&format!("MIGRATE 127.0.0.1 {}  0 30000 KEYS {}", target.port, keys.join(" ")));

        // The source now answers ASK, and the target has yet to load the script.
        fleet.feed(&[500]);
        assert_eq!(fleet.sent(), 1500);
        fleet.wait_for_answers();
        assert!(!target.ask::<String>("INFO errorstats").contains("MOVED"));

        // A new group's key is on neither node, so the answer is TRYAGAIN.
        let member = &mut fleet.members[0];
        member.worker.feed(events("web", 0..10));
        member.fed += 10;
        member.worker.wait_for_stderr("is moving this limit's keys");
        assert_eq!(fleet.sent(), 1510);

        [&target, &source]
            .iter()
            .for_each(|node| node.ask::<()>(&format!("CLUSTER SETSLOT {slot} NODE {}", id(&target))));
        wait_for("the new group's key", || {
            (target.ask::<u64>("DBSIZE") == keys.len() as u64 + 1).then_some(())
        });
        fleet.finish();
        assert_quota_used(&user_url(&source), LIMIT, 1500);
        [&source, &target].into_iter().for_each(assert_nothing_denied);
    });
}
