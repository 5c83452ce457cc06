//! How much is kept about each group, beyond what its limit needs.

use crate::config::Pipeline;

/// Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Tracking {
    Off,
    /// Counts and the top groups.
    Ranks,
    /// Rates and the last hour, for the API.
    History,
    /// Log text, which only an API with a token may serve.
    Samples,
}

impl Tracking {
    pub fn new(pipeline: &Pipeline, ranks_groups: bool) -> Self {
        match &pipeline.api {
            _ if !ranks_groups => Self::Off,
            None => Self::Ranks,
            Some(api) if api.token.is_none() => Self::History,
            Some(_) => Self::Samples,
        }
    }

    pub fn ranks_groups(self) -> bool {
        self >= Self::Ranks
    }
}
