//! Unlimited overrides, and the counts of every override.

use super::rig::*;

const VIP: &str = "overrides: [{include: 'g:vip', unlimited: true}]";

fn matched(rig: &Rig, place: usize) -> Vec<u64> {
    rig.engine.report(rig.now)[place].overrides.iter().map(|it| it.matched).collect()
}

#[test]
fn unlimited_events_all_pass_at_once_and_take_nothing_from_others() {
    for keys in [
        "threshold: 5, window: 1h",
        "total: {threshold: 10, window: 1h}",
        "total: {threshold: 10, window: 1h}, prefer: ['g:other']",
        "threshold: 5, window: 1h, total: {threshold: 10}, sample_by: g",
        "threshold: 5, window: 1h, adapt: {max: 6}",
        "threshold: 5, window: 1h, total: {threshold: 5}, overflow_action: delay",
    ] {
        let [mut with, mut without] = [(); 2].map(|()| Rig::new(&throttle(&format!("{keys}, {VIP}"))));
        assert_eq!(with.flood("vip", 500), 500, "{keys}");
        assert_eq!(with.flood("other", 50), without.flood("other", 50), "{keys}");
        assert_eq!(with.flood("vip", 500), 500, "{keys}");
        assert_eq!(matched(&with, 0), [1000], "{keys}");
    }
}

#[test]
fn unlimited_events_pass_beyond_max_groups() {
    let mut rig = Rig::new(&throttle(&format!("threshold: 1, window: 1h, max_groups: 1, {VIP}")));
    assert_eq!([rig.flood("a", 9), rig.flood("b", 9), rig.flood("vip", 9)], [1, 1, 9]);
}

#[test]
fn held_events_leave_when_they_become_unlimited() {
    let keys = "total: {threshold: 2, window: 1h}, overflow_action: delay";
    let mut rig = Rig::new(&throttle(keys));
    assert_eq!(rig.flood("vip", 9) + rig.flood("other", 9), 2);
    rig.reload(&throttle(&format!("{keys}, {VIP}")));
    assert_eq!(rig.sent.len(), 9);
}

#[test]
fn an_unlimited_override_of_a_quota_uses_no_budget_and_needs_no_store() {
    let quota = |overrides| {
        format!(
            "processors: [{{type: quota, partition_fields: g, max_groups: 2, limit: {{enforce: events, limit: 3}},
             overrides: [{overrides}]}}]"
        )
    };
    let mut rig = Rig::new(&quota("{fields: [{name: g, value: 'vip*'}], unlimited: true}"));
    assert_eq!(rig.flood("other", 9), 3);
    rig.is_store_up = false;
    assert_eq!([rig.flood("vip", 9), rig.flood("vip past max_groups", 9)], [9, 9]);
    rig.is_store_up = true;
    rig.reload(&quota(""));
    assert_eq!(rig.flood("vip", 9), 3);
}

#[test]
fn an_event_that_waits_for_a_lease_or_was_dropped_earlier_is_not_counted_twice_or_at_all() {
    let mut rig = Rig::new(
        "processors: [{type: throttle, include: 'g:a', threshold: 700, window: 1h},
         {type: quota, partition_fields: g, limit: {enforce: events, limit: 9},
          overrides: [{fields: [{name: g, value: a}], limit: {enforce: events, limit: 500}}]}]",
    );
    assert_eq!(rig.feed((0..1000).flat_map(|_| [event("b"), event("a")])), 509);
    assert_eq!(matched(&rig, 1), [700]);
}

#[test]
fn counts_follow_their_overrides_through_reloads() {
    let yaml = |overrides| throttle(&format!("id: t, threshold: 1, window: 1h, overrides: [{overrides}]"));
    let mut rig = Rig::new(&yaml("{include: 'g:a'}, {id: x, include: 'g:b'}, {id: y, include: 'g:c'}"));
    rig.feed(["a", "b", "b", "c", "d"].map(event));
    let changed = yaml("{id: y, include: 'g:d'}, {id: x, include: 'g:b', threshold: 9}, {include: 'g:a'}");
    for yaml in [changed.clone(), changed.replace("[g]", "[h]")] {
        rig.reload(&yaml);
        assert_eq!(matched(&rig, 0), [0, 2, 1]);
    }
}
