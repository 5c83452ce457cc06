//! What a fleet's throttle asks of the store, and what it does with the answers.

use super::{Bucket, FleetThrottle};
use crate::config::Scope;
use crate::engine::processors::store_link::LinkState;
use crate::engine::processors::{Leasing, Sharing};
use crate::engine::{Claims, FleetShare, Grants, LeaseAnswer, LeaseRequest, ShareKind};
use crate::limiter::{BucketRequest, GroupId, GroupTable, LEASE_LIFETIME, Urgency};

impl FleetThrottle {
    fn request(&self, groups: &GroupTable, is_last: bool) -> LeaseRequest {
        let named = |&((tier, group), draw): &(Bucket, BucketRequest)| {
            let tier = self.tiers[tier].0.as_bytes();
            ([&(tier.len() as u32).to_le_bytes(), tier, groups.key(group)].concat(), draw)
        };
        let claims = Claims::Rate(self.requested.iter().flatten().map(named).collect());
        LeaseRequest { scope: Scope::Fleet, name: self.id.clone(), holder: self.holder, is_last, claims }
    }
}

impl Leasing for FleetThrottle {
    fn lease_request(&mut self, groups: &GroupTable, now: u64) -> Option<LeaseRequest> {
        let is_urgent = std::mem::take(&mut self.is_urgent) && self.link.state != LinkState::Alone;
        let reports = self.link.reports(groups, now);
        if reports.is_none() && !is_urgent {
            return None;
        }
        self.requested.clear();
        if self.link.is_answered() {
            let workers = self.link.workers;
            while let Some(&(_, (tier, group))) = self.expiries.front().filter(|(time, _)| *time <= now) {
                self.expiries.pop_front();
                if self.tiers[tier].1.is_stale(group, workers, now) {
                    self.to_request.insert((tier, group));
                }
            }
            for group in reports.into_iter().flat_map(|groups| groups.into_iter().chain([GroupId::CATCH_ALL]))
            {
                for (tier, (_, leases)) in self.tiers.iter_mut().enumerate() {
                    if leases.is_worth_reporting(group, now) && !self.to_request.contains(&(tier, group)) {
                        let draws = leases.report(group, now);
                        self.requested.extend(draws.into_iter().map(|draw| Some(((tier, group), draw))));
                    }
                }
            }
            for bucket @ (tier, group) in self.to_request.drain() {
                let needed = self.upcoming.get(&bucket).copied().unwrap_or_default();
                let draws = self.tiers[tier].1.renew(group, needed, workers, now);
                self.requested.extend(draws.into_iter().map(|draw| Some((bucket, draw))));
                self.expiries.push_back((now + LEASE_LIFETIME, bucket));
            }
        }
        self.upcoming.clear();
        Some(self.request(groups, false))
    }

    fn closing_request(&mut self, groups: &GroupTable, now: u64) -> Option<LeaseRequest> {
        self.requested.clear();
        for (tier, (_, leases)) in self.tiers.iter_mut().enumerate() {
            for group in groups.ids().chain([GroupId::CATCH_ALL]) {
                if leases.holds_any(group) {
                    let draws = leases.give_back(group, now);
                    self.requested.extend(draws.into_iter().map(|draw| Some(((tier, group), draw))));
                }
            }
        }
        Some(self.request(groups, true))
    }

    fn grant(&mut self, answer: &LeaseAnswer, now: u64) {
        // After any answer the waiting events are judged again, and counted again.
        self.upcoming.clear();
        if answer.holder != self.holder || matches!(answer.grants, Grants::Saved) {
            return;
        }
        self.link.observe(answer, now);
        let Grants::Rate(grants) = &answer.grants else { return };
        for (requested, &drawn) in self.requested.drain(..).zip(grants) {
            if let Some((bucket @ (tier, group), draw)) = requested {
                self.tiers[tier].1.receive(group, &draw, drawn, self.link.workers, now);
                // A bucket that is still short asks again with its next event.
                self.to_request.remove(&bucket);
            }
        }
        self.is_urgent &= !self.to_request.is_empty();
    }

    fn as_sharing(&mut self) -> Option<&mut dyn Sharing> {
        Some(self)
    }
}

impl Sharing for FleetThrottle {
    fn save_urgency(&mut self) -> Urgency {
        self.link.save_urgency
    }

    fn share(&mut self, _: &GroupTable) -> FleetShare {
        self.link.save_urgency = Urgency::None;
        FleetShare::new(ShareKind::Throttle, &self.id, self.holder, self.link.workers)
    }

    fn restore(&mut self, share: &FleetShare, _: &mut dyn FnMut(&[u8]) -> Option<GroupId>) {
        self.link.workers = share.workers;
    }
}
