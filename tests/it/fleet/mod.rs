//! Limits that real workers share through a real Redis.

mod last_share;
mod lost_state;
mod overrides;
mod quota;
mod server;
mod store;
mod throttle;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use server::{Redis, free_port};

use crate::client::Api;
use crate::harness::{Finished, Sandbox, Worker, events};

fn pipeline(store: &str, processor: &str) -> String {
    format!("store: '{store}'\napi: {{address: '127.0.0.1:0'}}\nprocessors: [{processor}]")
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
