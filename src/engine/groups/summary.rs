//! Events that say which groups went over their limit, and by how much.

use std::cmp::Reverse;
use std::time::Duration;

use bytesize::ByteSize;
use hashbrown::HashMap;
use serde_json::{Value as Json, json};

use super::label::Label;
use super::summaries::{Summaries, verb};
use crate::config::ProcessorConfig;
use crate::engine::{CurrentLimit, Now};
use crate::limiter::{GroupId, GroupTable, Usage};

pub struct Summary {
    interval: u64,
    due: u64,
    excess: HashMap<GroupId, Usage>,
    /// The groups whose last excess came under an override, with its tier.
    tiers: HashMap<GroupId, u32>,
}

impl Summary {
    pub fn new(interval: Duration, now: Now) -> Self {
        let interval = u64::try_from(interval.as_nanos()).unwrap_or(u64::MAX).max(1);
        Self {
            interval,
            due: now.monotonic.saturating_add(interval),
            excess: HashMap::new(),
            tiers: HashMap::new(),
        }
    }

    /// Takes over the excess that no summary has reported, and the timer, so that frequent reloads do not put it off.
    pub fn inherit(&mut self, earlier: Self) {
        (self.excess, self.tiers) = (earlier.excess, earlier.tiers);
        self.due = self.due.min(earlier.due);
    }

    #[inline]
    pub fn count(&mut self, group: GroupId, excess: Usage) {
        *self.excess.entry(group).or_default() += excess;
    }

    #[inline]
    pub fn note_tier(&mut self, group: GroupId, tier: u32) {
        if tier > 0 || !self.tiers.is_empty() {
            self.tiers.insert(group, tier);
        }
    }

    /// Moves an evicted group's excess to the count for all other groups.
    pub fn forget(&mut self, group: GroupId) {
        if let Some(excess) = self.excess.remove(&group) {
            self.count(GroupId::CATCH_ALL, excess);
        }
    }

    pub fn next_wake(&self) -> Option<u64> {
        (!self.excess.is_empty()).then_some(self.due)
    }

    /// Whether an interval has ended since the last call.
    pub fn is_due(&mut self, now: Now) -> bool {
        let Some(late) = now.monotonic.checked_sub(self.due) else { return false };
        self.due = now.monotonic.saturating_add(self.interval - late % self.interval);
        true
    }

    /// The events for all excess since the last call, if there was any.
    pub fn take(
        &mut self,
        settings: &ProcessorConfig,
        groups: &GroupTable,
        now: Now,
        limit_of: impl Fn(GroupId, usize) -> Option<CurrentLimit>,
    ) -> Option<Summaries> {
        let tiers = std::mem::take(&mut self.tiers);
        let catch_all = self.excess.remove(&GroupId::CATCH_ALL).unwrap_or_default();
        let mut rest = catch_all;
        let mut named: Vec<_> = self.excess.drain().collect();
        let rank = |&(group, excess): &(GroupId, Usage)| (Reverse(excess.events), group);
        if named.len() > settings.summary_groups {
            named.select_nth_unstable_by_key(settings.summary_groups, rank);
            named.drain(settings.summary_groups..).for_each(|(_, excess)| rest += excess);
        }
        named.sort_unstable_by_key(rank);
        named.extend((rest.events > 0).then_some((GroupId::CATCH_ALL, rest)));

        let events = named.iter().map(|&(group, excess)| {
            // A quota has an action of its own for what is past `max_groups`, and the rest may hold both kinds.
            let action = settings.action_for(group == GroupId::CATCH_ALL && catch_all.events > 0);
            let verb = if action == settings.overflow_action || rest == catch_all {
                verb(action)
            } else {
                "counted"
            };
            let label = Label::new(settings, groups, group);
            let mut event = event(settings, verb, &label, excess, now);
            let tier = tiers.get(&group).map_or(0, |&tier| tier as usize);
            if let Some(limit) = limit_of(group, tier).filter(|_| group != GroupId::CATCH_ALL) {
                limit.add_to_summary(&mut event, settings);
            }
            (event, label)
        });
        (!named.is_empty()).then(|| Summaries::new(settings, events).of_excess(settings))
    }
}

fn event(settings: &ProcessorConfig, verb: &str, group: &Label, excess: Usage, now: Now) -> Json {
    let Usage { events, bytes } = excess;
    let (plural, size) = (if events == 1 { "" } else { "s" }, ByteSize(bytes).display().si());
    let reason = settings.kind.settings().excess_phrase();
    let from = if settings.summary_groups == 0 { String::new() } else { format!(", from {group}") };
    json!({
        "timestamp": format!("{:.3}", now.wall),
        "status": "warn",
        "message": format!("logweir {verb} {events} event{plural} ({size}) {reason} of {}{from}", settings.id),
        "logweir": {"processor": settings.id, "group": group, "excess": events, "excess_bytes": bytes},
    })
}
