//! What stands around every view: the title, traffic, alerts, tabs and keys.

use ratatui::text::{Line, Span};

use super::chart::Track;
use super::state::{State, VIEWS, View};
use super::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARNING, fitted};
use crate::cli::top::fleet::Fleet;
use crate::cli::top::{alerts, format, sum};

/// `with_rates` is for a screen that has no room for the charts.
pub fn title(fleet: &Fleet, width: usize, with_rates: bool) -> Line<'static> {
    let (reached, all) = (fleet.readings().count(), fleet.distinct().count());
    let name = Span::styled(if width >= 40 { "logweir top  " } else { "" }, BOLD);
    let mut line = Line::from_iter([
        name,
        Span::styled(format::workers(reached, all), if reached < all { BAD } else { DIM }),
    ]);
    let rates = sum::counts(fleet, |overview| overview.rates);
    for (name, rate) in [("received", rates.received), ("dropped", rates.dropped), ("sent", rates.sent)] {
        let figure = Span::raw(format!("  {} {name}", format::rate(rate)));
        if with_rates && reached > 0 && line.width() + figure.width() <= width {
            line.push_span(figure);
        }
    }
    line
}

pub fn traffic(fleet: &Fleet) -> Vec<Track> {
    let (rates, totals) = (sum::counts(fleet, |it| it.rates), sum::counts(fleet, |it| it.totals));
    let [received, sent, dropped, overflowed] = fleet.traffic();
    let track = |name, style, rate, total, series| Track { name, style, rate, total, series };
    let mut tracks = vec![
        track("received", ACCENT, rates.received, totals.received, received),
        track("sent", GOOD, rates.sent, totals.sent, sent),
        track("dropped", WARNING, rates.dropped, totals.dropped, dropped),
    ];
    if totals.overflowed > 0.0 {
        tracks.push(track("overflowed", WARNING, rates.overflowed, totals.overflowed, overflowed));
    }
    tracks
}

/// Workers that cannot be read come first, since every figure is short of theirs. If none can, the table says so.
pub fn alerts(fleet: &Fleet, width: usize, most: usize) -> Vec<Line<'static>> {
    let workers = fleet.distinct().filter(|_| fleet.readings().next().is_some()).filter_map(|worker| {
        let problem = if worker.outcome.is_none() { "no answer yet".into() } else { worker.problem()? };
        Some((format!("{}: {problem}", worker.address), matches!(worker.outcome, Some(Err(_)))))
    });
    let all: Vec<_> =
        workers.chain(alerts::alerts(fleet).into_iter().map(|it| (it.text, it.is_severe))).collect();
    let line = |(index, (text, is_severe)): (usize, &(String, bool))| {
        let more = if index + 1 == most && all.len() > most {
            format!("  +{} more", all.len() - most)
        } else {
            "".into()
        };
        let mark = if *is_severe { Span::styled("✗ ", BAD) } else { Span::styled("! ", WARNING) };
        Line::from_iter([
            mark,
            fitted(text, width.saturating_sub(2 + more.len()), PLAIN),
            Span::styled(more, DIM),
        ])
    };
    all.iter().enumerate().take(most).map(line).collect()
}

pub fn tabs(fleet: &Fleet, current: View, width: usize) -> Line<'static> {
    let overrides = sum::overrides::sum(fleet).len();
    let tab = |view: View| {
        let count =
            if view == View::Overrides && overrides > 0 { format!(" ({overrides})") } else { "".into() };
        let style = if view == current { BOLD.underlined() } else { DIM };
        [Span::styled(format!("{} {view:?}{count}", view as usize + 1), style), Span::raw("   ")]
    };
    let all: Line = VIEWS.into_iter().flat_map(tab).collect();
    if all.width() <= width + 3 { all } else { Line::from_iter(tab(current)) }
}

pub fn keys(state: &State, width: usize) -> Line<'static> {
    let keys: &[_] = match state.view {
        _ if state.is_typing => &[("Enter", "done"), ("Esc", "clear")],
        _ if !state.is_listing_groups() => {
            &[("q", "quit"), ("Esc", "back"), ("Tab", "view"), ("↑↓", "scroll")]
        }
        _ if !state.search.is_empty() => &[("q", "quit"), ("Esc", "clear"), ("s", "sort"), ("Enter", "open")],
        _ => &[
            ("q", "quit"),
            ("/", "search"),
            ("s", "sort"),
            ("Enter", "open"),
            ("Tab", "view"),
            ("↑↓", "select"),
        ],
    };
    let mut line = Line::default();
    if state.is_typing || (state.is_listing_groups() && !state.search.is_empty()) {
        let cursor = if state.is_typing { "_" } else { "" };
        line.extend([fitted(&format!("/{}{cursor}", state.search), width, ACCENT), Span::raw("   ")]);
    }
    for (key, action) in keys {
        let hint = [Span::raw(*key), Span::styled(format!(" {action}   "), DIM)];
        if line.width() + hint.iter().map(Span::width).sum::<usize>() <= width + 3 {
            line.extend(hint);
        }
    }
    line
}
