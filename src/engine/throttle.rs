//! A throttle's state: its buckets, and the events that it delays.

use super::Fate;
use super::hold::{Held, Hold};
use super::sifted::Match;
use crate::config::{self, Clock, OverflowAction};
use crate::event::{Batch, OwnedEvent};
use crate::limit::{Buckets, GroupId, Groups, PerGroup, Place, Verdict};

/// On the arrival clock, a table this large puts new groups in the place of idle ones, so that
/// memory follows the live groups and not every key ever seen.
const GROUPS_BEFORE_FORGETTING: usize = 50_000;

pub struct Throttle {
    /// The throttle's own limit, then each override's.
    tiers: Vec<Buckets>,
    /// On event time, each group's latest time, which its next event may not precede.
    latest: Option<PerGroup<u64>>,
    hold: Hold,
    /// The hold's size, while the throttle delays.
    max_delay_bytes: Option<usize>,
}

impl Throttle {
    pub fn new(settings: &config::Throttle, action: OverflowAction, clock: Clock) -> Self {
        let overrides = settings.overrides.iter().map(|rule| Buckets::sparse(&rule.limit));
        Self {
            tiers: [Buckets::new(&settings.limit)].into_iter().chain(overrides).collect(),
            latest: (clock == Clock::Event).then(PerGroup::default),
            hold: Hold::default(),
            max_delay_bytes: (action == OverflowAction::Delay).then_some(settings.max_delay_bytes),
        }
    }

    /// Decides where a new group goes, and forgets the group that it replaces.
    pub fn make_room(&mut self, groups: &mut Groups, max_groups: usize, now: u64) -> Place {
        let is_full = groups.len() >= max_groups;
        let may_forget = is_full || (self.latest.is_none() && groups.len() >= GROUPS_BEFORE_FORGETTING);
        let idle_from = |group| {
            let full_at = self.tiers.iter().map(|tier| tier.full_at(group)).max().unwrap_or(0);
            if self.hold.has_events_of(group) { full_at.max(now + 1) } else { full_at }
        };
        match may_forget.then(|| groups.take_idle(now, idle_from)).flatten() {
            Some(group) => {
                self.tiers.iter_mut().for_each(|tier| tier.forget(group));
                self.latest.iter_mut().for_each(|latest| _ = latest.take(group));
                Place::Replacing(group)
            }
            None if is_full => Place::Spill,
            None => Place::Fresh,
        }
    }

    #[inline]
    pub fn judge(&mut self, group: GroupId, found: &Match, mut now: u64) -> Verdict {
        if let Some(latest) = &mut self.latest {
            let latest = latest.get_mut(group);
            now = now.max(*latest);
            *latest = now;
        }
        let (buckets, size) = (&mut self.tiers[found.tier as usize], u64::from(found.size));
        if !self.hold.has_events_of(group) && buckets.has_room(group, size, now) {
            buckets.charge(group, size, now);
            Verdict::Admit
        } else if self.max_delay_bytes.is_some_and(|max_bytes| !self.hold.has_room(size, max_bytes)) {
            Verdict::Wait
        } else {
            Verdict::Excess
        }
    }

    /// Holds an event that was judged excess, unless the throttle has stopped delaying.
    pub fn delay(&mut self, group: GroupId, found: &Match, batch: &Batch, now: u64) -> Fate {
        if self.max_delay_bytes.is_none() {
            return Fate::Onward;
        }
        let event = OwnedEvent::copy(batch, found.event as usize);
        let held = Held { event, size: found.size.into(), tier: found.tier as usize, since: now };
        self.hold.push(group, held, &self.tiers);
        Fate::Held
    }

    pub fn release(&mut self, now: u64) -> Vec<OwnedEvent> {
        match self.max_delay_bytes {
            _ if self.hold.is_empty() => Vec::new(),
            Some(_) => self.hold.release(&mut self.tiers, now),
            None => self.hold.flush(),
        }
    }

    pub fn next_release(&self) -> Option<u64> {
        self.hold.next_due()
    }

    pub fn stop_delaying(&mut self) {
        self.max_delay_bytes = None;
    }
}
