//! Sorts groups by how loud they are, and gives each kind its floor in the total's bucket.

use std::time::Duration;

use super::demand_histogram::DemandHistogram;
use crate::limiter::{Allowance, GroupId, PerGroup, Unit};

/// The floors, as parts of a window's budget. Quiet groups ask for under half of it between them,
/// so under overload no loud group goes below [`QUIET_RESERVE`].
const OVERLOAD_RESERVE: f64 = 0.96;
const QUIET_RESERVE: f64 = 0.5;
const CALM_RESERVE: f64 = 0.1;
const LEAST_RESERVE: f64 = 0.02;
/// How far groups within their share may go below those over it, and modest groups below them.
const SHARE_HEADROOM: f64 = 0.05;
const MODEST_HEADROOM: f64 = 0.1;
/// Shares add up to a little less than the budget, so that those who keep to theirs find room.
const SHARED_PART: f64 = 0.95;

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// Under half an equal share, or never yet admitted.
    Quiet,
    /// Under an equal share.
    Modest,
    WithinShare,
    OverShare,
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// The window that `asked` is for.
    window: u64,
    asked: f64,
    asked_before: f64,
    /// What it was admitted, less its share of the time since.
    lead: f64,
    last_asked_at: u64,
    was_admitted: bool,
}

pub struct Sharing {
    pub unit: Unit,
    threshold: f64,
    burst: f64,
    window_nanos: u64,
    history: History,
}

#[derive(Default)]
struct History {
    members: PerGroup<Member>,
    /// Counted from 2, so that a new member is two windows behind.
    window: u64,
    window_start: u64,
    last_asked_at: Option<u64>,
    current: DemandHistogram,
    previous: DemandHistogram,
    /// From the previous window, if that was overloaded.
    fair_share: Option<f64>,
}

impl Sharing {
    pub fn new(unit: Unit, allowance: Allowance, window: Duration) -> Self {
        let (threshold, burst) = (allowance.threshold as f64, allowance.burst as f64);
        Self { unit, threshold, burst, window_nanos: window.as_nanos() as u64, history: History::default() }
    }

    pub fn inherit(&mut self, earlier: Self) {
        self.history = earlier.history;
        self.history.fair_share = self.history.previous.fair_share(self.threshold);
    }

    /// Notes the demand, and says whether the event leaves a bucket at `level` above its group's floor.
    #[inline]
    pub fn ask(&mut self, group: GroupId, size: u64, level: f64, now: u64) -> bool {
        if self.history.last_asked_at != Some(now) {
            self.move_to(now);
        }
        let cost = self.unit.cost(size) as f64;
        let standing = self.count(group, cost, now);
        standing == Standing::Quiet || level - cost >= self.floor(standing, cost)
    }

    #[inline]
    pub fn note_admission(&mut self, group: GroupId, size: u64) {
        let member = self.history.members.get_mut(group);
        member.lead += self.unit.cost(size) as f64;
        member.was_admitted = true;
    }

    pub fn idle_from(&self, group: GroupId) -> u64 {
        match self.history.members.get(group) {
            Member { window: 0, .. } => 0,
            member => member.last_asked_at.saturating_add(self.window_nanos),
        }
    }

    pub fn forget(&mut self, group: GroupId) {
        self.history.members.take(group);
    }

    fn move_to(&mut self, now: u64) {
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
        history.current.swing = history.current.swing.max(refill.min(demand));
    }

    #[inline]
    fn count(&mut self, group: GroupId, cost: f64, now: u64) -> Standing {
        let History { members, window, current, previous, fair_share, .. } = &mut self.history;
        let member = members.get_mut(group);
        if member.window != *window {
            member.asked_before = if member.window + 1 == *window { member.asked } else { 0.0 };
            (member.window, member.asked) = (*window, 0.0);
            current.groups += 1;
        }
        // What it asked for before this event, here or in the window before.
        let loudness = member.asked.max(member.asked_before - cost);
        member.asked += cost;
        current.count(cost, member.asked);

        let groups = current.groups.max(previous.groups) as f64;
        let (share, most_lead) = match *fair_share {
            Some(share) => (SHARED_PART * share, share / 2.0),
            // With no overload to go by, one more share is kept for a group not yet seen.
            None => (self.threshold / (groups + 1.0), self.threshold / (groups + 1.0)),
        };
        let windows = (now - member.last_asked_at) as f64 / self.window_nanos as f64;
        member.lead = (member.lead.min(2.0 * most_lead + cost) - share * windows).max(0.0);
        member.last_asked_at = now;

        if !member.was_admitted || loudness + cost / 2.0 < self.threshold / groups / 2.0 {
            current.asked_by_quiet += cost;
            Standing::Quiet
        } else if member.lead >= most_lead {
            Standing::OverShare
        } else if loudness + cost <= self.threshold / groups {
            Standing::Modest
        } else {
            Standing::WithinShare
        }
    }

    #[inline]
    fn floor(&self, standing: Standing, cost: f64) -> f64 {
        let History { current, previous, .. } = &self.history;
        let budget = self.threshold.min(self.burst);
        let is_overloaded = current.asked.max(previous.asked) > self.threshold;
        // A floor so high that the bucket brims over between batches would waste the total. It may
        // still keep what quiet groups have really been asking for.
        let swing = current.swing.max(previous.swing);
        let needed = (previous.asked_by_quiet + LEAST_RESERVE * budget).min(QUIET_RESERVE * budget);
        let highest = (self.burst - cost - swing).max(needed).min(self.burst - cost);
        if !is_overloaded {
            return highest
                .min(budget * if standing == Standing::OverShare { QUIET_RESERVE } else { CALM_RESERVE });
        }
        let over_share = highest.min(OVERLOAD_RESERVE * budget);
        let within_share =
            (over_share - swing.max(SHARE_HEADROOM * budget)).max(over_share.min(QUIET_RESERVE * budget));
        match standing {
            Standing::OverShare => over_share,
            Standing::WithinShare => within_share,
            _ => (within_share - MODEST_HEADROOM * budget).max(within_share / 2.0),
        }
    }
}
