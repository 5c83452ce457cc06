//! The commands of docs/incident.md, against three workers and a real Redis.

use std::io::Write;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::Duration;

use regex::Regex;

use crate::fleet::Redis;
use crate::harness::{DEADLINE, Sandbox, Worker, binary, wait_for};
use crate::operations::blocks;

const PAGE: &str = "docs/incident.md";
const TOKEN: &str = "sesame";

struct Member {
    worker: Worker,
    home: Sandbox,
}

impl Member {
    fn start(redis: &Redis) -> Self {
        let pipeline = (blocks(PAGE, "yaml")[0].replace("redis://redis:6379", &redis.url()))
            .replace("0.0.0.0:9686", "127.0.0.1:0")
            .replace("0.0.0.0:9000", "127.0.0.1:0")
            .replace("/var/lib/logweir", "data");
        let home = Sandbox::new();
        home.write("p.yaml", pipeline);
        Self { worker: home.start_with(&["-c", "p.yaml"], |it| it.env("LOGWEIR_API_TOKEN", TOKEN)), home }
    }

    fn send(&self, lines: &str) {
        self.worker.connect("tcp").write_all(lines.as_bytes()).unwrap();
    }

    fn overrides(&self) -> Vec<String> {
        let api = self.worker.api().with("authorization", &format!("Bearer {TOKEN}"));
        let throttle = api.get("/v1/processors/per-service");
        throttle["emergency_overrides"].as_array().unwrap().iter().map(|it| it["id"].to_string()).collect()
    }
}

fn line(service: &str, status: &str, rest: &str) -> String {
    format!("{{\"service\":\"{service}\",\"status\":\"{status}\",{rest}}}\n")
}

fn order(number: u32) -> String {
    line("cart", "info", &format!("\"message\":\"order placed\",\"order\":{number}"))
}

fn traffic(retries: usize) -> String {
    line("cart", "debug", "\"message\":\"retrying\"").repeat(retries)
        + &line("cart", "error", "\"message\":\"gave up\"")
        + &line("web", "info", "\"message\":\"served\"")
}

/// Runs the commands of a `console` block on the second worker's machine. Numbers are not compared.
fn follow(block: &str, fleet: &[Member]) {
    let varying = Regex::new(r"\s*\d[\d,]*\s*|\s+").unwrap();
    for example in format!("\n{block}").split("\n$ ").skip(1) {
        let (typed, expected) = example.split_once('\n').unwrap_or((example, ""));
        let mut command = typed.replace("/var/lib/logweir", "data");
        for (number, member) in (1..).zip(fleet) {
            command = command.replace(&format!("worker-{number}"), &member.worker.address("api").to_string());
        }
        let script = format!("exec 2>&1; logweir() {{ \"$BINARY\" \"$@\"; }}; {command}");
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", &script]).current_dir(fleet[1].home.path(""));
        let output = bash.env("BINARY", binary()).env("LOGWEIR_API_TOKEN", TOKEN).output().unwrap();
        let mut shown = String::from_utf8(output.stdout).unwrap();
        for (number, member) in (1..).zip(fleet) {
            let address = format!("--api {}", member.worker.address("api"));
            shown = shown.replace(&address, &format!("--api worker-{number}:9686"));
        }
        assert!(output.status.success(), "{typed}\n{shown}");
        let [found, expected] = [&shown, expected].map(|text| varying.replace_all(text.trim_end(), " "));
        assert_eq!(found, expected, "{typed}\n{shown}");
        // The next command may go to another worker.
        wait_for("the fleet to agree", || {
            fleet.iter().all(|member| member.overrides() == fleet[0].overrides()).then_some(())
        });
    }
}

/// Stops the flood even if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn the_incident_goes_as_its_page_says() {
    let redis = Redis::start(&[]);
    let fleet = [(); 3].map(|()| Member::start(&redis));
    let steps = blocks(PAGE, "console");
    let [find, typo, clamp, list, explain, replay, spare, undo] = &steps[..] else { panic!("{steps:?}") };
    fleet.iter().for_each(|member| member.worker.api().wait_for_metric("logweir_store_workers", 3));
    let (is_over, pause) = (AtomicBool::new(false), Duration::from_millis(50));

    scope(|scope| {
        let _stop = Stop(&is_over);
        fleet.iter().for_each(|member| member.send(&traffic(5000)));
        scope.spawn(|| {
            let mut senders = fleet.each_ref().map(|member| member.worker.connect("tcp"));
            for _ in (0..2 * DEADLINE.as_millis() / pause.as_millis()).take_while(|_| !is_over.load(Relaxed))
            {
                senders.iter_mut().for_each(|sender| sender.write_all(traffic(50).as_bytes()).unwrap());
                sleep(pause);
            }
        });
        let alerted = r#"logweir_group_excess_events_total{processor="per-service",group="service=cart"}"#;
        wait_for("the flood to show", || fleet[0].worker.api().metric(alerted).filter(|&excess| excess > 0));
        [find, typo, clamp].into_iter().for_each(|step| follow(step, &fleet));

        let matched = |member: &Member| {
            let api = member.worker.api().with("authorization", &format!("Bearer {TOKEN}"));
            api.get("/v1/processors/per-service")["emergency_overrides"][0]["matched"].as_u64()
        };
        wait_for("the clamp to match", || {
            fleet.iter().all(|member| matched(member) > Some(100)).then_some(())
        });
        // The retries before the order take whatever room the clamp has.
        fleet[1].send(&(traffic(500) + &order(8841)));
        let count = ["replay", "data/excess", "--include", "order:8841", "--count"];
        wait_for("the archive", || {
            (fleet[1].home.command(&count).output().ok()?.stdout == b"1\n").then_some(())
        });
        [list, explain, replay].into_iter().for_each(|step| follow(step, &fleet));

        let orders = scope.spawn(|| {
            wait_for("the new override", || (fleet[1].overrides().len() == 2).then_some(()));
            fleet[1].send(&order(8842));
        });
        follow(spare, &fleet);
        orders.join().unwrap();
        fleet[2].send(&(traffic(500) + &(9000..9200).map(order).collect::<String>()));
        wait_for("the orders", || fleet[2].home.read("kept.log").contains("\"order\":9199").then_some(()));
        follow(undo, &fleet);
    });

    let kept: String =
        fleet.map(|Member { worker, home }| (worker.terminate().exited(0), home.read("kept.log")).1).concat();
    assert_eq!(kept.matches("order placed").count(), 201);
    assert_eq!(kept.matches("gave up").count(), kept.matches("served").count());
}
