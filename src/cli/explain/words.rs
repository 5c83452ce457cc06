//! The parts of a trace in words, which the text and the JSON share.

use super::worker_groups::GroupState;
use crate::config::units::{size, span};
use crate::config::{Limit, OverflowAction, ProcessorConfig, ProcessorKind, Unit};
use crate::engine::trace::{ConditionKind, Judgement, Outcome, Step};
use crate::engine::{CurrentLimit, Disposition};
use crate::query::Query;

pub fn verdict(step: &Step) -> &'static str {
    match &step.outcome {
        Outcome::Disabled => "disabled",
        Outcome::Spared | Outcome::Missing(_) => "skipped",
        Outcome::Judged(judgement) => judgement.action.map_or("admitted", verdict_on_excess),
    }
}

pub fn verdict_on_excess(action: OverflowAction) -> &'static str {
    match action {
        OverflowAction::NoAction => "excess",
        OverflowAction::Drop => "dropped",
        OverflowAction::OverflowRouting => "overflowed",
        OverflowAction::Delay => "delayed",
    }
}

pub fn group_state(state: &GroupState) -> String {
    match state {
        GroupState::Limited { unit, remaining, excess, .. } => {
            format!("{} left; {excess} excess so far", amount(*unit, *remaining))
        }
        GroupState::OtherLimit { excess } => {
            format!(
                "room unknown, since the group's last event came under another limit; {excess} excess so far"
            )
        }
        GroupState::Unseen => "it has no record of this group".into(),
        GroupState::Unknown(reason) => format!("room unknown: {reason}"),
    }
}

pub fn outcome(disposition: Disposition) -> &'static str {
    match disposition {
        Disposition::Pass => "sent",
        Disposition::Dropped => "dropped",
        Disposition::Overflowed => "overflowed",
        Disposition::Delayed => "delayed",
    }
}

pub fn condition_key(kind: ConditionKind) -> &'static str {
    match kind {
        ConditionKind::ProcessorGroup => "processor_group",
        ConditionKind::Include => "include",
        ConditionKind::Exclude => "exclude",
    }
}

pub struct MatchedOverride {
    pub id: Option<String>,
    pub is_emergency: bool,
    pub include: Query,
}

pub fn matched_override(config: &ProcessorConfig, judgement: &Judgement) -> Option<MatchedOverride> {
    let place = judgement.tier.checked_sub(1)?;
    match &config.kind {
        ProcessorKind::Throttle(throttle) => throttle.overrides.get(place).map(|it| MatchedOverride {
            id: it.id.clone(),
            is_emergency: it.is_emergency,
            include: it.include.clone(),
        }),
        ProcessorKind::Quota(quota) => quota.overrides.get(place).map(|it| MatchedOverride {
            id: None,
            is_emergency: false,
            include: Query::fields_match(&it.fields),
        }),
        ProcessorKind::Filter(_) | ProcessorKind::Sample(_) | ProcessorKind::Dedupe(_) => None,
    }
}

/// The limit or the rule that the event came under.
pub fn limit(config: &ProcessorConfig, judgement: &Judgement) -> String {
    match &config.kind {
        _ if config.is_unlimited(judgement.tier) => "no limit".into(),
        ProcessorKind::Throttle(throttle) => {
            let own = throttle.limits().nth(judgement.tier).unwrap_or(&throttle.limit);
            let own = match judgement.adapted {
                Some(CurrentLimit { limit: None, .. }) => Some("no limit while it is learning".into()),
                Some(CurrentLimit { limit: Some(limit), unit, .. }) => {
                    Some(format!("learned limit {} {}", amount(unit, limit), per(own)))
                }
                None => rates(own).map(|rates| format!("limit {rates}")),
            };
            let total = throttle.total.as_ref().and_then(rates).map(|rates| format!("total {rates}"));
            let parts: Vec<_> = own.into_iter().chain(total).collect();
            if parts.is_empty() { "no limit".into() } else { parts.join(", ") }
        }
        ProcessorKind::Quota(quota) => match judgement.quota_limit {
            Some(limit) => format!("quota {} {}", amount(limit.enforce, limit.limit), quota.per_period()),
            None => "no limit".into(),
        },
        ProcessorKind::Filter(filter) => filter.rule(config),
        ProcessorKind::Sample(sample) => sample.rule(),
        ProcessorKind::Dedupe(dedupe) => dedupe.rule(),
    }
}

/// Why an event was excess although its group had room.
pub fn gave_way(config: &ProcessorConfig) -> String {
    let causes = config.throttle().into_iter().flat_map(|it| {
        [
            (it.total.is_some(), "the total"),
            (!it.priority.prefer.is_empty(), "`prefer`"),
            (it.priority.sample_by.is_some(), "`sample_by`"),
            (config.overflow_action == OverflowAction::Delay, "earlier delayed events"),
        ]
    });
    let causes: Vec<_> = causes.filter_map(|(is_set, cause)| is_set.then_some(cause)).collect();
    format!("its group had room, so this is because of {}", causes.join(" or "))
}

pub fn amount(unit: Unit, amount: u64) -> String {
    match unit {
        Unit::Events => format!("{amount} event{}", if amount == 1 { "" } else { "s" }),
        Unit::Bytes => size(amount.into()),
    }
}

fn rates(limit: &Limit) -> Option<String> {
    let rates = limit.allowances().map(|(unit, it)| match it.burst == it.threshold {
        true => amount(unit, it.threshold),
        false => format!("{} (burst {})", amount(unit, it.threshold), amount(unit, it.burst)),
    });
    let rates: Vec<_> = rates.collect();
    (!rates.is_empty()).then(|| format!("{} {}", rates.join(" and "), per(limit)))
}

fn per(limit: &Limit) -> String {
    match span(limit.window) {
        hour if hour == "hour" => "an hour".into(),
        word if word.starts_with(char::is_alphabetic) => format!("a {word}"),
        length => format!("in {length}"),
    }
}
