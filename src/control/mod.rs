//! The settings of a running worker, which the API and reloads change.

mod emergency;
mod live;

pub use live::{Change, ChangeError, LiveProcessors};
