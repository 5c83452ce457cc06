//! `logweir ctl`: steers a running worker through its API.

pub(super) mod answers;
mod clamp;
mod diagnosis;
mod error;
mod flags;
mod steer;
mod tables;
mod worker;

use std::process::ExitCode;

use flags::Action;
pub use flags::{CtlFlags, EXAMPLES};
use worker::Worker;

use super::api_client::ApiClient;
use super::output::print;

pub fn run(CtlFlags { api, processor, action }: CtlFlags) -> ExitCode {
    let (worker, mut warnings) = (Worker { client: ApiClient::new(&api), processor }, Vec::new());
    let outcome = match action {
        Action::Limit(flags) => steer::limit(&worker, flags, &mut warnings),
        Action::Undo { name, reason } => steer::undo(&worker, &name, reason, &mut warnings),
        Action::List => tables::overrides(&worker, &mut warnings),
        Action::History => tables::history(&worker),
        Action::Groups { text, sort } => tables::groups(&worker, text, sort),
    };
    let code = match outcome {
        Ok(text) => print(text.as_bytes()),
        Err(error) => {
            log::error!("{error}");
            error.exit_code()
        }
    };
    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    code
}
