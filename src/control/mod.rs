//! The settings of a running worker, which the API and reloads change.

mod emergency;
mod live;
mod request;

pub use live::{Change, ChangeError, LiveProcessors};
pub use request::ChangeRequest;
