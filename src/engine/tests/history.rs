//! Groups' rates, histories and samples.

use super::rig::{HOUR, Rig, SECOND, event, throttle};
use crate::engine::{GroupDetail, Unknown};
use crate::fixed_limits::RECORDED_GROUPS;
use crate::limiter::{EventCounts, STEP_SECONDS};

const API: &str = "\napi: {token: t}";

fn rig(keys: &str) -> Rig {
    Rig::new(&(throttle(&format!("id: p, {keys}")) + API))
}

fn ask(rig: &mut Rig, name: &str) -> Result<GroupDetail, Unknown> {
    rig.engine.group("p", Some(&[&[name.len() as u8], name.as_bytes()].concat()), rig.now)
}

/// The last finished steps.
fn history<const N: usize>(rig: &mut Rig, name: &str) -> [Option<EventCounts>; N] {
    let (series, end) =
        (ask(rig, name).unwrap().history.series, rig.now.wall.as_second() as u32 / STEP_SECONDS);
    std::array::from_fn(|place| series.get(end - (N - place) as u32))
}

#[test]
fn a_rate_is_the_last_five_whole_seconds() {
    let mut rig = rig("threshold: 10, window: 1");
    let (mut random, mut seconds) = (fastrand::Rng::with_seed(1), Vec::new());
    for second in 0..300 {
        let count = if second == 0 || random.u8(..3) == 0 { random.u32(1..40) } else { 0 };
        let admitted = rig.flood("a", count as usize) as u32;
        let sum = |kind: usize| seconds.iter().rev().take(5).map(|it: &EventCounts| it[kind]).sum::<u32>();
        assert_eq!(ask(&mut rig, "a").unwrap().report.recent, [sum(0), sum(1)], "{second}");
        seconds.push([admitted, count - admitted]);
        rig.wait(SECOND);
    }
}

#[test]
fn a_flooder_s_history_is_there_before_anyone_asks_and_another_s_begins_then() {
    let mut rig = rig("threshold: 10, window: 300d");
    let crowd = |rig: &mut Rig, step: usize| {
        rig.feed((0..1000).flat_map(|group| vec![event(format!("{step}-{group}")); 11]));
        rig.wait(5 * SECOND);
    };
    rig.flood("flooder", 500);
    rig.flood("quiet", 1);
    crowd(&mut rig, 0);
    rig.wait(HOUR / 2);
    (1..4).for_each(|step| crowd(&mut rig, step));
    let flood = history::<364>(&mut rig, "flooder");
    assert_eq!((flood[0], &flood[1..]), (Some([10, 490]), &[Some([0, 0]); 363][..]));
    assert!(!ask(&mut rig, "flooder").unwrap().history.samples.unwrap().is_empty());

    assert_eq!(history(&mut rig, "quiet"), [None]);
    rig.flood("quiet", 2);
    (4..6).for_each(|step| crowd(&mut rig, step));
    assert_eq!(history(&mut rig, "quiet"), [None, Some([2, 0]), Some([0, 0])]);
    let recorded = (0..1000).filter(|group| history(&mut rig, &format!("5-{group}")) != [None]).count();
    assert!((1..=RECORDED_GROUPS).contains(&recorded), "{recorded}");
}

#[test]
fn a_partition_s_history_outlasts_its_period() {
    let quota = "id: p, type: quota, period: hour, partition_fields: [g], limit: {enforce: events, limit: 3}";
    let mut rig = Rig::new(&format!("processors: [{{{quota}}}]{API}"));
    rig.wait(HOUR - SECOND);
    rig.flood("a", 5);
    rig.wait(SECOND);
    assert_eq!(history(&mut rig, "a"), [Some([3, 2])]);
    rig.flood("a", 1);
    rig.wait(5 * SECOND);
    assert_eq!(history(&mut rig, "a"), [Some([3, 2]), Some([1, 0])]);
    assert_eq!(ask(&mut rig, "b").err(), Some(Unknown::Group));
}

#[test]
fn among_very_many_partitions_the_one_that_has_run_out_is_found() {
    let quota = "type: quota, max_groups: 20000, partition_fields: [g], limit: {enforce: events, limit: 3}";
    let mut rig = Rig::new(&format!("processors: [{{{quota}}}]{API}"));
    rig.feed((0..11_000).map(event));
    rig.flood("full", 3);
    assert_eq!(rig.engine.report(rig.now)[0].forecast.unwrap().runs_out_at, Some(rig.now.wall));
    let used = rig.engine.fullest_partitions(rig.now).remove(0).into_iter().map(|it| it.quota.unwrap().used);
    assert_eq!(used.collect::<Vec<_>>(), [3, 1, 1, 1, 1]);
}
