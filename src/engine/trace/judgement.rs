//! Joins a processor's decision on an event with the state that it left behind.

use super::record::Judgement;
use crate::config::{ProcessorConfig, QuotaLimit};
use crate::engine::classified::{Match, Selection};
use crate::engine::stage::Stage;
use crate::engine::{Decision, Label};
use crate::limiter::{GroupId, Unit};

/// `is_latest` says that the stage has judged no event since.
pub fn judgement(
    stage: &Stage,
    selection: &Selection,
    found: &Match,
    decision: Decision,
    is_latest: bool,
) -> Judgement {
    let Decision { is_excess, is_past_max_groups, size, time, .. } = decision;
    let (key, tier, config) = (selection.key(found), found.tier as usize, &stage.config);
    let group = match is_past_max_groups {
        true => Some(GroupId::CATCH_ALL),
        false => stage.tracker.groups.find(key, found.hash),
    };
    let buckets = stage.processor.tiers().get(tier);
    let rank = selection.priorities.get(found.event as usize).map(|priority| priority.rank as usize);
    let adapted = group.filter(|_| tier == 0).and_then(|group| stage.processor.current_limit(group, tier));
    let knows_room = is_latest && !config.is_unlimited(tier) && adapted.is_none_or(|it| it.limit.is_some());
    Judgement {
        group: Label::of_key(config, Some(key)),
        is_past_max_groups,
        tier,
        preferred: config.throttle().zip(rank).and_then(|(it, rank)| it.priority.prefer.get(rank).cloned()),
        action: is_excess.then(|| config.action_for(is_past_max_groups)),
        left: group.filter(|_| knows_room).map_or_else(Vec::new, |group| left(stage, group, tier, time)),
        gave_way: is_excess && buckets.zip(group).is_some_and(|(it, group)| it.has_room(group, size, time)),
        adapted,
        quota_limit: quota_limit(config, tier),
    }
}

fn left(stage: &Stage, group: GroupId, tier: usize, time: u64) -> Vec<(Unit, u64)> {
    let (remaining, usage) = stage.processor.remaining(group, tier, time);
    if let Some(limit) = usage.and(quota_limit(&stage.config, tier)) {
        return vec![(limit.enforce, remaining)];
    }
    let Some(buckets) = stage.processor.tiers().get(tier) else { return Vec::new() };
    // `remaining` is of the first bucket only.
    let amounts =
        [remaining].into_iter().chain(buckets.levels(group, time).skip(1).map(|level| level as u64));
    buckets.allowances(group).map(|(unit, _)| unit).zip(amounts).collect()
}

fn quota_limit(config: &ProcessorConfig, tier: usize) -> Option<QuotaLimit> {
    let quota = config.quota()?;
    tier.checked_sub(1).map_or(Some(quota.limit), |place| quota.overrides.get(place)?.limit)
}
