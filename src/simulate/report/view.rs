//! What the terminal and the page both show.

use super::axis::{Axis, Column, Span, clock};
use super::words::{self, counted, printable};
use crate::config::OverflowAction;
use crate::engine::{Counts, Label};
use crate::simulate::Simulation;
use crate::simulate::study::{Profile, Record, Study};

const LIMIT_CHARS: usize = 300;
pub const PARTIAL_NOTE: &str = "* The chart and p99 begin when the group became one of the busiest.";

pub struct Section<'a> {
    pub study: &'a Study,
    pub name: String,
    pub limit: String,
    /// "lost" or "excess".
    pub excess: &'static str,
    pub window: String,
    pub whole: Row<'a>,
    /// Empty if the processor has no groups.
    pub groups: Vec<Row<'a>>,
}

pub struct Row<'a> {
    /// Log text, which has yet to be made printable. `None` for the whole processor.
    pub label: Option<Label>,
    pub counts: Counts,
    pub events: u64,
    pub bytes: u64,
    pub peak: u64,
    pub p99: u64,
    /// Its chart lacks more than 1% of its events.
    pub is_partial: bool,
    profile: Option<&'a Profile>,
}

impl Simulation {
    /// Whether it was run to find a limit, and had none.
    pub(super) fn is_suggesting(&self) -> bool {
        self.studies.iter().all(Study::is_suggesting)
    }

    /// Unknown where a quota drops one kind of excess and not the other.
    pub(super) fn dropped_bytes(&self) -> Option<u64> {
        let dropping = self.studies.iter().filter(|it| it.settings.overflow_action == OverflowAction::Drop);
        let counts = dropping.map(|study| study.whole.counts);
        let (events, bytes) = counts.fold((0, 0), |sum, it| (sum.0 + it.excess, sum.1 + it.excess_bytes));
        (events == self.totals.dropped).then_some(bytes)
    }

    pub(super) fn span(&self) -> Span {
        Span::of(&self.received, self.extremes)
    }

    pub(super) fn sections(&self, top: usize) -> impl Iterator<Item = Section<'_>> {
        self.studies.iter().map(move |study| {
            let settings = &study.settings;
            let row =
                |group| Row::new(Some(study.label(group)), study.record(group), study.profile_of(group));
            Section {
                study,
                name: printable(settings.display_name.as_ref().unwrap_or(&settings.id), LIMIT_CHARS),
                limit: printable(&words::limit(settings), LIMIT_CHARS),
                excess: words::excess(settings),
                window: words::length(study.window),
                whole: Row::new(None, study.whole, Some(&study.profile)),
                groups: study.top(if settings.has_groups() { top } else { 0 }).into_iter().map(row).collect(),
            }
        })
    }
}

impl Section<'_> {
    /// One that the processor's chart and all its groups' charts fit.
    pub fn shared_axis(&self, span: Span, max_columns: usize) -> Axis {
        let widths = self.groups.iter().map(Row::bin_width);
        Axis::new(span, widths.fold(self.whole.bin_width(), i64::max), max_columns)
    }

    pub fn groups_heading(&self) -> String {
        let order = if self.whole.counts.excess > 0 { self.excess } else { "events" };
        match self.study.group_count() as u64 {
            all if all <= self.groups.len() as u64 => {
                format!("{}, most {order} first", counted(all, "group"))
            }
            all => format!("Top {} of {}, most {order} first", self.groups.len(), counted(all, "group")),
        }
    }
}

impl<'a> Row<'a> {
    fn new(label: Option<Label>, record: Record, profile: Option<&'a Profile>) -> Self {
        let (counts, events) = (record.counts, record.events());
        Self {
            label,
            counts,
            events,
            bytes: counts.admitted_bytes + counts.excess_bytes,
            peak: record.windows.peak,
            p99: profile.map_or(record.windows.peak, |profile| profile.p99(record.windows)),
            is_partial: profile.map_or(0, |profile| profile.series.events()) < events - events / 100,
            profile,
        }
    }

    pub fn name(&self, max_chars: usize) -> String {
        self.label
            .as_ref()
            .map_or("all matching events".into(), |label| printable(&label.to_string(), max_chars))
    }

    pub fn bin_width(&self) -> i64 {
        self.profile.map_or(1, |profile| profile.series.width())
    }

    pub fn columns(&self, axis: Axis) -> Vec<Column> {
        self.profile.map_or_else(Vec::new, |profile| axis.spread(&profile.series))
    }
}

pub fn period(Span { first, last, .. }: Span) -> String {
    let [from, to] = [first, last].map(|time| clock(time, "%Y-%m-%d %H:%M:%S"));
    match to.split_once(' ') {
        _ if from == to => format!("at {from} UTC"),
        Some((day, time)) if from.starts_with(day) => format!("from {from} to {time} UTC"),
        _ => format!("from {from} to {to} UTC"),
    }
}

pub fn strays_note(span: Span) -> Option<String> {
    let strays = counted(span.strays, "event");
    (span.strays > 0).then(|| format!("Counted, but too far from the rest in time to be charted: {strays}."))
}
