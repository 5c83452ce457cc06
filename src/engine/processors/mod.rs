//! The processors, one file or folder each, and the trait that the engine calls them through.

mod dedupe;
mod filter;
mod fleet_throttle;
mod limit;
mod quota;
mod sample;
mod store_link;
mod throttle;

use std::collections::VecDeque;
use std::sync::Arc;

use dedupe::Dedupe;
use filter::Filter;
use fleet_throttle::FleetThrottle;
use quota::Quota;
use sample::Sample;
use throttle::Throttle;

use super::classified::Selection;
use super::groups::{GroupTracker, Summaries};
use super::route::Route;
use super::{CurrentLimit, FleetShare, Forecast, Job, LeaseAnswer, LeaseRequest, Now, Output, QuotaUsage};
use crate::config::{Clock, ProcessorConfig, ProcessorKind, Scope};
use crate::event::{Batch, OwnedEvent};
use crate::limiter::{Buckets, GroupId, GroupTable, Learner, Unit, Urgency};

pub fn build(config: &ProcessorConfig, clock: Clock, now: Now) -> Box<dyn Processor> {
    match (&config.kind, config.scope) {
        (ProcessorKind::Throttle(own), Scope::Worker) => Box::new(Throttle::new(config, own, clock)),
        (ProcessorKind::Throttle(own), Scope::Fleet) => {
            Box::new(FleetThrottle::new(config, own, now.monotonic))
        }
        (ProcessorKind::Quota(own), scope) => Box::new(Quota::new(own, scope, now)),
        (ProcessorKind::Filter(_), _) => Box::new(Filter),
        (ProcessorKind::Sample(own), _) => Box::new(Sample::new(own.share())),
        (ProcessorKind::Dedupe(own), _) => Box::new(Dedupe::new(own)),
    }
}

/// What a processor works with while it is called.
pub struct Context<'a> {
    pub config: &'a ProcessorConfig,
    pub tracker: &'a mut GroupTracker,
    pub output: &'a mut VecDeque<Output>,
    pub now: Now,
}

/// An event that cannot be judged yet. The job is tried again from there.
pub struct Pause {
    pub event: usize,
    /// If true, the job is retried after the next grant while other streams go on. Otherwise all input waits.
    pub is_for_lease: bool,
}

/// Maps each event of a batch to the tier (the index of the limit) that now applies to it, if any.
pub type TiersOf<'a> = &'a mut dyn FnMut(&Arc<Batch>) -> Vec<Option<usize>>;

/// One step of the pipeline, called once a batch. Only [`process`](Self::process) is required.
pub trait Processor: Send {
    /// Sets the dispositions of the job's events that are in `selection`, and counts them in the tracker.
    fn process(&mut self, job: &mut Job, selection: &Selection, cx: &mut Context) -> Option<Pause>;

    /// The room that a group has left under one of the limits.
    fn remaining(&self, _: GroupId, _tier: usize, _now: u64) -> (u64, Option<QuotaUsage>) {
        (0, None)
    }

    /// For a quota, when the first of these groups runs out.
    fn forecast(&self, _: &mut dyn Iterator<Item = GroupId>, _: Now) -> Option<Forecast> {
        None
    }

    /// Whether its state stays valid under new settings that have the same grouping.
    fn can_keep_state(&self, _: &ProcessorConfig) -> bool {
        false
    }

    /// Moves to settings for which it [can keep its state](Self::can_keep_state).
    fn reconfigure(&mut self, _old: &ProcessorConfig, _new: &ProcessorConfig, _: Clock, _: Now) {}

    /// Called before each batch, and at [`next_wake`](Self::next_wake). Returns whether a new period
    /// has begun, in which all groups start afresh.
    fn tick(&mut self, _: Now) -> bool {
        false
    }

    fn next_wake(&self) -> Option<u64> {
        None
    }

    /// The summary events of its own that are due.
    fn take_events(&mut self, _: &ProcessorConfig, _: &GroupTable, _: Now) -> Option<Summaries> {
        None
    }

    /// The buckets of a worker's throttle: those of its own limit, then each override's.
    fn tiers(&self) -> &[Buckets] {
        &[]
    }

    fn tiers_mut(&mut self) -> &mut [Buckets] {
        &mut []
    }

    /// `Some` for a processor that holds events back.
    fn as_delaying(&mut self) -> Option<&mut dyn Delaying> {
        None
    }

    /// `Some` for a processor that spends capacity from a store.
    fn as_leasing(&mut self) -> Option<&mut dyn Leasing> {
        None
    }
}

impl dyn Processor {
    /// One for each unit of a throttle that adapts, and otherwise none.
    pub fn learners(&mut self) -> impl Iterator<Item = (Unit, &mut Learner)> {
        self.tiers_mut().iter_mut().take(1).flat_map(Buckets::learners)
    }

    /// The limit on a group's events in this tier. `None` unless it is a throttle that adapts.
    pub fn current_limit(&self, group: GroupId, tier: usize) -> Option<CurrentLimit> {
        self.tiers().first().filter(|own| own.adapts())?;
        CurrentLimit::new(self.tiers().get(tier)?, group)
    }
}

pub trait Delaying {
    /// Takes out the events that are due.
    fn release(&mut self, now: u64) -> Vec<(OwnedEvent, Route)>;

    fn has_events(&self) -> bool;

    /// After a change of settings, puts each event under its new limit. Returns those that have none.
    fn requeue(&mut self, tiers_of: TiersOf, now: u64) -> Vec<(OwnedEvent, Route)>;

    /// Gives its events the processors that they have yet to pass.
    fn set_route(&mut self, route: &Route);

    /// Makes every delayed event due, and delays no more.
    fn stop_delaying(&mut self);
}

pub trait Leasing {
    /// The leases that it needs. Not called again until the request is answered.
    fn lease_request(&mut self, groups: &GroupTable, now: u64) -> Option<LeaseRequest>;

    /// Gives back what was leased and not spent.
    fn closing_request(&mut self, groups: &GroupTable, now: u64) -> Option<LeaseRequest>;

    /// Applies a store's answer, which may be meant for another processor.
    fn grant(&mut self, answer: &LeaseAnswer, now: u64);

    /// `Some` for a processor that a fleet shares.
    fn as_sharing(&mut self) -> Option<&mut dyn Sharing>;

    /// Whether an event of its own waits for the store, so that the run must not end yet.
    fn awaits_answer(&self) -> bool {
        false
    }
}

/// Keeps a worker's share of a fleet's limit over a restart.
pub trait Sharing {
    /// How soon the share should be saved. From the first call on, events may wait for that.
    fn save_urgency(&mut self) -> Urgency;

    /// A copy to save, which is to be answered with `Grants::Saved`.
    fn share(&mut self, groups: &GroupTable) -> FleetShare;

    /// The copy to save after the closing request. `answered` lists the holders whose request reached the store.
    fn last_share(&mut self, groups: &GroupTable, _answered: &[u64]) -> FleetShare {
        self.share(groups)
    }

    /// Goes on from an earlier run. `group_of` adds a group, if there is room.
    fn restore(&mut self, share: &FleetShare, group_of: &mut dyn FnMut(&[u8]) -> Option<GroupId>);
}
