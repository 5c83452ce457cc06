//! Every group's bucket in one unit, at one rate or at a rate that is learned for each group.

use std::time::Duration;

use super::adapt::Learner;
use super::gcra::{Allowance, Bucket, Rate};
use super::{GroupId, PerGroup, Unit};

pub struct UnitBuckets {
    pub unit: Unit,
    rate: Rate,
    buckets: PerGroup<Bucket>,
    pub learner: Option<Box<Learner>>,
    /// The buckets from before the burst was lowered. A smaller bucket cannot show what a group had spent of a
    /// larger one, so without them, lowering a limit and raising it again would refill every bucket.
    before_lowering: Option<Box<(Rate, PerGroup<Bucket>)>>,
}

impl UnitBuckets {
    pub fn new(unit: Unit, allowance: Allowance, window: Duration, is_sparse: bool) -> Self {
        let (rate, buckets) = (Rate::new(allowance, window), PerGroup::new(is_sparse));
        Self { unit, rate, buckets, learner: None, before_lowering: None }
    }

    /// Calls `read` with the group's rate and bucket.
    #[inline(always)]
    pub fn with<T>(&self, group: GroupId, read: impl Fn(&Rate, Bucket) -> T) -> T {
        match &self.learner {
            None => read(&self.rate, self.buckets.get(group)),
            Some(learner) => read(&self.rate.with(learner.allowance(group)), self.buckets.get(group)),
        }
    }

    #[inline]
    pub fn allowance(&self, group: GroupId) -> Allowance {
        self.with(group, |rate, _| rate.allowance())
    }

    #[inline(always)]
    pub fn charge(&mut self, group: GroupId, size: u64, now: u64) {
        let cost = self.unit.cost(size);
        let bucket = self.buckets.get_mut(group);
        *bucket = match &self.learner {
            None => self.rate.charged(*bucket, cost, now),
            Some(learner) => self.rate.with(learner.allowance(group)).charged(*bucket, cost, now),
        };
    }

    #[inline]
    pub fn observe(&mut self, group: GroupId, size: u64, now: u64) {
        let Some(learner) = &mut self.learner else { return };
        let Some(step) = learner.observe(group, self.unit.cost(size), now) else { return };
        if step.refills {
            self.buckets.take(group);
        } else if step.before != step.after {
            let bucket = self.buckets.get_mut(group);
            *bucket = self.rate.with(step.after).inherit(&self.rate.with(step.before), *bucket, now);
        }
    }

    pub fn retract(&mut self, group: GroupId, size: u64, now: u64) {
        let cost = self.unit.cost(size);
        let has_room = self.with(group, |rate, bucket| rate.has_room(bucket, cost, now));
        self.learner.iter_mut().for_each(|learner| learner.retract(group, cost, has_room));
    }

    /// Keeps each group's room, and what was learned if both learn.
    pub fn inherit(&mut self, mut old: Self, has_changed: bool, now: impl Fn(GroupId) -> u64) {
        let (mut buckets, burst) = (std::mem::take(&mut old.buckets), self.rate.allowance().burst);
        let is_lowered = old.learner.is_none() && burst < old.rate.allowance().burst;
        let before_this_lowering = (is_lowered && old.before_lowering.is_none())
            .then(|| Box::new((old.rate.with(old.rate.allowance()), buckets.clone())));
        if has_changed {
            buckets.update(|group, bucket| {
                if let Some((new, old)) = self.learner.as_mut().zip(old.learner.as_ref()) {
                    *new.histories.get_mut(group) = old.histories.get(group);
                }
                let [to, from] = [&*self, &old].map(|each| each.rate.with(each.allowance(group)));
                *bucket = to.inherit(&from, *bucket, now(group));
                if let Some((from, spent)) = old.before_lowering.as_deref() {
                    *bucket = to.inherit(from, spent.get(group), now(group)).max(*bucket);
                }
            });
        }
        let still_higher = old.before_lowering.filter(|earlier| earlier.0.allowance().burst > burst);
        self.before_lowering = still_higher.or(before_this_lowering);
        self.buckets = buckets;
        if let Some((new, old)) = self.learner.as_mut().zip(old.learner) {
            new.histories = old.histories;
        }
    }

    pub fn forget(&mut self, group: GroupId) {
        self.buckets.take(group);
        self.before_lowering.iter_mut().for_each(|earlier| _ = earlier.1.take(group));
        self.learner.iter_mut().for_each(|learner| learner.forget(group));
    }
}
