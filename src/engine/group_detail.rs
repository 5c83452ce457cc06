//! One group's figures and history, and the fullest partitions of each quota.

use std::cmp::Reverse;
use std::sync::Arc;

use super::stage::Stage;
use super::{Engine, GroupHistory, GroupReport, Now};
use crate::config::ProcessorConfig;
use crate::fixed_limits::OVERVIEW_PARTITIONS;

pub struct GroupDetail {
    pub config: Arc<ProcessorConfig>,
    pub report: GroupReport,
    pub history: GroupHistory,
}

#[derive(Debug, PartialEq)]
pub enum Unknown {
    Processor,
    Group,
}

impl Engine {
    /// `key` is `None` for the groups past `max_groups`. The group's history is recorded from now on.
    pub fn group(&mut self, processor: &str, key: Option<&[u8]>, now: Now) -> Result<GroupDetail, Unknown> {
        let stage = self.stages.iter_mut().find(|it| it.config.id == processor).ok_or(Unknown::Processor)?;
        stage.tracker.tick(now);
        let tracker = &stage.tracker;
        let is_recorded = tracker.recorder.as_ref().is_some_and(|recorder| recorder.has(key));
        let report = match (tracker.groups.find_own(key), key) {
            (Some(group), _) if key.is_some() || tracker.has_reached_max_groups => {
                stage.group_report(group, now)
            }
            (_, Some(key)) if is_recorded || tracker.excluded.events(key) > 0 => {
                stage.unjudged_group_report(key)
            }
            _ => return Err(Unknown::Group),
        };
        let history = stage.tracker.recorder.as_mut().ok_or(Unknown::Group)?.history(key);
        Ok(GroupDetail { config: stage.config.clone(), report, history })
    }

    /// One list for each processor, which is empty unless it is a quota.
    pub fn fullest_partitions(&self, now: Now) -> Vec<Vec<GroupReport>> {
        let of_quota = |stage: &Stage| stage.config.quota().map(|_| fullest_partitions(stage, now));
        self.stages.iter().map(|stage| of_quota(stage).unwrap_or_default()).collect()
    }
}

fn fullest_partitions(stage: &Stage, now: Now) -> Vec<GroupReport> {
    let Some(stats) = &stage.tracker.stats else { return Vec::new() };
    let share_used = |group| {
        let usage = stage.processor.remaining(group, stats.get(group).tier as usize, now.monotonic).1?;
        // A limit of 0 mutes a partition, which must not hide the others.
        let share = if usage.limit == 0 { 0.0 } else { usage.used as f64 / usage.limit as f64 };
        // It is never negative, so its bits sort as it does.
        Some((Reverse(share.to_bits()), group))
    };
    let mut groups: Vec<_> = stage.tracker.notable_groups().filter_map(share_used).collect();
    groups.sort_unstable();
    groups.dedup();
    groups.iter().take(OVERVIEW_PARTITIONS).map(|&(_, group)| stage.group_report(group, now)).collect()
}
