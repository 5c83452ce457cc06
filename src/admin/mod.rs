//! The HTTP API. It has a thread and a runtime of its own, so that it answers under overload.

mod body;
mod guard;
mod limits;
mod metrics;
mod processors;
mod quotas;
mod refusal;
mod routes;
mod server;
mod status;
mod worker;

pub use quotas::Quotas;
pub use refusal::Refusal;
pub use server::start;
pub use worker::{Command, EngineDoor, Readiness, Visit, Worker};
