//! The report as plain text.

use super::axis::{Axis, Column, Span};
use super::view::{PARTIAL_NOTE, Row, Section, period, strays_note};
use super::words::{count, counted, duration, percent, rate_flag, size};
use crate::simulate::Simulation;

const TOP_GROUPS: usize = 10;
const COLUMNS: usize = 60;
const LABEL_CHARS: usize = 100;
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn text(simulation: &Simulation) -> String {
    let (totals, span) = (simulation.totals, simulation.span());
    let outcomes = [(totals.dropped, "dropped"), (totals.overflowed, "overflowed")];
    let outcomes = outcomes.into_iter().filter(|(number, _)| *number > 0).map(|(number, outcome)| {
        format!(", {} {outcome} ({})", count(number), percent(number, totals.received))
    });
    let mut lines = vec![format!(
        "{} ({}) {}",
        counted(totals.received, "event"),
        size(simulation.received_bytes),
        period(span)
    )];
    if !simulation.is_suggesting() {
        lines.push(format!("{} sent{}", count(totals.sent), outcomes.collect::<String>()));
    }
    lines.extend(strays_note(span));
    for section in simulation.sections(TOP_GROUPS) {
        lines.extend([String::new(), format!("{}: {}", section.name, section.limit)]);
        if section.whole.events > 0 {
            lines.extend(figures(&section, span));
            lines.extend(suggestions(&section));
        } else if section.study.settings.enabled {
            lines.push("  no event matched".into());
        }
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn figures(section: &Section, span: Span) -> Vec<String> {
    let axis = section.shared_axis(span, COLUMNS);
    let mut lines = row(section, &section.whole, axis);
    lines[0] += &format!("; each column is {}", duration(axis.width()));
    if !section.groups.is_empty() {
        lines.extend([String::new(), format!("  {}", section.groups_heading())]);
        lines.extend(section.groups.iter().flat_map(|group| row(section, group, axis)));
        lines
            .extend(section.groups.iter().any(|group| group.is_partial).then(|| format!("  {PARTIAL_NOTE}")));
    }
    lines
}

fn row(section: &Section, row: &Row, axis: Axis) -> Vec<String> {
    let columns = row.columns(axis);
    let highest = columns.iter().map(|column| column.kept + column.lost).max().unwrap_or(0).max(1);
    let digits = count(section.whole.events).len();
    let line = |name: &str, events: u64, bytes: u64, height: fn(&Column) -> u64| {
        let chart: String =
            columns.iter().map(|it| BARS[(height(it) * 8).div_ceil(highest) as usize]).collect();
        let share = if name == "in" { String::new() } else { percent(events, row.events) };
        format!("    {name:<6} {:>digits$} {:>9} {share:>6}  {chart}", count(events), size(bytes))
    };
    let mark = if row.is_partial { "*" } else { "" };
    let peaks = format!("peak {}, p99 {}{mark} per {}", count(row.peak), count(row.p99), section.window);
    let counts = row.counts;
    let mut lines = vec![format!("  {}: {peaks}", row.name(LABEL_CHARS))];
    lines.push(line("in", row.events, row.bytes, |column| column.kept + column.lost));
    if counts.excess > 0 {
        lines.push(line("kept", counts.admitted, counts.admitted_bytes, |column| column.kept));
        lines.push(line(section.excess, counts.excess, counts.excess_bytes, |column| column.lost));
    } else if !section.study.is_suggesting() {
        lines[0] += ", all kept";
    }
    lines
}

fn suggestions(section: &Section) -> Vec<String> {
    let suggestions = section.study.suggestions();
    let flag = |threshold| rate_flag(threshold, section.study.window);
    let Some(width) = suggestions.first().map(|highest| flag(highest.threshold).len()) else {
        return Vec::new();
    };
    let lines = suggestions.iter().map(|suggestion| {
        let (share, flag) = (suggestion.per_mille as f64 / 10.0, flag(suggestion.threshold));
        let loss = match suggestion.lost {
            0 => "loses nothing".into(),
            lost => format!("loses at most {}", counted(lost, "event")),
        };
        format!("    to keep {share:>4}%  {flag:<width$}  {loss}")
    });
    [String::new(), "  Suggested limits".into()].into_iter().chain(lines).collect()
}
