//! `top --once`: one plain table.

use std::process::ExitCode;
use std::thread;

use super::alerts::alerts;
use super::flags::Sort;
use super::fleet::{Fleet, Worker};
use super::reading::{self, LOOKUPS, Reading, Request};
use super::sum::groups::{GroupSum, excess_heading};
use super::{format, sum};
use crate::cli::output::print;
use crate::cli::table::table;

pub fn run(mut fleet: Fleet, sort: Sort) -> ExitCode {
    let request = Request { sort, ..Request::default() };
    let outcomes =
        in_parallel(&mut fleet, |worker| Reading::take(&reading::client(&worker.address), &request, None));
    outcomes.into_iter().enumerate().for_each(|(index, outcome)| fleet.update(index, outcome));

    let shown: Vec<_> =
        sum::groups::sum(&fleet, sort, "").into_iter().take(LOOKUPS).map(|it| it.id).collect();
    in_parallel(&mut fleet, |worker| {
        if let Some(Ok(reading)) = &mut worker.outcome {
            reading.look_up(&reading::client(&worker.address), &shown);
        }
    });

    let mut code =
        if fleet.readings().count() > 0 { print(text(&fleet, sort).as_bytes()) } else { ExitCode::FAILURE };
    alerts(&fleet).iter().for_each(|alert| log::warn!("{}", alert.text));
    for worker in fleet.distinct().filter(|worker| worker.reading().is_none_or(|it| it.error.is_some())) {
        log::error!("{}: {}", worker.address, worker.problem().unwrap_or_default());
        code = ExitCode::FAILURE;
    }
    code
}

fn in_parallel<T: Send>(fleet: &mut Fleet, task: impl Fn(&mut Worker) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = fleet.workers.iter_mut().map(|worker| scope.spawn(|| task(worker))).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn text(fleet: &Fleet, sort: Sort) -> String {
    let (rates, totals) = (sum::counts(fleet, |it| it.rates), sum::counts(fleet, |it| it.totals));
    let figures = [
        ("received", rates.received, totals.received),
        ("sent", rates.sent, totals.sent),
        ("dropped", rates.dropped, totals.dropped),
        ("overflowed", rates.overflowed, totals.overflowed),
    ];
    let figures = &figures[..if totals.overflowed > 0.0 { 4 } else { 3 }];
    let figures = figures
        .iter()
        .map(|(name, rate, all)| format!("{} {name} ({})", format::whole(*all), format::rate(*rate)));
    let workers = format::workers(fleet.readings().count(), fleet.distinct().count());

    let groups = sum::groups::sum(fleet, sort, "");
    let excess = excess_heading(&groups);
    let (now, ever) = (format!(">{excess}"), format!(">{excess} IN ALL"));
    let headings = ["PROCESSOR", ">RATE", ">LIMIT", &now, ">SHARE", ">EVENTS", &ever, "GROUP"];
    let table = table(headings, groups.iter().take(LOOKUPS).map(row));
    format!("{workers}: {}\n\n{table}", figures.collect::<Vec<_>>().join(", "))
}

fn row(group: &GroupSum) -> [String; 8] {
    [
        group.id.processor.clone(),
        group.at_least(format::rate(group.rate)),
        group.limit.text(),
        group.at_least(format::rate(group.excess_rate)),
        group.share_text(),
        group.at_least(format::whole(group.events)),
        group.at_least(format::whole(group.excess)),
        group.name.clone(),
    ]
}
