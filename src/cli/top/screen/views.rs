//! The table of each view.

use super::grid::{Grid, Row};
use super::style::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, WARNING};
use crate::cli::top::answers::FlowControl;
use crate::cli::top::flags::Sort;
use crate::cli::top::fleet::{Fleet, Worker};
use crate::cli::top::format::{self, amount, count, percent, rate, span};
use crate::cli::top::reading::ReadError;
use crate::cli::top::sum::groups::{GroupSum, excess_heading};
use crate::cli::top::sum::{overrides, quotas, sinks};

pub fn groups(groups: &[GroupSum], sort: Sort, search: &str) -> Grid {
    let has_processors = groups.iter().any(|group| group.id.processor != groups[0].id.processor);
    let row = |group: &GroupSum| {
        let excess = if group.excess_rate > 0.0 { WARNING } else { DIM };
        Row::default()
            .cell(&group.name)
            .cell(group.at_least(rate(group.rate)))
            .styled(group.limit.text(), if group.override_name.is_some() { ACCENT } else { PLAIN })
            .styled(group.at_least(rate(group.excess_rate)), excess)
            .styled(group.share_text(), excess)
            .styled(if has_processors { &group.id.processor } else { "" }, DIM)
            .styled(group.at_least(count(group.excess)), DIM)
            .styled(group.override_name.as_deref().unwrap_or_default(), ACCENT)
    };
    let mark = |by: Sort| if by == sort { "▾" } else { "" };
    let headings = [
        &format!("GROUP{}", mark(Sort::Name)),
        &format!(">{}RATE", mark(Sort::Rate)),
        ">LIMIT",
        &format!(">{}{}", mark(Sort::Dropped), excess_heading(groups)),
        &format!(">{}SHARE", mark(Sort::Share)),
        "PROCESSOR",
        &format!(">ALL {}", excess_heading(groups)),
        "OVERRIDE",
    ];
    let if_empty =
        if search.is_empty() { "No group has been seen yet." } else { "No group has such a value." };
    Grid::new(&headings, groups.iter().map(row), if_empty)
}

pub fn overrides(fleet: &Fleet) -> Grid {
    let all = fleet.readings().count();
    let rows = overrides::sum(fleet).into_iter().map(|it| {
        let each = if it.workers > 1 && !it.is_shared && it.limit != "unlimited" { " each" } else { "" };
        let reason = it.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        Row::default()
            .cell(it.query)
            .styled(it.seconds_left.map_or("when undone".into(), format::countdown), ACCENT)
            .cell(format!("{}{each}", it.limit))
            .cell(count(it.matched))
            .styled(format!("{} of {all}", it.workers), if it.workers < all { WARNING } else { PLAIN })
            .note(Some(format!("{} in {}{reason}", it.name, it.processor)))
    });
    let if_empty = "There are no emergency overrides. `logweir ctl limit` sets one.";
    Grid::new(&["QUERY", ">ENDS IN", ">LIMIT", ">MATCHED", ">WORKERS"], rows, if_empty)
}

pub fn quotas(fleet: &Fleet) -> Grid {
    let all = fleet.readings().count();
    let rows = quotas::sum(fleet).into_iter().map(|it| {
        let style = it.runs_out_in.map_or(PLAIN, |_| if it.is_used_up() { BAD } else { WARNING });
        Row::default()
            .cell(format!("{} {}", it.name, it.partition))
            .styled(percent(it.share()), style)
            .styled(it.runs_out_text(), style)
            .cell(amount(it.used.total(), it.is_bytes))
            .cell(amount(it.limit.total(), it.is_bytes))
            .cell(span(it.resets_in))
            .styled(if it.is_shared { "shared".into() } else { format!("{} of {all}", it.workers) }, DIM)
    });
    let headings = ["QUOTA", ">FULL", ">RUNS OUT", ">USED", ">LIMIT", ">RESETS", ">WORKERS"];
    let has_quotas = fleet.readings().any(|(_, reading)| !reading.overview.quotas.is_empty());
    Grid::new(
        &headings,
        rows,
        if has_quotas { "No quota has been used yet." } else { "There are no quotas." },
    )
}

