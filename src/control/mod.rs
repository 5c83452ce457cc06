//! The settings of a running worker, which the API, the fleet and reloads change.

mod history;
mod limits;
mod live;
mod overrides;
mod patches;
mod request;
pub mod shown;

pub use history::{History, Journal, Origin};
pub use limits::LiveLimits;
pub use live::LiveProcessors;
pub use overrides::{Places, Record, Records};
pub use request::{Author, Change, ChangeError, ChangeRequest};
