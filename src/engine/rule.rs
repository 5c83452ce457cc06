//! What throttles and quotas do differently.

use super::Now;
use super::classified::Match;
use super::fleet::FleetThrottle;
use super::lease::{LeaseAnswer, LeaseRequest};
use super::quota::Quota;
use super::throttle::{Throttle, match_tiers};
use crate::config::{Clock, Processor, ProcessorKind, Scope};
use crate::limiter::{GroupId, Groups, Place, Verdict};

pub enum Rule {
    Throttle(Throttle),
    Fleet(FleetThrottle),
    Quota(Quota),
}

impl Rule {
    pub fn new(settings: &Processor, clock: Clock, now: Now) -> Self {
        match &settings.kind {
            ProcessorKind::Throttle(throttle) if settings.scope == Scope::Fleet => {
                Self::Fleet(FleetThrottle::new(settings, throttle, now.monotonic))
            }
            ProcessorKind::Throttle(throttle) => Self::Throttle(Throttle::new(settings, throttle, clock)),
            ProcessorKind::Quota(quota) => Self::Quota(Quota::new(quota, settings.scope, now)),
        }
    }

    /// Whether the state kept under `old` means the same under `new`.
    pub fn carries_over(old: &Processor, new: &Processor) -> bool {
        (&old.group_by, old.groups_by_pattern(), old.scope)
            == (&new.group_by, new.groups_by_pattern(), new.scope)
            && match (&old.kind, &new.kind) {
                (ProcessorKind::Throttle(_), ProcessorKind::Throttle(_)) => true,
                (ProcessorKind::Quota(old), ProcessorKind::Quota(new)) => old.name == new.name,
                _ => false,
            }
    }

    /// Moves to settings that the state [carries over](Self::carries_over) to.
    pub fn change(&mut self, old: &Processor, new: &Processor, clock: Clock, now: Now) {
        match (&mut *self, &old.kind, &new.kind) {
            (Self::Quota(quota), _, ProcessorKind::Quota(settings)) => quota.set_limits(settings),
            (_, ProcessorKind::Throttle(from), ProcessorKind::Throttle(to)) => {
                let earlier = std::mem::replace(self, Self::new(new, clock, now));
                let (new_tier, now) = (match_tiers(from, to), now.monotonic);
                match (self, earlier) {
                    (Self::Throttle(throttle), Self::Throttle(earlier)) => {
                        throttle.inherit(earlier, &new_tier, now)
                    }
                    (Self::Fleet(throttle), Self::Fleet(earlier)) => {
                        throttle.inherit(earlier, &new_tier, now)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    #[inline]
    pub fn judge(&mut self, group: GroupId, found: &Match, time: u64) -> Verdict {
        match self {
            Self::Throttle(throttle) => throttle.judge(group, found, time),
            Self::Fleet(throttle) => throttle.judge(group, found, time),
            Self::Quota(quota) => quota.judge(group, found),
        }
    }

    pub fn make_room(&mut self, groups: &mut Groups, max_groups: usize, time: u64) -> Place {
        match self {
            Self::Throttle(throttle) => throttle.make_room(groups, max_groups, time),
            Self::Fleet(throttle) => throttle.make_room(groups, max_groups, time),
            Self::Quota(_) if groups.len() < max_groups => Place::Fresh,
            Self::Quota(_) => Place::Spill,
        }
    }

    pub fn takes_leases(&self) -> bool {
        !matches!(self, Self::Throttle(_))
    }

    /// Notes that an event further on will need a lease, so that the requests go out together.
    pub fn anticipate(&mut self, group: GroupId, found: &Match, now: u64) {
        match self {
            Self::Throttle(_) => {}
            Self::Fleet(throttle) => throttle.anticipate(group, found, now),
            Self::Quota(quota) => quota.anticipate(group, found),
        }
    }

    pub fn lease_request(&mut self, groups: &Groups, now: u64) -> Option<LeaseRequest> {
        match self {
            Self::Throttle(_) => None,
            Self::Fleet(throttle) => throttle.renewals(groups, now),
            Self::Quota(quota) => quota.renewals(groups),
        }
    }

    /// Gives back what was leased and not spent.
    pub fn closing_request(&mut self, groups: &Groups, now: u64) -> Option<LeaseRequest> {
        match self {
            Self::Throttle(_) => None,
            Self::Fleet(throttle) => Some(throttle.closing_request(groups, now)),
            Self::Quota(quota) => quota.closing_request(groups),
        }
    }

    pub fn grant(&mut self, answer: &LeaseAnswer, now: u64) {
        match self {
            Self::Throttle(_) => {}
            Self::Fleet(throttle) => throttle.grant(answer, now),
            Self::Quota(quota) => quota.grant(answer, now),
        }
    }

    pub fn next_wake(&self) -> Option<u64> {
        match self {
            Self::Throttle(throttle) => throttle.next_release(),
            Self::Fleet(throttle) => Some(throttle.next_wake()),
            Self::Quota(quota) => quota.next_wake(),
        }
    }
}
