//! Buckets, groups and quota meters. Time is an argument, in nanoseconds.

mod buckets;
mod gcra;
mod groups;
mod key;
mod meter;
mod per_group;
#[cfg(test)]
mod tests;

pub use buckets::{Buckets, Limit};
pub use gcra::Allowance;
pub use groups::{GroupId, Groups, Place};
pub use key::{KeyHasher, KeyWriter, key_values};
pub use meter::{Account, Claim, DailyLimit, Meter, Share, Unit, Usage};
pub use per_group::PerGroup;

/// What a limit says about one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Admit,
    Excess,
    /// It cannot say yet. The event must be judged again later.
    Wait,
}
