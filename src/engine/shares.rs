//! Takes a worker's shares of a fleet's limits out of the engine to be stored, and puts them back.

use super::Engine;
use super::fleet_share::FleetShare;
use super::processors::Sharing;
use crate::limiter::{GroupSlot, GroupTable, KeyHasher, Urgency};

impl Engine {
    /// The shares whose saving is at least this urgent. Do not call it again until each is answered with
    /// `Grants::Saved`.
    pub fn shares_to_save(&mut self, least: Urgency) -> Vec<FleetShare> {
        let due = |(sharing, groups): (&mut dyn Sharing, &GroupTable)| {
            (sharing.save_urgency() >= least).then(|| sharing.share(groups))
        };
        self.sharing().filter_map(due).collect()
    }

    /// The shares after [`finish`](Self::finish). `answered` lists the holders whose last request reached the store.
    pub fn last_shares(&mut self, answered: &[u64]) -> Vec<FleetShare> {
        self.sharing().map(|(sharing, groups)| sharing.last_share(groups, answered)).collect()
    }

    /// Call it before any batch. A quota takes as many partitions as `max_groups` allows.
    pub fn restore_share(&mut self, share: &FleetShare) {
        let identity = Some((share.kind, &*share.name));
        for stage in self.stages.iter_mut().filter(|stage| FleetShare::identity(&stage.config) == identity) {
            let Some(sharing) = stage.processor.as_leasing().and_then(|it| it.as_sharing()) else { continue };
            let (groups, max_groups) = (&mut stage.tracker.groups, stage.config.max_groups);
            sharing.restore(share, &mut |key| {
                let (hash, has_room) = (KeyHasher::shared().hash(key), groups.len() < max_groups);
                groups.find(key, hash).or_else(|| has_room.then(|| groups.insert(key, hash, GroupSlot::New)))
            });
        }
    }

    fn sharing(&mut self) -> impl Iterator<Item = (&mut dyn Sharing, &GroupTable)> {
        let enabled = self.stages.iter_mut().filter(|stage| stage.config.enabled);
        enabled.filter_map(|stage| Some((stage.processor.as_leasing()?.as_sharing()?, &stage.tracker.groups)))
    }
}
