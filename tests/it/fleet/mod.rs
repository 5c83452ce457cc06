//! Limits that real workers share through a real Redis.

mod acl;
mod cluster;
mod last_share;
mod lost_state;
mod overrides;
mod quota;
mod sentinel;
mod server;
mod store;
mod throttle;
mod tls;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use acl::add_least_user;
pub use server::{Redis, free_port};

use crate::client::Api;
use crate::harness::{Finished, Sandbox, Worker, events, wait_for};

const TEN: &str = "threshold: 10, window: 300d";

/// `store` is a URL, or a list or mapping in YAML.
fn pipeline(store: &str, processor: &str) -> String {
    let store = if store.starts_with(['[', '{']) { store.to_owned() } else { format!("'{store}'") };
    format!("store: {store}\napi: {{address: '127.0.0.1:0'}}\nprocessors: [{processor}]")
}

fn throttle(keys: &str) -> String {
    format!("{{id: noisy, type: throttle, scope: fleet, group_by: [service], {keys}}}")
}

fn daily(unit: &str, limit: u64) -> String {
    format!(
        "{{id: daily, type: quota, partition_fields: [service], limit: {{enforce: {unit}, limit: {limit}}}}}"
    )
}

/// One worker, from its start to the end of its input.
fn run_alone(store: &str, processor: &str, input: String) -> Finished {
    Sandbox::new().write("p.yaml", pipeline(store, processor)).run(&["-c", "p.yaml"], input).exited(0)
}

/// With a working store, the second run finds the bucket empty.
fn sent_by_two_runs(store: &str) -> [u64; 2] {
    [(); 2].map(|()| run_alone(store, &throttle(TEN), events("api", 0..50)).count("sent"))
}

/// The worker goes on alone, says why in these words, and shows no password.
#[track_caller]
fn assert_outage(store: &str, words: &str) {
    let sandbox = Sandbox::new();
    let mut worker = sandbox.write("p.yaml", pipeline(store, &throttle(TEN))).start(&["-c", "p.yaml"]);
    // On a slow machine, the first attempts may time out instead.
    worker.wait_for_stderr(words);
    worker.feed(events("api", 0..50));
    let finished = worker.finish().exited(0);
    assert!(!finished.stderr.contains("s3cret"), "{}", finished.stderr);
    assert_eq!(finished.count("sent"), 10);
}

/// A new worker finds that `used` of the daily `limit` are gone.
#[track_caller]
fn assert_quota_used(store: &str, limit: u64, used: u64) {
    let rest = run_alone(store, &daily("events", limit), events("api", 0..limit as usize)).count("sent");
    assert!((limit - used - limit / 100..=limit - used).contains(&rest), "{rest} were sent");
}

struct Fleet {
    members: Vec<Member>,
    _sandbox: Sandbox,
}

struct Member {
    worker: Worker,
    api: Api,
    fed: u64,
}

impl Fleet {
    /// Waits until the workers have seen each other.
    fn start(count: u64, store: &str, processor: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("p.yaml", pipeline(store, processor));
        let workers: Vec<_> = (0..count).map(|_| sandbox.start(&["-c", "p.yaml"])).collect();
        let members =
            workers.into_iter().map(|worker| Member { api: worker.api(), worker, fed: 0 }).collect();
        let fleet = Self { members, _sandbox: sandbox };
        fleet.wait_for_metric("logweir_store_workers", count);
        fleet
    }

    fn wait_for_metric(&self, series: &str, value: u64) {
        self.members.iter().for_each(|member| member.api.wait_for_metric(series, value));
    }

    /// Waits until the store has answered each worker three more times.
    fn wait_for_answers(&self) {
        for Member { api, .. } in &self.members {
            let round_trips = || api.metric("logweir_store_round_trips_total").unwrap();
            let before = round_trips();
            wait_for("the store to answer", || (round_trips() >= before + 3).then_some(()));
        }
    }

    /// Gives each worker its number of events.
    fn feed(&mut self, counts: &[usize]) {
        for (member, &count) in self.members.iter_mut().zip(counts) {
            member.worker.feed(events("api", 1000..1000 + count));
            member.fed += count as u64;
        }
    }

    /// Feeds the workers every 10 ms. Returns what they have sent since they started.
    fn flood(&mut self, counts: &[usize], seconds: f64) -> u64 {
        let start = Instant::now();
        while start.elapsed().as_secs_f64() < seconds {
            self.feed(counts);
            sleep(Duration::from_millis(10));
        }
        self.sent()
    }

    /// Waits until every event is settled.
    fn sent(&self) -> u64 {
        self.members.iter().map(|member| member.api.settled(member.fed)["sent"].as_u64().unwrap()).sum()
    }

    fn finish(self) -> Vec<Finished> {
        self.members.into_iter().map(|member| member.worker.finish().exited(0)).collect()
    }
}
