//! Sums over the workers that answered.

pub mod groups;
pub mod limit;
pub mod overrides;
pub mod quotas;
pub mod sinks;

use super::answers::{Counts, Overview};
use super::fleet::Fleet;

/// Adds up the totals, or the rates.
pub fn counts(fleet: &Fleet, part: impl Fn(&Overview) -> Counts) -> Counts {
    let all = fleet.readings().map(|(_, reading)| part(&reading.overview));
    all.fold(Counts::default(), |sum, each| Counts {
        received: sum.received + each.received,
        sent: sum.sent + each.sent,
        dropped: sum.dropped + each.dropped,
        overflowed: sum.overflowed + each.overflowed,
        undelivered: sum.undelivered + each.undelivered,
        refused: sum.refused + each.refused,
    })
}
