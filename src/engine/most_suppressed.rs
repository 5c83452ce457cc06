//! Finds the group that has had most events kept from the sinks.

use super::stage::Stage;
use super::{Engine, Label};
use crate::config::OverflowAction;

impl Engine {
    /// That group and its excess, among the groups that are still in memory. The engine must rank groups.
    pub fn most_suppressed(&self) -> Option<(Label, u64)> {
        let suppresses = |stage: &&Stage| {
            matches!(stage.config.overflow_action, OverflowAction::Drop | OverflowAction::OverflowRouting)
        };
        let stages = self.stages.iter().filter(|stage| stage.config.has_groups()).filter(suppresses);
        let tops = stages.filter_map(|Stage { config, tracker, .. }| {
            let stats = tracker.stats.as_ref()?;
            let excess = |group| stats.get(group).excess.events;
            let group = tracker.groups.ids().max_by_key(|&group| excess(group))?;
            Some((Label::new(config, &tracker.groups, group), excess(group)))
        });
        tops.max_by_key(|(_, excess)| *excess).filter(|(_, excess)| *excess > 0)
    }
}
