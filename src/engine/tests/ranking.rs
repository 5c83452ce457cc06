//! The top groups.

use super::rig::*;
use crate::engine::GroupOrder;
use crate::limiter::Ranking;

fn top(rig: &Rig, ranking: Ranking, count: usize) -> Vec<String> {
    let list = super::group_search::search(rig, GroupOrder::Judged(ranking), count, "");
    let lines = list.groups.iter().map(|group| {
        format!("{} {} {}", group.label(&list.config), group.counts.excess, group.remaining.unwrap())
    });
    lines.collect()
}

#[test]
fn tonights_flood_comes_before_yesterdays() {
    let mut rig = Rig::new(&throttle("threshold: 10, window: 1h"));
    rig.flood("yesterday", 5000);
    rig.wait(24 * HOUR);
    rig.flood("tonight", 30);
    rig.flood(&"long".repeat(40), 9);
    assert_eq!(top(&rig, Ranking::Excess, 1), ["g=tonight 20 0"]);
    assert!(top(&rig, Ranking::Bytes, 1)[0].ends_with("long 0 1"));
    assert_eq!(top(&rig, Ranking::Events, 9).len(), 3);
}

#[test]
fn the_top_groups_are_found_among_many() {
    let mut rig = Rig::new(&throttle("threshold: 1, window: 1h"));
    for round in 0..4 {
        rig.feed((0..5000).flat_map(|n| [event(round * 5000 + n), event(round * 5000 + n)]));
        rig.feed(["steady", "steady", "slow"].map(event));
    }
    assert_eq!(top(&rig, Ranking::Excess, 2), ["g=steady 7 0", "g=slow 3 0"]);
}
