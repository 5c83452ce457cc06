//! The table in docs/fleet.md.

use fastrand::Rng;

use super::simulation::Fleet;
use crate::engine::tests::rig::MILLI;

const WORKERS: u64 = 1000;
const GROUPS: u64 = 100_000;
/// Each worker gets a batch every 100 ms. The second half of the run is measured.
const BATCHES: u64 = 1200;
const SECONDS_MEASURED: u64 = BATCHES / 10 / 2;
const PER_MINUTE: u64 = 6000;

/// Gives the group of a worker's next event.
type Traffic = fn(u64, &mut Rng) -> u64;

/// Each worker has 300 groups, and shares each with two others.
fn from_its_own_node(worker: u64, rng: &mut Rng) -> u64 {
    (worker * 100 + rng.u64(..300)) % GROUPS
}

#[test]
#[ignore = "takes minutes without --release"]
fn sizing() {
    let cases: [(&str, u64, Traffic); 4] = [
        ("3 workers for each group", 10, from_its_own_node),
        ("the same, ten times as busy", 100, from_its_own_node),
        ("the same, and half of it one flood", 100, |worker, rng| {
            if rng.bool() { GROUPS } else { from_its_own_node(worker, rng) }
        }),
        ("every group on every worker", 10, |_, rng| rng.u64(..GROUPS)),
    ];
    println!(
        "| Traffic | Events a second | Round trips a second | Keys touched a second |\n|---|---|---|---|"
    );
    for (name, batch, traffic) in cases {
        let mut fleet = Fleet::new(WORKERS as usize, &format!("threshold: {PER_MINUTE}, window: 1m"));
        let (mut rng, mut passed, mut under_the_limit) = (Rng::with_seed(crate::testing::seed()), 0, 0);
        for step in 0..BATCHES {
            if step == BATCHES / 2 {
                (fleet.store.round_trips, fleet.store.draws, passed, under_the_limit) = (0, 0, 0, 0);
            }
            for worker in 0..WORKERS {
                let groups: Vec<_> = (0..batch).map(|_| traffic(worker, &mut rng)).collect();
                under_the_limit += groups.iter().filter(|&&group| group < GROUPS).count() as u64;
                passed += fleet.feed(worker as usize, groups);
            }
            fleet.wait(100 * MILLI);
        }
        let of_the_flood = passed.checked_sub(under_the_limit).expect("a quiet group lost events");
        assert!(of_the_flood <= PER_MINUTE * SECONDS_MEASURED / 60 * 105 / 100);
        let [round_trips, keys] =
            [fleet.store.round_trips, fleet.store.draws].map(|all| all / SECONDS_MEASURED);
        println!("| {name} | {} | {round_trips} | {keys} |", WORKERS * batch * 10);
    }
}