pub fn sinks(fleet: &Fleet) -> Grid {
    let rows = sinks::sum(fleet).into_iter().map(|it| {
        let (state, style) = match it.down {
            0 => ("up".into(), GOOD),
            down if down == it.workers => ("down".into(), BAD),
            down => (format!("down on {down} of {}", it.workers), BAD),
        };
        let buffer = it.buffer.map(|buffer| {
            let most =
                buffer.max_bytes.map(|most| format!(" of {}", format::bytes(most))).unwrap_or_default();
            let oldest = buffer.oldest_age_seconds.filter(|_| buffer.events > 0.0).map_or("-".into(), span);
            [format::bytes(buffer.bytes) + &most, count(buffer.events), oldest]
        });
        let error =
            it.last_error.map(|it| format!("{} ago on {}: {}", span(it.seconds_ago), it.address, it.message));
        let row = Row::default().cell(it.id).styled(state, style).note(error);
        let row = buffer.unwrap_or_default().into_iter().fold(row, Row::cell);
        row.styled(format!("{}{}", it.kind, if it.is_overflow { ", overflow" } else { "" }), DIM)
    });
    Grid::new(&["SINK", "STATE", ">BUFFER", ">EVENTS", ">OLDEST", "TYPE"], rows, "There are no sinks.")
}

pub fn flow(fleet: &Fleet) -> Grid {
    let row = |name: &str, style, flows: &[&FlowControl]| {
        let sum = |figure: fn(&FlowControl) -> f64| flows.iter().map(|it| figure(it)).sum::<f64>();
        let of = |used: f64, limit: fn(&FlowControl) -> Option<f64>| {
            let limit = flows.iter().map(|it| limit(it)).sum::<Option<f64>>();
            limit.map_or(count(used), |limit| format!("{} of {}", count(used), count(limit)))
        };
        let (queued, rejected) = (sum(|it| it.queued), sum(|it| it.rejected));
        Row::default()
            .styled(name, style)
            .cell(of(sum(|it| it.running), |it| it.runs_threshold))
            .cell(of(sum(|it| it.launching), |it| it.launch_threshold))
            .styled(of(queued, |it| it.backlog), if queued > 0.0 { WARNING } else { PLAIN })
            .styled(count(rejected), if rejected > 0.0 { WARNING } else { PLAIN })
    };
    let flows: Vec<_> = fleet.readings().map(|(_, reading)| &reading.overview.flow_control).collect();
    let total = (flows.len() > 1).then(|| row("all", BOLD, &flows));
    let each = fleet.readings().map(|(address, it)| row(address, PLAIN, &[&it.overview.flow_control]));
    Grid::new(
        &["WORKER", ">RUNNING", ">LAUNCHING", ">QUEUED", ">REJECTED"],
        total.into_iter().chain(each),
        "",
    )
}

pub fn workers(fleet: &Fleet) -> Grid {
    let row = |worker: &Worker| {
        let (same_as, problem) = (fleet.same_as(worker), worker.problem());
        let (state, style) = match &worker.outcome {
            _ if same_as.is_some() => ("duplicate", DIM),
            None => ("connecting", DIM),
            Some(Err(ReadError::TooOld)) => ("too old", BAD),
            Some(Err(_)) => ("unreachable", BAD),
            Some(Ok(_)) if problem.is_some() => ("lagging", WARNING),
            Some(Ok(reading)) if !reading.overview.ready => ("not ready", WARNING),
            Some(Ok(_)) => ("ready", GOOD),
        };
        let figures = worker.reading().filter(|_| same_as.is_none()).map(|reading| {
            let it = &reading.overview;
            let store = it
                .store
                .as_ref()
                .map(|it| if it.up { format!("up, {}", count(it.workers)) } else { "down".into() });
            let uptime = span(-reading.seconds_until(it.started_at));
            [
                rate(it.rates.received),
                rate(it.rates.dropped),
                uptime,
                store.unwrap_or_default(),
                it.version.clone(),
            ]
        });
        let note = same_as.map(|other| format!("the same worker as {other}, so it counts once")).or(problem);
        let row = Row::default().cell(&worker.address).styled(state, style).note(note);
        figures.unwrap_or_default().into_iter().fold(row, Row::cell)
    };
    let headings = ["WORKER", "STATE", ">RECEIVED", ">DROPPED", ">UPTIME", "STORE", "VERSION"];
    Grid::new(&headings, fleet.workers.iter().map(row), "")
}
