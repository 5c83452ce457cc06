//! How many events each override has matched, and why an emergency override has missed others.

use serde::Serialize;

use super::Disposition;
use super::classified::{MissReason, Selection};
use crate::config::ProcessorConfig;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct OverrideReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Its query, or a quota override's fields written as one.
    pub include: String,
    #[serde(rename = "emergency")]
    pub is_emergency: bool,
    /// The events that came under it, whether admitted or excess.
    pub matched: u64,
    /// `Some` for an emergency override.
    #[serde(flatten)]
    pub coverage: Option<Coverage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub missed: Missed,
    /// All events that have reached the processor since the override was set.
    pub seen: u64,
}

/// The events that an override's query matches, but that did not come under it, by [`MissReason`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Missed {
    pub excluded: u64,
    pub not_included: u64,
    pub shadowed: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub missing_field: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// One for each override of a throttle or quota, in the order in force.
#[derive(Default)]
pub struct OverrideCounts(pub Vec<OverrideReport>);

impl OverrideCounts {
    pub fn new(config: &ProcessorConfig) -> Self {
        if !config.takes("overrides") {
            return Self::default();
        }
        let queries = config.kind.settings().overrides(config).into_iter().enumerate();
        let reports = queries.map(|(index, (query, _))| {
            let settings = config.throttle().map(|throttle| &throttle.overrides[index]);
            let is_emergency = settings.is_some_and(|it| it.is_emergency);
            OverrideReport {
                id: settings.and_then(|it| it.id.clone()),
                include: query.source().into(),
                is_emergency,
                matched: 0,
                coverage: is_emergency.then(Coverage::default),
            }
        });
        Self(reports.collect())
    }

    /// Takes over the counts of each override that has kept its name and its query.
    pub fn inherit(&mut self, earlier: Self) {
        let identity = |it: &OverrideReport| (it.id.clone(), it.include.clone(), it.is_emergency);
        // Of two that are the same, only the first has matched anything.
        let mut earlier: hashbrown::HashMap<_, _> =
            earlier.0.into_iter().rev().map(|it| (identity(&it), it)).collect();
        for report in &mut self.0 {
            if let Some(earlier) = earlier.remove(&identity(report)) {
                *report = earlier;
            }
        }
    }

    pub fn count(&mut self, selection: &Selection, reached: Reached) {
        if self.0.is_empty() {
            return;
        }
        let matches = selection.matches_from(reached.first).iter();
        for found in matches.take_while(|found| (found.event as usize) < reached.end()) {
            if found.tier > 0 && reached.contains(found.event) {
                self.0[found.tier as usize - 1].matched += 1;
            }
        }
        for miss in selection.misses.iter().filter(|miss| reached.contains(miss.event)) {
            let Some(Coverage { missed, .. }) = &mut self.0[miss.override_index as usize].coverage else {
                continue;
            };
            *match miss.reason {
                MissReason::Excluded => &mut missed.excluded,
                MissReason::NotIncluded => &mut missed.not_included,
                MissReason::Shadowed => &mut missed.shadowed,
                MissReason::MissingField => &mut missed.missing_field,
            } += 1;
        }
        let mut seen = None;
        for coverage in self.0.iter_mut().map_while(|report| report.coverage.as_mut()) {
            coverage.seen += *seen.get_or_insert_with(|| reached.count());
        }
    }
}

/// The events of a batch that a processor has just been given, less those that an earlier one took out.
#[derive(Clone, Copy)]
pub struct Reached<'a> {
    pub first: usize,
    /// From `first` on, as they were before the processor ran.
    pub dispositions: &'a [Disposition],
}

impl Reached<'_> {
    #[inline]
    pub fn contains(self, event: u32) -> bool {
        self.dispositions.get((event as usize).wrapping_sub(self.first)) == Some(&Disposition::Pass)
    }

    fn end(self) -> usize {
        self.first + self.dispositions.len()
    }

    fn count(self) -> u64 {
        self.dispositions.iter().filter(|&&it| it == Disposition::Pass).count() as u64
    }
}
