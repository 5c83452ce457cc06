//! Groups by their excluded events, and the search for groups by text.

use std::task::Poll;

use super::rig::*;
use crate::engine::{Engine, GroupList, GroupOrder, GroupSearch};
use crate::limiter::Ranking;

const EVENTS: GroupOrder = GroupOrder::Judged(Ranking::Events);

fn start(rig: &Rig, order: GroupOrder, count: usize, text: &str) -> GroupSearch {
    GroupSearch::new(rig.engine.report(rig.now).remove(0).id, order, count, text)
}

fn finish(rig: &Rig, mut search: GroupSearch) -> GroupList {
    loop {
        if let Poll::Ready(list) = search.step(&rig.engine, rig.now) {
            return list.unwrap();
        }
    }
}

pub fn search(rig: &Rig, order: GroupOrder, count: usize, text: &str) -> GroupList {
    finish(rig, start(rig, order, count, text))
}

/// Each group's label, and its judged and excluded events.
fn lines(list: GroupList) -> Vec<String> {
    let lines = list.groups.iter().map(|it| {
        format!("{} {} {}", it.label(&list.config), it.counts.admitted + it.counts.excess, it.excluded)
    });
    lines.collect()
}

fn errors(group: &str, count: usize) -> Vec<String> {
    vec![format!(r#"{{"g":"{group}","status":"error"}}"#); count]
}

#[test]
fn excluded_events_are_ranked_by_group_and_take_no_room() {
    let mut rig = Rig::new(&throttle("threshold: 2, window: 1h, max_groups: 2, exclude: 'status:error'"));
    assert_eq!(rig.feed([errors("auth", 50), errors("cart", 3), errors("db", 4)].concat()), 57);
    assert_eq!((rig.flood("cart", 5), rig.flood("web", 6)), (2, 2));
    assert_eq!((rig.engine.report(rig.now)[0].group_count, rig.warnings.len()), (2, 0));
    let list = |order, count, text| lines(search(&rig, order, count, text));
    assert_eq!(list(GroupOrder::Excluded, 9, ""), ["g=auth 0 50", "g=db 0 4", "g=cart 5 3", "g=web 6 0"]);
    assert_eq!(list(EVENTS, 3, ""), ["g=web 6 0", "g=cart 5 3", "g=auth 0 50"]);
    assert_eq!(list(EVENTS, 9, "AUT"), ["g=auth 0 50"]);

    rig.wait(HOUR);
    rig.feed(errors("db", 1));
    assert_eq!(lines(search(&rig, GroupOrder::Excluded, 1, "")), ["g=db 0 5"]);
}

#[test]
fn an_engine_that_ranks_no_groups_makes_no_keys_for_excluded_events() {
    let yaml = throttle("threshold: 2, window: 1h, exclude: 'status:error'");
    let mut rig = Rig::new(&yaml);
    rig.engine = Engine::new(&pipeline(&yaml), false, rig.now);
    assert!(rig.classify(errors("auth", 3)).selections[0].keys.is_empty());
}

#[test]
fn a_search_finds_quiet_groups_in_steps_and_ignores_case() {
    let mut rig = Rig::new(&throttle("threshold: 1, window: 1h"));
    rig.feed((0..20_000).chain(0..20_000).map(event));
    rig.feed(["Needle-1", "a needle", "a needle", "ΟΔΟΣ École", "{}"].map(event));
    rig.feed(["{}".into()]);
    assert!(start(&rig, EVENTS, 9, "needle").step(&rig.engine, rig.now).is_pending());
    let list = |count, text| lines(search(&rig, EVENTS, count, text));
    assert_eq!(list(9, "NEEDLE"), ["g=a needle 2 0", "g=Needle-1 1 0"]);
    assert_eq!(list(1, "needle"), ["g=a needle 2 0"]);
    assert_eq!(list(9, "οδος éc"), ["g=ΟΔΟΣ École 1 0"]);
    // The last group of the first step, and the first of the second.
    assert_eq!(list(9, "8191"), ["g=8191 2 0", "g=18191 2 0"]);
    assert_eq!(list(9, "8192"), ["g=8192 2 0", "g=18192 2 0"]);
    assert!(list(9, "g=").is_empty() && list(9, "missing").is_empty());
}

#[test]
fn a_search_outlasts_a_reload_that_empties_the_table() {
    let yaml = throttle("threshold: 1, window: 1h");
    let mut rig = Rig::new(&yaml);
    rig.feed((0..10_000).map(event));
    let mut search = start(&rig, EVENTS, 9, "7");
    assert!(search.step(&rig.engine, rig.now).is_pending());
    rig.reload(&yaml.replace("[g]", "[g, h]"));
    rig.feed((10..17).chain(20..24).map(event));
    assert!(finish(&rig, search).groups.is_empty());
}
