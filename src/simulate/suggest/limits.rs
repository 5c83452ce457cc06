//! Chooses a throttle's default limit, and the groups that need an override.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::group_query::{self, Unnameable};
use crate::config::Unit;
use crate::limiter::GroupId;
use crate::query::Syntax;
use crate::simulate::report::format::{amount, count_with_noun, printable};
use crate::simulate::stats::{ProcessorStats, Traffic};

/// No stretch as long as a window holds more than twice the busiest aligned one, so with this headroom a bucket
/// loses none of the traffic that it was sized on.
pub const HEADROOM: u64 = 2;
/// The default covers the groups that need up to this many times what the median group does.
const DEFAULT_SPREAD: u64 = 3;
/// The most that are added to one throttle, since each costs a query for every event.
const OVERRIDES: usize = 100;
const LABEL_CHARS: usize = 100;

/// What a group needs, in one unit.
#[derive(Clone, Copy)]
pub struct Need {
    pub traffic: Traffic,
    pub threshold: u64,
}

/// One for each unit.
type Needs = SmallVec<[Need; 1]>;

pub struct GroupLimits {
    /// Those that the throttle was limited in, or else events.
    pub units: Vec<Unit>,
    /// The highest needs among the groups that the default fits.
    pub default: Needs,
    pub fitting: usize,
    /// How many of those had a storm.
    pub storms: usize,
    /// Each with its query, the busiest first.
    pub overrides: Vec<(String, Needs)>,
    pub warnings: Vec<String>,
}

impl GroupLimits {
    /// `None` if the processor gets no suggestion, or no event came under its own limit.
    pub fn of(stats: &ProcessorStats, syntax: Syntax) -> Option<Self> {
        let (peaks, throttle) = (stats.period_peaks.as_ref()?, stats.settings.throttle()?);
        let mut units: Vec<_> = throttle.limit.allowances().map(|(unit, _)| unit).collect();
        if units.is_empty() {
            units.push(Unit::Events);
        }
        let needs_of = |group| {
            let needs = units.iter().map(|&unit| Some(Need::new(peaks.traffic(group, unit)?, unit)));
            Some((group, needs.collect::<Option<Needs>>()?))
        };
        let mut groups: Vec<_> = stats.group_ids().filter_map(needs_of).collect();
        if groups.is_empty() {
            return None;
        }
        let mut warnings = Vec::new();
        let mut loud = sort_loudest_first(&mut groups);
        if loud > 0 && stats.settings.groups_by_pattern() {
            loud = 0;
            warnings.push("no query can name a pattern, so its one limit fits the busiest group".into());
        } else if loud > OVERRIDES {
            warnings.push(format!(
                "{} need more than most, but it gets only {OVERRIDES} overrides, so the default is raised to fit \
                 the rest; `adapt` suits so many groups better",
                count_with_noun(loud as u64, "group")
            ));
            loud = OVERRIDES;
        }
        let (loud, fitting) = groups.split_at(loud);
        let highest = |unit: usize| fitting.iter().map(|it| it.1[unit]).max_by_key(|it| it.traffic.ordinary);
        let default: Needs = (0..units.len()).map(highest).collect::<Option<_>>()?;
        let exceeds =
            |needs: &Needs| needs.iter().zip(&default).any(|(own, all)| own.threshold > all.threshold);
        let loud: Vec<_> = loud.iter().filter(|(_, needs)| exceeds(needs)).collect();

        let ids: Vec<_> = loud.iter().map(|it| it.0).collect();
        let mut overrides = Vec::new();
        for ((group, needs), query) in loud.iter().zip(group_query::for_each(stats, &ids, syntax)) {
            // An override in two units may be needed for only one of them.
            let at_least_default =
                |(own, all): (&Need, &Need)| Need { threshold: own.threshold.max(all.threshold), ..*own };
            match query {
                Ok(query) => {
                    overrides.push((query, needs.iter().zip(&default).map(at_least_default).collect()))
                }
                Err(reason) => {
                    warnings.push(left_out(stats, *group, amount(units[0], needs[0].threshold), reason))
                }
            }
        }
        let is_brief = |needs: &Needs| needs[0].traffic.is_brief;
        if groups.iter().all(|it| is_brief(&it.1)) || overrides.iter().any(|it| is_brief(&it.1)) {
            warnings.push(
                "some limits are for groups that were seen too briefly to rule out a storm; see the file's \
                 comments, or give more logs"
                    .into(),
            );
        }
        let has_storm = |needs: &Needs| needs.iter().any(|it| it.traffic.peak > it.traffic.ordinary);
        let storms = groups.iter().filter(|it| !exceeds(&it.1) && has_storm(&it.1)).count();
        Some(Self { fitting: groups.len() - loud.len(), storms, units, default, overrides, warnings })
    }
}

impl Need {
    fn new(traffic: Traffic, unit: Unit) -> Self {
        // Any group may say a few things at once.
        let least = if unit == Unit::Events { 10 } else { 1000 };
        let wanted = traffic.ordinary.saturating_mul(HEADROOM).max(least);
        Self { traffic, threshold: wanted.next_multiple_of(10u64.pow(wanted.ilog10() - 1)) }
    }
}

/// Returns how many groups need more than a default should give. That is never all of them.
fn sort_loudest_first(groups: &mut [(GroupId, Needs)]) -> usize {
    let median = |unit: usize| {
        let mut thresholds: Vec<_> = groups.iter().map(|it| it.1[unit].threshold).collect();
        *thresholds.select_nth_unstable((groups.len() - 1) / 2).1
    };
    let medians: Vec<_> = (0..groups[0].1.len()).map(median).collect();
    let percent_of_median = |needs: &Needs| {
        needs.iter().zip(&medians).map(|(need, median)| need.threshold.saturating_mul(100) / median).max()
    };
    groups.sort_by_key(|(group, needs)| (Reverse(percent_of_median(needs)), *group));
    let loud = groups.partition_point(|(_, needs)| percent_of_median(needs) > Some(DEFAULT_SPREAD * 100));
    loud.min(groups.len() - 1)
}

fn left_out(stats: &ProcessorStats, group: GroupId, need: String, reason: Unnameable) -> String {
    let name = printable(&stats.label(group).to_string(), LABEL_CHARS);
    format!("{name} needs a limit of {need} but gets the default, since {reason}; write its override by hand")
}
