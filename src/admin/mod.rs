//! The HTTP API. It has a thread and a runtime of its own, so that it answers under overload.

mod body;
mod change;
mod error;
mod groups;
mod guard;
mod metrics;
mod override_counts;
mod processors;
mod rate_limit;
mod routes;
mod server;
mod state;
mod status;
mod tuning;

use error::ApiError;
pub use rate_limit::ApiRateLimiter;
pub use server::start;
pub use state::AdminState;
