//! Lists a processor's top groups. A search by text goes through the table in steps, so that batches can be
//! processed in between.

use std::task::Poll;

use hashbrown::HashSet;

use super::stage::Stage;
use super::{Engine, GroupList, Now};
use crate::limiter::{GroupId, KeyFilter, KeyHasher, Ranking};

/// Less than a millisecond's work.
const GROUPS_PER_STEP: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub enum GroupOrder {
    Judged(Ranking),
    Excluded,
}

pub struct GroupSearch {
    processor: String,
    order: GroupOrder,
    count: usize,
    filter: Option<KeyFilter>,
    /// How many groups have been tested, and the best of those that matched.
    scanned: usize,
    found: Vec<GroupId>,
}

impl GroupSearch {
    /// Only groups with a value that contains `text` are listed, unless that is empty.
    pub fn new(processor: String, order: GroupOrder, count: usize, text: &str) -> Self {
        let filter = (!text.is_empty()).then(|| KeyFilter::new(text));
        Self { processor, order, count, filter, scanned: 0, found: Vec::new() }
    }

    /// Does a bounded part of the work. It ends with `None` if there is no such processor.
    pub fn step(&mut self, engine: &Engine, now: Now) -> Poll<Option<GroupList>> {
        let Some(stage) = engine.stages.iter().find(|stage| stage.config.id == self.processor) else {
            return Poll::Ready(None);
        };
        self.find_judged(stage).map(|()| Some(self.list(stage, now)))
    }

    fn find_judged(&mut self, stage: &Stage) -> Poll<()> {
        let (table, Some(stats)) = (&stage.tracker.groups, &stage.tracker.stats) else {
            return Poll::Ready(());
        };
        let ranking = if let GroupOrder::Judged(ranking) = self.order { ranking } else { Ranking::Events };
        let Some(filter) = &mut self.filter else {
            self.found = stats.top(ranking, self.count);
            return Poll::Ready(());
        };
        // Earlier finds are tested again, since a group may have been replaced since the last step.
        let earlier = self.found.iter().copied().filter(|group| group.index() <= table.len());
        let next = table.ids_from(self.scanned).take(GROUPS_PER_STEP);
        let values = stage.config.grouping().len();
        let found = earlier.chain(next).filter(|&group| filter.matches(table.key(group), values));
        self.found = stats.best(found, ranking, self.count);
        self.scanned += GROUPS_PER_STEP;
        if self.scanned < table.len() { Poll::Pending } else { Poll::Ready(()) }
    }

    /// Joins the groups that were judged and those that were excluded. The kind that is sorted by comes first.
    fn list(&mut self, stage: &Stage, now: Now) -> GroupList {
        let (table, values) = (&stage.tracker.groups, stage.config.grouping().len());
        let judged: Vec<_> = self.found.iter().map(|&group| table.own_key(group)).collect();
        let mut excluded = Vec::new();
        if self.order == GroupOrder::Excluded || judged.len() < self.count {
            let is_wanted = |key: &[u8]| self.filter.as_mut().is_none_or(|it| it.matches(key, values));
            excluded.extend(stage.tracker.excluded.top(self.count, is_wanted).into_iter().map(Some));
        }
        let keys = if self.order == GroupOrder::Excluded { [excluded, judged] } else { [judged, excluded] };
        let mut listed = HashSet::new();
        let keys = keys.into_iter().flatten().filter(|&key| listed.insert(key)).take(self.count);
        let report = |key: Option<&[u8]>| match key {
            None => stage.group_report(GroupId::CATCH_ALL, now),
            Some(key) => (table.find(key, KeyHasher::shared().hash(key)))
                .map_or_else(|| stage.unjudged_group_report(key), |group| stage.group_report(group, now)),
        };
        GroupList { config: stage.config.clone(), groups: keys.map(report).collect() }
    }
}
