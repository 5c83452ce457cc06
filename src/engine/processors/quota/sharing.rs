//! What a fleet's quota saves for a restart. The next run is a new holder: it counts what the store had on
//! record as the others', and the rest as its own, so the outage's budget goes on where it was.

use super::Quota;
use crate::engine::processors::Sharing;
use crate::engine::{FleetShare, PartitionShare, ShareKind};
use crate::limiter::{GroupId, GroupTable, QuotaMeter, Urgency, Usage};

impl Quota {
    fn period_name(&self) -> String {
        format!("{}-{}", self.clock.calendar.period.name(), self.clock.current.number)
    }

    /// `is_closed` says that the store has heard all that was spent, and has the leases back.
    fn copy_share(&self, groups: &GroupTable, is_closed: bool) -> FleetShare {
        let reservations = self.fleet.as_ref().and_then(|fleet| fleet.reservations.as_ref());
        let partition = |group| {
            let (meter, limit) = self.meters.get(group);
            let (share, mut spent, unit) = (meter.share(), meter.spent(), limit?.enforce);
            spent[unit] = spent[unit].max(reservations.map_or(0, |it| it.amount(group)));
            let (recorded, unreported) = match spent - share.own {
                _ if is_closed => (meter.used(), Usage::default()),
                beyond if beyond[unit] > 0 => (share.total(), beyond),
                _ => (share.total(), Usage::default()),
            };
            Some(PartitionShare { key: groups.key(group).into(), limit: limit?, recorded, unreported })
        };
        let workers = self.fleet.as_ref().map_or(1, |fleet| fleet.link.workers);
        FleetShare {
            period: self.period_name(),
            partitions: groups.ids().filter_map(partition).collect(),
            ..FleetShare::new(ShareKind::Quota, &self.name, self.holder, workers)
        }
    }
}

impl Sharing for Quota {
    fn save_urgency(&mut self) -> Urgency {
        let Some(fleet) = &mut self.fleet else { return Urgency::None };
        if fleet.reservations.get_or_insert_default().is_wanted() {
            Urgency::Now
        } else {
            fleet.link.save_urgency
        }
    }

    fn share(&mut self, groups: &GroupTable) -> FleetShare {
        if let Some(fleet) = &mut self.fleet {
            fleet.link.save_urgency = Urgency::None;
            fleet.reservations.iter_mut().for_each(|it| it.start_saving());
        }
        self.copy_share(groups, false)
    }

    fn last_share(&mut self, groups: &GroupTable, answered: &[u64]) -> FleetShare {
        self.fleet.iter_mut().for_each(|fleet| fleet.reservations = None);
        self.copy_share(groups, answered.contains(&self.holder))
    }

    fn restore(&mut self, share: &FleetShare, group_of: &mut dyn FnMut(&[u8]) -> Option<GroupId>) {
        let is_current = share.period == self.period_name();
        let Some(fleet) = &mut self.fleet else { return };
        (fleet.link.workers, fleet.link.must_report_all) = (share.workers, true);
        for PartitionShare { key, limit, recorded, unreported } in
            share.partitions.iter().filter(|_| is_current)
        {
            if let Some(group) = group_of(key) {
                *self.meters.get_mut(group) = (QuotaMeter::restored(*recorded, *unreported), Some(*limit));
            }
        }
    }
}
