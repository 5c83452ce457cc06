//! The document of `--report` and `/v1/report`.

use serde::Serialize;

use super::Accounts;
use crate::engine::ProcessorReport;

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub accounts: Accounts,
    pub processors: Vec<ProcessorReport>,
}
