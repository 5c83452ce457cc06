//! Classifies groups by their demand, and gives each class a floor in the total's bucket.

use std::time::Duration;

use super::demand_histogram::DemandHistogram;
use crate::limiter::{Allowance, GroupId, PerGroup, Unit};

/// The floors, as fractions of a window's budget. Quiet groups together ask for under half of it, so under
/// overload busier groups must leave [`QUIET_RESERVE`] for them.
const OVERLOAD_RESERVE: f64 = 0.96;
const QUIET_RESERVE: f64 = 0.5;
const NORMAL_RESERVE: f64 = 0.1;
const MIN_RESERVE: f64 = 0.02;
/// How much lower the floor is for `WithinShare` than for `OverShare`, and again for `Moderate`.
const SHARE_HEADROOM: f64 = 0.05;
const MODERATE_HEADROOM: f64 = 0.1;
/// Shares add up to a little less than the budget, so that those who keep to theirs find room.
const SHARED_PART: f64 = 0.95;

#[derive(Clone, Copy, PartialEq)]
enum DemandClass {
    /// Under half an equal share, or never yet admitted.
    Quiet,
    /// Under an equal share.
    Moderate,
    WithinShare,
    OverShare,
}

#[derive(Clone, Copy, Default)]
struct GroupDemand {
    /// The number of the window that `asked` is for. `asked_before` is for the window before it.
    window: u64,
    asked: f64,
    asked_before: f64,
    /// How far its admitted events are ahead of its share of the elapsed time.
    surplus: f64,
    last_asked_at: u64,
    was_admitted: bool,
}

/// Shares the total among the groups, in one unit.
pub struct Fairness {
    pub unit: Unit,
    threshold: f64,
    burst: f64,
    window_nanos: u64,
    history: DemandHistory,
}

/// The demand in this window and the one before. It is kept over a change of limit.
#[derive(Default)]
struct DemandHistory {
    demands: PerGroup<GroupDemand>,
    /// The current window's number. It starts at 2, so that a new group, at 0, has no recent demand.
    window: u64,
    window_start: u64,
    last_asked_at: Option<u64>,
    current: DemandHistogram,
    previous: DemandHistogram,
    /// From the previous window, if that was overloaded.
    fair_share: Option<f64>,
}

impl Fairness {
    pub fn new(unit: Unit, allowance: Allowance, window: Duration) -> Self {
        let (threshold, burst) = (allowance.threshold as f64, allowance.burst as f64);
        let window_nanos = window.as_nanos() as u64;
        Self { unit, threshold, burst, window_nanos, history: DemandHistory::default() }
    }

    pub fn inherit(&mut self, earlier: Self) {
        self.history = earlier.history;
        self.history.fair_share = self.history.previous.fair_share(self.threshold);
    }

    /// Notes the demand, and says whether the event leaves a bucket at `level` above its group's floor.
    #[inline]
    pub fn ask(&mut self, group: GroupId, size: u64, level: f64, now: u64) -> bool {
        if self.history.last_asked_at != Some(now) {
            self.advance_to(now);
        }
        let cost = self.unit.cost(size) as f64;
        let class = self.count(group, cost, now);
        class == DemandClass::Quiet || level - cost >= self.floor(class, cost)
    }

    #[inline]
    pub fn note_admission(&mut self, group: GroupId, size: u64) {
        let demand = self.history.demands.get_mut(group);
        demand.surplus += self.unit.cost(size) as f64;
        demand.was_admitted = true;
    }

    pub fn idle_from(&self, group: GroupId) -> u64 {
        match self.history.demands.get(group) {
            GroupDemand { window: 0, .. } => 0,
            demand => demand.last_asked_at.saturating_add(self.window_nanos),
        }
    }

    pub fn forget(&mut self, group: GroupId) {
        self.history.demands.take(group);
    }

    fn advance_to(&mut self, now: u64) {
        let (history, window) = (&mut self.history, self.window_nanos);
        let pause = history.last_asked_at.replace(now).map_or(u64::MAX, |last| now - last);
        if pause > 2 * window {
            (history.window, history.window_start) = (history.window + 2, now);
            (history.current, history.previous, history.fair_share) = Default::default();
            return;
        }
        let demand = history.current.asked.max(history.previous.asked);
        if now - history.window_start >= window {
            history.window += 1;
            history.window_start = now - (now - history.window_start) % window;
            history.previous = std::mem::take(&mut history.current);
            history.fair_share = history.previous.fair_share(self.threshold);
        }
        let refill = self.threshold * pause as f64 / window as f64;
        history.current.largest_refill = history.current.largest_refill.max(refill.min(demand));
    }

    #[inline]
    fn count(&mut self, group: GroupId, cost: f64, now: u64) -> DemandClass {
        let DemandHistory { demands, window, current, previous, fair_share, .. } = &mut self.history;
        let demand = demands.get_mut(group);
        if demand.window != *window {
            demand.asked_before = if demand.window + 1 == *window { demand.asked } else { 0.0 };
            (demand.window, demand.asked) = (*window, 0.0);
            current.groups += 1;
        }
        // The group's demand before this event, in this window or the one before.
        let prior_demand = demand.asked.max(demand.asked_before - cost);
        demand.asked += cost;
        current.count(cost, demand.asked);

        let groups = current.groups.max(previous.groups) as f64;
        let (share, max_surplus) = match *fair_share {
            Some(share) => (SHARED_PART * share, share / 2.0),
            // Until an overload gives a fair share, split equally, with one share kept for a new group.
            None => (self.threshold / (groups + 1.0), self.threshold / (groups + 1.0)),
        };
        let windows = (now - demand.last_asked_at) as f64 / self.window_nanos as f64;
        demand.surplus = (demand.surplus.min(2.0 * max_surplus + cost) - share * windows).max(0.0);
        demand.last_asked_at = now;

        if !demand.was_admitted || prior_demand + cost / 2.0 < self.threshold / groups / 2.0 {
            current.asked_by_quiet += cost;
            DemandClass::Quiet
        } else if demand.surplus >= max_surplus {
            DemandClass::OverShare
        } else if prior_demand + cost <= self.threshold / groups {
            DemandClass::Moderate
        } else {
            DemandClass::WithinShare
        }
    }

    #[inline]
    fn floor(&self, class: DemandClass, cost: f64) -> f64 {
        let DemandHistory { current, previous, .. } = &self.history;
        let budget = self.threshold.min(self.burst);
        let is_overloaded = current.asked.max(previous.asked) > self.threshold;
        // With too high a floor, the bucket would overflow between batches and waste capacity. Even so, the
        // floor keeps what quiet groups have been asking for.
        let largest_refill = current.largest_refill.max(previous.largest_refill);
        let needed = (previous.asked_by_quiet + MIN_RESERVE * budget).min(QUIET_RESERVE * budget);
        let highest = (self.burst - cost - largest_refill).max(needed).min(self.burst - cost);
        if !is_overloaded {
            return highest
                .min(budget * if class == DemandClass::OverShare { QUIET_RESERVE } else { NORMAL_RESERVE });
        }
        let over_share = highest.min(OVERLOAD_RESERVE * budget);
        let within_share = (over_share - largest_refill.max(SHARE_HEADROOM * budget))
            .max(over_share.min(QUIET_RESERVE * budget));
        match class {
            DemandClass::OverShare => over_share,
            DemandClass::WithinShare => within_share,
            _ => (within_share - MODERATE_HEADROOM * budget).max(within_share / 2.0),
        }
    }
}
