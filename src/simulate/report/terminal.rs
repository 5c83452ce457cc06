//! Writes the report as plain text, for the terminal.

use super::axis::{Axis, TimeRange, highest};
use super::format::{count, count_with_noun, describe_loss, duration, percent, rate_flag, size};
use super::view::{PARTIAL_NOTE, ReportRow, Section, outliers_note, period};
use crate::simulate::Simulation;
use crate::simulate::stats::TimeBin;

const TOP_GROUPS: usize = 10;
const COLUMNS: usize = 60;
const LABEL_CHARS: usize = 100;
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn text(simulation: &Simulation) -> String {
    let (totals, range) = (simulation.totals, simulation.range());
    let outcomes = [(totals.dropped, "dropped"), (totals.overflowed, "overflowed")];
    let outcomes = outcomes.into_iter().filter(|(number, _)| *number > 0).map(|(number, outcome)| {
        format!(", {} {outcome} ({})", count(number), percent(number, totals.received))
    });
    let (events, bytes) = (count_with_noun(totals.received, "event"), size(simulation.received_bytes));
    let mut lines = vec![format!("{events} ({bytes}) {}", period(range))];
    if !simulation.is_suggesting() {
        lines.push(format!("{} sent{}", count(totals.sent), outcomes.collect::<String>()));
    }
    lines.extend(simulation.cost().iter().flat_map(|cost| cost.sentences(!simulation.is_suggesting())));
    lines.extend(outliers_note(range));
    for section in simulation.sections(TOP_GROUPS) {
        lines.extend([String::new(), format!("{}: {}", section.name, section.limit_text)]);
        if section.whole.events > 0 {
            lines.extend(figures(&section, range));
            lines.extend(suggestions(&section));
            lines.extend(section.comparison().map(|comparison| format!("\n  {comparison}")));
        } else if section.stats.settings.enabled {
            lines.push("  no event matched".into());
        }
        let mut advice: Vec<_> = section.unmatched_overrides().collect();
        if let Some(poor_fit) = section.poor_fit().filter(|_| section.stats.period_peaks.is_none()) {
            advice.extend([
                poor_fit,
                "Add --suggest FILE to get a pipeline file with a limit for each group.".into(),
            ]);
        }
        lines.extend(advice.first().map(|_| String::new()));
        lines.extend(advice.iter().map(|line| format!("  {line}")));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn figures(section: &Section, range: TimeRange) -> Vec<String> {
    let axis = section.axis_for_all_rows(range, COLUMNS);
    let mut lines = row(section, &section.whole, axis);
    lines[0] += &format!("; each column is {}", duration(axis.width()));
    if !section.groups.is_empty() {
        lines.extend([String::new(), format!("  {}", section.groups_heading())]);
        lines.extend(section.groups.iter().flat_map(|group| row(section, group, axis)));
        lines.extend(
            section.groups.iter().any(|group| group.has_partial_chart).then(|| format!("  {PARTIAL_NOTE}")),
        );
    }
    lines
}

fn row(section: &Section, row: &ReportRow, axis: Axis) -> Vec<String> {
    let columns = row.columns(axis);
    let highest = highest(&columns);
    let digits = count(section.whole.events).len();
    let line = |name: &str, events: u64, bytes: u64, height: fn(&TimeBin) -> u64| {
        let chart: String =
            columns.iter().map(|it| BARS[(height(it) * 8).div_ceil(highest) as usize]).collect();
        let share = if name == "in" { String::new() } else { percent(events, row.events) };
        format!("    {name:<6} {:>digits$} {:>9} {share:>6}  {chart}", count(events), size(bytes))
    };
    let mark = if row.has_partial_chart { " *" } else { "" };
    let peaks = format!("peak {}, p99 {} per {}{mark}", count(row.peak), count(row.p99), section.window);
    let counts = row.counts;
    let mut lines = vec![format!("  {}: {peaks}", row.name(LABEL_CHARS))];
    lines.push(line("in", row.events, row.bytes, TimeBin::events));
    if counts.excess > 0 {
        lines.push(line("kept", counts.admitted, counts.admitted_bytes, |column| column.kept));
        lines.push(line(section.excess_word, counts.excess, counts.excess_bytes, |column| column.lost));
    } else if !section.stats.is_suggesting() {
        lines[0] += ", all kept";
    }
    if let Some(limits) = section.describe_limits(row) {
        let line = section.limit_line(row, &columns, axis);
        let top = line.iter().flatten().fold(f64::MIN_POSITIVE, |top, &limit| top.max(limit));
        let chart: String =
            line.iter().map(|it| BARS[(it.unwrap_or(0.0) / top * 8.0).ceil() as usize]).collect();
        lines.push(format!("    {:<width$}  {chart}", "limit", width = digits + 24));
        lines.push(format!("           {limits}"));
    }
    lines
}

fn suggestions(section: &Section) -> Vec<String> {
    let suggestions = section.stats.suggestions();
    let flag = |threshold| rate_flag(threshold, section.stats.window);
    let Some(width) = suggestions.first().map(|highest| flag(highest.threshold).len()) else {
        return Vec::new();
    };
    let lines = suggestions.iter().map(|suggestion| {
        let (share, flag) = (suggestion.per_mille as f64 / 10.0, flag(suggestion.threshold));
        format!("    to keep {share:>4}%  {flag:<width$}  {}", describe_loss(suggestion.lost))
    });
    [String::new(), "  Suggested limits".into()].into_iter().chain(lines).collect()
}
