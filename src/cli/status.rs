//! The accounts in words: live while the pipeline runs, and once at the end.

use std::fmt::Write;
use std::io::{IsTerminal, stderr, stdout};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};

use super::logger;
use crate::flow::{Accounts, Ledger};

/// Shown only where it cannot get mixed up with the events.
pub fn start_status_line(ledger: &Ledger) -> Option<ProgressBar> {
    if !stderr().is_terminal() || stdout().is_terminal() {
        return None;
    }
    let ledger = ledger.clone();
    let live_totals =
        move |_: &ProgressState, line: &mut dyn Write| _ = line.write_str(&totals(&ledger.accounts()));
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {totals}")
        .ok()?
        .with_key("totals", live_totals);
    let status_line = ProgressBar::no_length().with_style(style);
    status_line.enable_steady_tick(Duration::from_millis(200));
    logger::write_above(&status_line);
    Some(status_line)
}

pub fn totals(accounts: &Accounts) -> String {
    let always = [(accounts.received, "received"), (accounts.sent, "sent"), (accounts.dropped, "dropped")];
    let if_any = [
        (accounts.overflowed, "overflowed"),
        (accounts.pending, "pending"),
        (accounts.undelivered, "undelivered"),
        (accounts.dead_lettered, "of them dead-lettered"),
        (accounts.in_doubt, "in doubt"),
        (accounts.refused, "refused"),
        (accounts.repeated, "repeated"),
    ];
    let shown = always.into_iter().chain(if_any.into_iter().filter(|(count, _)| *count > 0));
    shown.map(|(count, outcome)| format!("{} {outcome}", HumanCount(count))).collect::<Vec<_>>().join(", ")
}
