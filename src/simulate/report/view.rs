//! The content that the text and HTML reports share.

use super::axis::{Axis, TimeRange, format_time};
use super::format::{self, count_with_noun, printable};
use crate::config::OverflowAction;
use crate::engine::{Counts, Label};
use crate::simulate::Simulation;
use crate::simulate::stats::{GroupTotals, LimitRange, Percentiles, ProcessorStats, TimeBin, TimeSeries};

const LIMIT_CHARS: usize = 300;
pub const PARTIAL_NOTE: &str = "* The chart begins when the group became one of the busiest.";

/// One processor's part of the report.
pub struct Section<'a> {
    pub stats: &'a ProcessorStats,
    pub name: String,
    pub limit_text: String,
    /// What the report calls events over the limit: "lost" or "excess".
    pub excess_word: &'static str,
    pub window: String,
    pub whole: ReportRow<'a>,
    /// Empty if the processor has no groups, unless it adapts.
    pub groups: Vec<ReportRow<'a>>,
}

/// The figures of one group, or of a whole processor.
pub struct ReportRow<'a> {
    /// The group's values, not yet escaped for display. `None` for the whole processor.
    pub label: Option<Label>,
    pub counts: Counts,
    pub events: u64,
    pub bytes: u64,
    pub peak: u64,
    pub p99: u64,
    /// Its chart lacks more than 1% of its events.
    pub has_partial_chart: bool,
    /// What its threshold was, if it adapted.
    pub limits: Option<LimitRange>,
    chart: Option<&'a TimeSeries>,
}

impl Simulation {
    /// Whether no processor had a limit, so that the run only suggests thresholds.
    pub(super) fn is_suggesting(&self) -> bool {
        self.processors.iter().all(ProcessorStats::is_suggesting)
    }

    /// `None` where a quota drops only some of its excess, since those bytes are not counted separately.
    pub(super) fn dropped_bytes(&self) -> Option<u64> {
        let dropping =
            self.processors.iter().filter(|it| it.settings.overflow_action == OverflowAction::Drop);
        let counts = dropping.map(|stats| stats.whole.counts);
        let (events, bytes) = counts.fold((0, 0), |sum, it| (sum.0 + it.excess, sum.1 + it.excess_bytes));
        (events == self.totals.dropped).then_some(bytes)
    }

    pub(in crate::simulate) fn range(&self) -> TimeRange {
        TimeRange::of(&self.received, self.extremes)
    }

    pub(super) fn sections(&self, top: usize) -> impl Iterator<Item = Section<'_>> {
        self.processors.iter().map(move |stats| {
            let settings = &stats.settings;
            let row = |group| ReportRow {
                limits: stats.limits_of(group),
                ..ReportRow::new(
                    Some(stats.label(group)),
                    stats.group_totals(group),
                    stats.percentiles(group),
                    stats.chart_of(group),
                )
            };
            // Without grouping, the one group is shown only for the limit that it has learned.
            let shown = if settings.has_groups() || stats.adapt.is_some() { top } else { 0 };
            Section {
                stats,
                name: printable(settings.display_name.as_ref().unwrap_or(&settings.id), LIMIT_CHARS),
                limit_text: printable(&format::limit(settings), LIMIT_CHARS),
                excess_word: format::excess(settings),
                window: (stats.settings.quota()).map_or_else(
                    || format::duration_in_words(stats.window),
                    |quota| quota.period.name().into(),
                ),
                whole: ReportRow::new(None, stats.whole, stats.whole_percentiles(), Some(&stats.chart)),
                groups: stats.top(shown).into_iter().map(row).collect(),
            }
        })
    }
}

impl Section<'_> {
    /// An axis that suits the processor's chart and those of all its groups.
    pub fn axis_for_all_rows(&self, range: TimeRange, max_columns: usize) -> Axis {
        let widths = self.groups.iter().map(ReportRow::bin_width);
        Axis::new(range, widths.fold(self.whole.bin_width(), i64::max), max_columns)
    }

    pub fn groups_heading(&self) -> String {
        let order = if self.whole.counts.excess > 0 { self.excess_word } else { "events" };
        match self.stats.group_count() as u64 {
            all if all <= self.groups.len() as u64 => {
                format!("{}, most {order} first", count_with_noun(all, "group"))
            }
            all => {
                format!("Top {} of {}, most {order} first", self.groups.len(), count_with_noun(all, "group"))
            }
        }
    }
}

impl<'a> ReportRow<'a> {
    fn new(
        label: Option<Label>,
        totals: GroupTotals,
        percentiles: Percentiles,
        chart: Option<&'a TimeSeries>,
    ) -> Self {
        let (counts, events) = (totals.counts, totals.events());
        Self {
            label,
            counts,
            events,
            bytes: counts.admitted_bytes + counts.excess_bytes,
            peak: totals.windows.peak,
            p99: percentiles.p99,
            has_partial_chart: chart.map_or(0, TimeSeries::events) < events - events / 100,
            limits: None,
            chart,
        }
    }

    pub fn name(&self, max_chars: usize) -> String {
        self.label
            .as_ref()
            .map_or("all matching events".into(), |label| printable(&label.to_string(), max_chars))
    }

    pub fn bin_width(&self) -> i64 {
        self.chart.map_or(1, TimeSeries::width)
    }

    pub fn columns(&self, axis: Axis) -> Vec<TimeBin> {
        self.chart.map_or_else(Vec::new, |chart| axis.resample(chart))
    }
}

pub fn period(TimeRange { first, last, .. }: TimeRange) -> String {
    let [from, to] = [first, last].map(|time| format_time(time, "%Y-%m-%d %H:%M:%S"));
    match to.split_once(' ') {
        _ if from == to => format!("at {from} UTC"),
        Some((day, time)) if from.starts_with(day) => format!("from {from} to {time} UTC"),
        _ => format!("from {from} to {to} UTC"),
    }
}

pub fn outliers_note(range: TimeRange) -> Option<String> {
    let outliers = count_with_noun(range.outliers, "event");
    (range.outliers > 0)
        .then(|| format!("Counted, but too far from the rest in time to be charted: {outliers}."))
}
