//! Writes the report as one HTML page that needs no other file and runs no script.
//!
//! Charts split the events that a processor matched into kept and excess. Dropped excess is called lost.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::axis::{Axis, TimeRange, format_time, highest};
use super::format::{
    count, count_with_noun, describe_loss, duration_in_words, percent, printable, rate_flag, size,
};
use super::limits;
use super::view::{PARTIAL_NOTE, ReportRow, Section, outliers_note, period};
use crate::config::ProcessorKind;
use crate::engine::Label;
use crate::simulate::Simulation;
use crate::simulate::stats::TimeBin;

const TOP_GROUPS: usize = 20;
const CHART_BARS: usize = 180;
const SPARKLINE_BARS: usize = 60;
/// A short range is padded to this many bars, so that one bar does not fill the chart.
const MIN_BARS: usize = 12;
const LABEL_CHARS: usize = 400;

pub fn page(simulation: &Simulation) -> String {
    let (totals, range) = (simulation.totals, simulation.range());
    let share = |number| percent(number, totals.received);
    let sections: Vec<_> = simulation.sections(TOP_GROUPS).collect();
    let has_limit = !simulation.is_suggesting();
    let cost = simulation.cost();
    let has_excess = sections.iter().any(|section| section.whole.counts.excess > 0);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "logweir simulation " (period(range)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    p.brand { "logweir simulation" }
                    h1 {
                        @match (totals.dropped, totals.overflowed) {
                            _ if !has_limit => "Limits that fit these logs",
                            (0, 0) if has_excess => "Events over the limit would still have been sent",
                            (0, 0) => "Every event would have been sent",
                            (0, overflowed) => { (share(overflowed)) " of events would have overflowed" }
                            (dropped, _) => { (share(dropped)) " of events would have been dropped" }
                        }
                    }
                    p.quiet { "Logs " (period(range)) ". " @if let Some(note) = outliers_note(range) { (note) } }
                }
                .tiles {
                    (tile("", "Events in", count(totals.received), size(simulation.received_bytes)))
                    @if has_limit {
                        (tile("kept", "Sent", count(totals.sent), share(totals.sent)))
                        (tile("lost", "Dropped", count(totals.dropped), share(totals.dropped)))
                    }
                    @if let Some(bytes @ 1..) = simulation.dropped_bytes() {
                        @let share = percent(bytes, simulation.received_bytes);
                        (tile("lost", "Volume saved", size(bytes), share + " of bytes"))
                    }
                    @if let Some(cost) = cost.as_ref().filter(|_| has_limit) {
                        (tile("kept", "Money saved", cost.money(cost.measured.saved), format!("in {}", cost.span())))
                    }
                    @if totals.overflowed > 0 {
                        (tile("lost", "Overflowed", count(totals.overflowed), share(totals.overflowed)))
                    }
                    @if let [section] = &sections[..] {
                        @let title = format!("Peak per {}", section.window);
                        (tile("", &title, count(section.whole.peak), format!("p99 {}", count(section.whole.p99))))
                    }
                }
                @if let Some(cost) = &cost { p.finding { (cost.sentences(has_limit).join(" ")) } }
                @for each in &sections { (section(each, range)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn tile(class: &str, title: &str, figure: String, detail: String) -> Markup {
    html! { .tile { span.quiet { (title) } b class=(class) { (figure) } span.quiet { (detail) } } }
}

fn section(section: &Section, range: TimeRange) -> Markup {
    html! {
        section {
            h2 { (section.name) }
            p.quiet {
                @for (index, part) in section.limit_text.split('`').enumerate() {
                    @if index % 2 == 0 { (part) } @else { code { (part) } }
                }
            }
            @for sentence in section.unmatched_overrides() { p.finding { (sentence) } }
            @if section.whole.events > 0 {
                (summary_sentence(section))
                (suggestions(section))
                (events_chart(section, range))
                (limits::charts(section, range))
                (table(section, range))
            } @else if section.stats.settings.enabled {
                p { "No event matched." }
            }
        }
    }
}

/// A one-sentence summary of which groups hit the limit.
fn summary_sentence(section: &Section) -> Markup {
    let (over, all) = (section.stats.groups_with_excess() as u64, section.stats.group_count() as u64);
    let is_sample = matches!(section.stats.settings.kind, ProcessorKind::Sample(_));
    let verb = if is_sample { "had events left out" } else { "hit the limit" };
    html! {
        @if let Some(worst) = section.groups.first().filter(|_| over > 0 && all > 1) {
            p.finding {
                (count(over)) " of " (count_with_noun(all, "group")) " " (verb) ", and "
                (percent(worst.counts.excess, section.whole.counts.excess)) " of the " (section.excess_word)
                " events came from " b { (label(worst)) } "."
            }
        }
    }
}

fn suggestions(section: &Section) -> Markup {
    let suggestions = section.stats.suggestions();
    html! {
        @if !suggestions.is_empty() {
            h3 { "Suggested limits" }
            .tiles.suggestions {
                @for suggestion in suggestions {
                    .tile {
                        span.quiet { "To keep " (suggestion.per_mille as f64 / 10.0) "%" }
                        code { (rate_flag(suggestion.threshold, section.stats.window)) }
                        span.quiet { (describe_loss(suggestion.lost)) }
                    }
                }
            }
        }
    }
}

fn events_chart(section: &Section, range: TimeRange) -> Markup {
    let axis = Axis::new(range, section.whole.bin_width(), CHART_BARS).padded(MIN_BARS);
    let columns = section.whole.columns(axis);
    let step = round_step(highest(&columns));
    let top = highest(&columns).next_multiple_of(step);
    let position =
        |side: &str, part: u64, whole: u64| format!("{side}:{:.2}%", part as f64 * 100.0 / whole as f64);
    let pattern = if axis.width().as_secs() == 0 { "%Y-%m-%d %H:%M:%S%.3f" } else { "%Y-%m-%d %H:%M:%S" };
    let tip = |index: usize, column: &TimeBin| {
        let time = format_time(axis.start_of(index), pattern);
        format!("{time} UTC: {} kept, {} {}", count(column.kept), count(column.lost), section.excess_word)
    };
    html! {
        .caption {
            h3 { "Events per " (duration_in_words(axis.width())) span.quiet { " · times in UTC" } }
            @if section.whole.counts.excess > 0 {
                .legend { i.kept {} "kept" i.lost {} (section.excess_word) }
            }
        }
        .chart style={ "margin-left:" (count(top).len() + 1) "ch" } {
            @for level in (0..=top).step_by(step as usize) {
                .level style=(position("bottom", level, top)) { span { (count(level)) } }
            }
            (bars(&columns, top, html! {
                @for (index, column) in columns.iter().enumerate() {
                    rect x=(index) width="1" height="100" { title { (tip(index, column)) } }
                }
            }))
            @for (index, label) in axis.ticks(8) {
                span.tick style=(position("left", index as u64, axis.columns as u64)) { (label) }
            }
        }
    }
}

fn table(section: &Section, range: TimeRange) -> Markup {
    let axis = section.axis_for_all_rows(range, SPARKLINE_BARS).padded(MIN_BARS);
    let peak = format!("peak per {}", section.window);
    let has_excess = section.whole.counts.excess > 0;
    let row = |row: &ReportRow| {
        let (columns, counts) = (row.columns(axis), row.counts);
        let part = |events, bytes| html! { (count(events)) small { (percent(events, row.events)) " · " (size(bytes)) } };
        html! {
            th scope="row" { (label(row)) @if row.has_partial_chart { " *" } }
            td data-name="in" { (count(row.events)) small { (size(row.bytes)) } }
            @if has_excess {
                td data-name="kept" { (part(counts.admitted, counts.admitted_bytes)) }
                td.lost[counts.excess > 0] data-name=(section.excess_word) {
                    @if counts.excess > 0 { (part(counts.excess, counts.excess_bytes)) } @else { "0" }
                }
            }
            td data-name=(peak) { (count(row.peak)) small { "p99 " (count(row.p99)) } }
            td.spark { (bars(&columns, highest(&columns), html! {})) }
        }
    };
    html! {
        @if !section.groups.is_empty() { h3 { (section.groups_heading()) } }
        table {
            thead { tr {
                th { (printable(&section.stats.settings.grouping().join(" · "), LABEL_CHARS)) } th { "in" }
                @if has_excess { th { "kept" } th { (section.excess_word) } }
                th { (peak) } th.spark { "over time" @if !section.groups.is_empty() { ", each to its own scale" } }
            } }
            tbody {
                tr.whole { (row(&section.whole)) }
                @for group in &section.groups { tr { (row(group)) } }
            }
        }
        @if section.groups.iter().any(|group| group.has_partial_chart) { p.quiet { (PARTIAL_NOTE) } }
    }
}

/// A group's values. The table's head names the fields.
fn label(row: &ReportRow) -> Markup {
    html! {
        @if let Some(Label(Some(fields))) = &row.label {
            @for (_, value) in fields {
                @match value.as_deref() {
                    None => span { i { "(missing)" } },
                    Some("") => span { i { "(empty)" } },
                    Some(value) => span { bdi { (printable(value, LABEL_CHARS)) } },
                }
            }
        } @else {
            (row.name(LABEL_CHARS))
        }
    }
}

/// An SVG of stacked bars, lost above kept. It stretches to fill its box, so labels must stay outside it.
fn bars(columns: &[TimeBin], top: u64, overlay: Markup) -> Markup {
    let height = |events: u64| if events == 0 { 0.0 } else { (events as f64 * 100.0 / top as f64).max(0.5) };
    let path = |extent: &dyn Fn(&TimeBin) -> (f64, f64)| -> String {
        let extents = columns.iter().map(extent).enumerate().filter(|(_, (_, height))| *height > 0.0);
        // Each bar is 0.84 wide, with a gap of 0.08 on either side.
        extents
            .map(|(x, (base, height))| format!("M{x}.08 {:.1}v-{height:.1}h.84v{height:.1}z", 100.0 - base))
            .collect()
    };
    html! {
        svg viewBox={ "0 0 " (columns.len().max(1)) " 100" } preserveAspectRatio="none" role="img" aria-label="Events over time" {
            path.kept d=(path(&|column| (0.0, height(column.kept)))) {}
            path.lost d=(path(&|column| (height(column.kept), height(column.lost)))) {}
            (overlay)
        }
    }
}

/// The spacing of grid lines: the least of 1, 2, 5, 10, 20… that reaches `highest` in five steps.
fn round_step(highest: u64) -> u64 {
    let mut steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    steps.find(|&step| step >= highest.div_ceil(5)).unwrap_or(highest)
}
