//! The loop that all processors share: find each event's group, judge it, and act on the excess.

use super::{Context, Pause};
use crate::config::OverflowAction;
use crate::engine::classified::{Match, Selection};
use crate::engine::route::Route;
use crate::engine::{Disposition, Job, Output};
use crate::event::{AddedFields, Batch};
use crate::limiter::{GroupId, GroupSlot, GroupTable, Verdict};

/// How many matches after a paused one are scanned, to request their leases in the same round trip.
const LOOKAHEAD: usize = 4096;

/// What each group may pass. The loop is generic over it, so an event costs no dynamic call.
pub trait GroupLimit {
    /// Whether [`Verdict::Wait`] is a wait for a lease.
    const TAKES_LEASES: bool = false;
    /// Completes the warning "past max_groups, new groups…".
    const PAST_MAX_GROUPS: &str = "share one bucket";

    fn judge(&mut self, group: GroupId, found: &Match, time: u64) -> Verdict;

    /// Decides where a new group goes, and forgets the group that it replaces.
    fn make_room(&mut self, groups: &mut GroupTable, max_groups: usize, _time: u64) -> GroupSlot {
        if groups.len() < max_groups { GroupSlot::New } else { GroupSlot::CatchAll }
    }

    /// Notes that an event further on will need a lease, so that the requests go out together.
    fn anticipate(&mut self, _: GroupId, _: &Match, _now: u64) {}

    /// Queues an excess event under `overflow_action: delay`.
    fn delay(&mut self, _: GroupId, _: &Match, _: &Batch, _: Route, _now: u64) -> Disposition {
        Disposition::Pass
    }
}

pub fn apply(
    limit: &mut impl GroupLimit,
    job: &mut Job,
    selection: &Selection,
    cx: &mut Context,
) -> Option<Pause> {
    // What `--mark` drops goes on in the end, so it is in no count.
    let before =
        (cx.tracker.drop_counter.is_some() && !cx.config.marks_any()).then(|| job.dispositions.clone());
    let pause = judge_all(limit, job, selection, cx);
    // A pass of its own, so that the loop does not pay for it when it is off.
    if let Some((counter, before)) = cx.tracker.drop_counter.as_mut().zip(before) {
        let (first, end) = (job.first, pause.as_ref().map_or(job.first + before.len(), |pause| pause.event));
        let reached = selection.matches_from(first).iter().take_while(|found| (found.event as usize) < end);
        let judged = reached.filter(|found| before[found.event as usize - first] == Disposition::Pass);
        counter.observe(judged, selection, job, cx.output);
    }
    pause
}

fn judge_all<L: GroupLimit>(
    limit: &mut L,
    job: &mut Job,
    selection: &Selection,
    cx: &mut Context,
) -> Option<Pause> {
    let (matches, now) = (selection.matches_from(job.first), cx.now.monotonic);
    for (place, found) in matches.iter().enumerate() {
        let (event, key) = (found.event as usize, selection.key(found));
        let disposition = job.dispositions.get_mut(event - job.first)?;
        if *disposition != Disposition::Pass {
            continue;
        }
        let time = job.times.get(event).copied().unwrap_or(now);
        let group = find_group(limit, key, found.hash, time, cx);
        let verdict = limit.judge(group, found, time);
        match verdict {
            Verdict::Admit => {}
            Verdict::Excess => {
                *disposition = match cx.config.action_for(group == GroupId::CATCH_ALL) {
                    OverflowAction::Drop => Disposition::Dropped,
                    OverflowAction::NoAction if cx.config.marks[usize::from(group == GroupId::CATCH_ALL)] => {
                        annotate(group, found, key, &job.classified.batch, &mut job.annotations, cx);
                        Disposition::Dropped
                    }
                    OverflowAction::NoAction => Disposition::Pass,
                    OverflowAction::OverflowRouting => {
                        if cx.config.annotates_overflow {
                            annotate(group, found, key, &job.classified.batch, &mut job.annotations, cx);
                        }
                        Disposition::Overflowed
                    }
                    OverflowAction::Delay => {
                        delay(limit, group, found, &job.classified.batch, &job.added, job.route.clone(), now)
                    }
                }
            }
            Verdict::Wait => {
                if L::TAKES_LEASES {
                    look_ahead(limit, job, selection, &matches[place + 1..], cx);
                }
                return Some(Pause { event, is_for_lease: L::TAKES_LEASES });
            }
        }
        cx.tracker.count(group, found, key, time, verdict == Verdict::Excess);
    }
    None
}

#[inline(never)]
fn annotate(
    group: GroupId,
    found: &Match,
    key: &[u8],
    batch: &Batch,
    annotations: &mut AddedFields,
    cx: &Context,
) {
    let key = (group != GroupId::CATCH_ALL).then_some(key);
    let annotation = cx.tracker.annotator.as_ref().map(|it| it.annotate(cx.config, key, found, batch));
    annotations.extend(found.event as usize, annotation);
}

/// A delayed event leaves its job, so it must take along what earlier processors have added to it.
#[inline(never)]
fn delay(
    limit: &mut impl GroupLimit,
    group: GroupId,
    found: &Match,
    batch: &Batch,
    added: &AddedFields,
    route: Route,
    now: u64,
) -> Disposition {
    let fields = added.of(found.event as usize);
    if fields.is_empty() {
        return limit.delay(group, found, batch, route, now);
    }
    let mut alone = batch.subset(&[found.event]);
    alone.added.extend(0, fields.iter().cloned());
    limit.delay(group, &Match { event: 0, ..*found }, &alone, route, now)
}

fn look_ahead(
    limit: &mut impl GroupLimit,
    job: &Job,
    selection: &Selection,
    matches: &[Match],
    cx: &mut Context,
) {
    let passes =
        |found: &&Match| job.dispositions.get(found.event as usize - job.first) == Some(&Disposition::Pass);
    for found in matches.iter().take(LOOKAHEAD).filter(passes) {
        let group = find_group(limit, selection.key(found), found.hash, cx.now.monotonic, cx);
        limit.anticipate(group, found, cx.now.monotonic);
    }
}

#[inline(always)]
pub fn find_group(
    limit: &mut impl GroupLimit,
    key: &[u8],
    hash: u32,
    time: u64,
    cx: &mut Context,
) -> GroupId {
    cx.tracker.groups.find(key, hash).unwrap_or_else(|| add_group(limit, key, hash, time, cx))
}

fn add_group<L: GroupLimit>(limit: &mut L, key: &[u8], hash: u32, time: u64, cx: &mut Context) -> GroupId {
    let (id, max_groups) = (&cx.config.id, cx.config.max_groups);
    let place = limit.make_room(&mut cx.tracker.groups, max_groups, time);
    match place {
        GroupSlot::Replacing(group) => cx.tracker.forget(group),
        GroupSlot::CatchAll if !std::mem::replace(&mut cx.tracker.has_reached_max_groups, true) => {
            let (effect, advice) = (L::PAST_MAX_GROUPS, "Raise max_groups, or group by fewer values");
            let warning =
                format!("{id} has reached max_groups ({max_groups}), so new groups {effect}. {advice}");
            cx.output.push_back(Output::Warning(warning));
        }
        _ => {}
    }
    cx.tracker.groups.insert(key, hash, place)
}
