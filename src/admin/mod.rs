//! The HTTP API. It has a thread and a runtime of its own, so that it answers under overload.

mod body;
mod change;
mod error;
mod group_view;
mod groups;
mod guard;
mod metrics;
mod override_counts;
mod overview;
mod processors;
mod rate_limit;
mod routes;
mod server;
mod site;
mod state;
mod status;
mod timeline;
mod tuning;

use error::ApiError;
pub use rate_limit::ApiRateLimiter;
pub use server::start;
pub use state::AdminState;
pub use timeline::Timeline;
