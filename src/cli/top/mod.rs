//! `logweir top`: what the dashboard shows, in a terminal, summed over workers.

mod alerts;
mod answers;
mod flags;
mod fleet;
mod format;
mod once;
mod poller;
mod reading;
mod screen;
mod series;
mod sum;

use std::env;
use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

pub use flags::{EXAMPLES, TopFlags};

use self::fleet::Fleet;

pub fn run(TopFlags { addresses, once, sort }: TopFlags) -> ExitCode {
    let fleet = Fleet::new(addresses);
    if once || !stdout().is_terminal() || env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return once::run(fleet, sort);
    }
    match screen::run(fleet, sort) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::error!("cannot use the terminal: {error}; --once needs none");
            ExitCode::FAILURE
        }
    }
}
