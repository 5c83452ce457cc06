//! What a report says of a processor's settings: overrides that did nothing, and a limit that fits badly.

use super::format::{count, printable};
use super::view::Section;

/// A group is far quieter than another if that one has this many times its events.
const FAR: u64 = 5;
/// Below this many events in a window, differences between groups are noise.
const LEAST_LOUD: u64 = 50;
const QUERY_CHARS: usize = 200;

impl Section<'_> {
    /// A sentence for each override that matched nothing.
    pub fn unmatched_overrides(&self) -> impl Iterator<Item = String> {
        self.stats.unmatched_overrides.iter().map(|each| {
            let id = each.id.as_ref().map(|id| format!("{id} ")).unwrap_or_default();
            format!(
                "The override {} matched no event.",
                printable(&format!("{id}`{}`", each.include), QUERY_CHARS)
            )
        })
    }

    /// Says so if most groups are far quieter than the one that a single limit must fit.
    pub fn poor_fit(&self) -> Option<String> {
        let (stats, throttle) = (self.stats, self.stats.settings.throttle()?);
        let has_one_limit = stats.is_suggesting() || throttle.limit.allowances().next().is_some();
        if !has_one_limit
            || throttle.adapt.is_some()
            || throttle.group_by_pattern
            || !throttle.overrides.is_empty()
        {
            return None;
        }
        let peak = |group| stats.group_totals(group).windows.peak;
        // A suggested threshold follows the highest peak. A given one is meant to cut storms.
        let demand = |group| if stats.is_suggesting() { peak(group) } else { stats.percentiles(group).p50 };
        let loudest = stats.group_ids().map(demand).max().filter(|&most| most >= LEAST_LOUD)?;
        let quiet: Vec<_> = stats.group_ids().map(peak).filter(|peak| peak * FAR <= loudest).collect();
        (quiet.len() * 2 >= stats.group_count()).then(|| {
            format!(
                "One limit fits these groups badly: {} of {} peak at {} or less per {}, and the busiest needs {}.",
                count(quiet.len() as u64),
                count(stats.group_count() as u64),
                count(quiet.iter().copied().max().unwrap_or(0)),
                self.window,
                count(loudest),
            )
        })
    }
}
