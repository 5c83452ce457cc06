//! `warn_at`. A worker notices that a partition has crossed a percentage, and the store says whether it is
//! the first to, so that a warning is sent once however many workers and restarts there are.

use bytesize::ByteSize;
use hashbrown::HashSet;
use serde_json::json;

use crate::config::ProcessorConfig;
use crate::engine::{Label, Now, Summaries};
use crate::limiter::{GroupId, GroupTable, PerGroup, Percent, QuotaLimit, QuotaMeter, Unit};

#[derive(Default)]
pub struct Warnings {
    /// In rising order.
    percents: Vec<Percent>,
    /// How many of them each partition has crossed.
    crossed: PerGroup<u32>,
    /// Crossings that the store has yet to record.
    unrecorded: Vec<Crossing>,
    /// How many of those, from the first, are in the request that is under way.
    requested: usize,
    to_send: Vec<Crossing>,
}

#[derive(Clone, Copy)]
struct Crossing {
    group: GroupId,
    percent: Percent,
    used: u64,
    limit: QuotaLimit,
    /// It went out without the store's word.
    is_sent: bool,
}

impl Warnings {
    pub fn set_percents(&mut self, percents: &[Percent]) {
        if self.percents != percents {
            (self.percents, self.crossed) = (percents.to_vec(), PerGroup::default());
        }
    }

    #[inline]
    pub fn observe(&mut self, group: GroupId, meter: &QuotaMeter, limit: QuotaLimit) {
        if !self.percents.is_empty() {
            self.find_crossings(group, meter, limit);
        }
    }

    fn find_crossings(&mut self, group: GroupId, meter: &QuotaMeter, limit: QuotaLimit) {
        // A partition that an event did not fit into has nothing left, and so is at 100%.
        let (crossed, taken) = (self.crossed.get_mut(group), limit.limit - meter.remaining(limit));
        while let Some(&percent) =
            self.percents.get(*crossed as usize).filter(|percent| percent.is_reached(taken, limit.limit))
        {
            *crossed += 1;
            let used = meter.used()[limit.enforce];
            self.unrecorded.push(Crossing { group, percent, used, limit, is_sent: false });
        }
    }

    /// Whether a warning waits for the store's word.
    pub fn is_waiting(&self) -> bool {
        self.unrecorded.last().is_some_and(|crossing| !crossing.is_sent)
    }

    /// The partitions and percentages for the store to record.
    pub fn request(&mut self, groups: &GroupTable) -> Vec<(Vec<u8>, Percent)> {
        self.requested = self.unrecorded.len();
        self.unrecorded.iter().map(|it| (groups.key(it.group).to_vec(), it.percent)).collect()
    }

    /// What the store should already have on record for these partitions.
    pub fn recorded(&self, partitions: &[GroupId], groups: &GroupTable) -> Vec<(Vec<u8>, Percent)> {
        let unrecorded: HashSet<_> = self.unrecorded.iter().map(|crossing| crossing.group).collect();
        let of_partition = |&group: &GroupId| {
            let crossed = self.percents.iter().take(self.crossed.get(group) as usize);
            crossed.map(move |&percent| (groups.key(group).to_vec(), percent))
        };
        partitions.iter().filter(|group| !unrecorded.contains(*group)).flat_map(of_partition).collect()
    }

    /// Takes the store's answer: for each crossing of the request, whether it was the first to be recorded.
    pub fn receive(&mut self, is_first: &[bool], meter: impl Fn(GroupId) -> QuotaMeter) {
        let answered = self.unrecorded.drain(..std::mem::take(&mut self.requested));
        for (mut crossing, _) in answered.zip(is_first).filter(|(it, is_first)| **is_first && !it.is_sent) {
            // An event that is larger than the limit is refused before the meter knows the earlier usage.
            if crossing.used == 0 {
                crossing.used = meter(crossing.group).used()[crossing.limit.enforce];
            }
            self.to_send.push(crossing);
        }
    }

    /// Sends what waits for an answer that will not come, since a repeat is better than a lost warning.
    pub fn stop_waiting(&mut self) {
        for crossing in self.unrecorded.iter_mut().filter(|crossing| !crossing.is_sent) {
            crossing.is_sent = true;
            self.to_send.push(*crossing);
        }
    }

    pub fn start_period(&mut self) {
        self.stop_waiting();
        (self.crossed, self.unrecorded, self.requested) = Default::default();
    }

    pub fn take_events(
        &mut self,
        config: &ProcessorConfig,
        groups: &GroupTable,
        now: Now,
    ) -> Option<Summaries> {
        let period = config.quota().filter(|_| !self.to_send.is_empty())?.period.name();
        let events = self.to_send.drain(..).map(|crossing| {
            let Crossing { group, percent, used, limit: QuotaLimit { enforce, limit }, .. } = crossing;
            let (id, group) = (&config.id, Label::new(config, groups, group));
            let amounts = match enforce {
                Unit::Events => format!("{used} of {limit} events"),
                Unit::Bytes => {
                    format!("{} of {}", ByteSize(used).display().si(), ByteSize(limit).display().si())
                }
            };
            let event = json!({
                "timestamp": format!("{:.3}", now.wall),
                "status": "warn",
                "message": format!("logweir reached {percent} of this {period}'s limit of {id} ({amounts}), for {group}"),
                "logweir": {"processor": id, "group": group, "warn_at": percent, "used": used, "limit": limit},
            });
            (event, group)
        });
        Some(Summaries::new(config, events))
    }
}
