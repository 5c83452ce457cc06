//! Every group's buckets under one limit: one for events, one for bytes, or both.

use std::time::Duration;

use super::gcra::{Allowance, Bucket, Rate};
use super::{GroupId, PerGroup, Unit};

/// A rate in events, in bytes, or in both. With neither, everything fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub window: Duration,
    pub events: Option<Allowance>,
    pub bytes: Option<Allowance>,
}

impl Limit {
    /// Events first.
    pub fn allowances(&self) -> impl Iterator<Item = (Unit, Allowance)> + use<> {
        let units = [(Unit::Events, self.events), (Unit::Bytes, self.bytes)];
        units.into_iter().filter_map(|(unit, allowance)| Some((unit, allowance?)))
    }
}

pub struct Buckets {
    limit: Limit,
    columns: Vec<Column>,
}

struct Column {
    unit: Unit,
    rate: Rate,
    buckets: PerGroup<Bucket>,
}

impl Buckets {
    /// `is_sparse` suits a limit that few groups come under.
    pub fn new(limit: &Limit, is_sparse: bool) -> Self {
        let column = |(unit, allowance)| Column {
            unit,
            rate: Rate::new(allowance, limit.window),
            buckets: PerGroup::new(is_sparse),
        };
        Self { limit: *limit, columns: limit.allowances().map(column).collect() }
    }

    #[inline]
    pub fn has_room(&self, group: GroupId, size: u64, now: u64) -> bool {
        self.columns
            .iter()
            .all(|column| column.rate.has_room(column.buckets.get(group), column.unit.cost(size), now))
    }

    #[inline]
    pub fn charge(&mut self, group: GroupId, size: u64, now: u64) {
        for column in &mut self.columns {
            let bucket = column.buckets.get_mut(group);
            *bucket = column.rate.charged(*bucket, column.unit.cost(size), now);
        }
    }

    /// When an event of this size may leave. One that is larger than the byte bucket waits for it to fill.
    pub fn ready_at(&self, group: GroupId, size: u64) -> u64 {
        self.latest(|column| column.rate.ready_at(column.buckets.get(group), column.unit.cost(size)))
    }

    pub fn full_at(&self, group: GroupId) -> u64 {
        self.latest(|column| column.rate.ready_at(column.buckets.get(group), u64::MAX))
    }

    /// In events or, under a limit on bytes alone, in bytes. `None` if there is no limit.
    pub fn remaining(&self, group: GroupId, now: u64) -> Option<u64> {
        self.columns.first().map(|column| column.rate.remaining(column.buckets.get(group), now))
    }

    /// The room in each bucket, events first.
    #[inline]
    pub fn levels(&self, group: GroupId, now: u64) -> impl Iterator<Item = f64> {
        self.columns.iter().map(move |column| column.rate.level(column.buckets.get(group), now))
    }

    /// Takes over the buckets of an earlier limit. `now` gives each group's time.
    pub fn inherit(&mut self, earlier: Self, now: impl Fn(GroupId) -> u64) {
        for mut old in earlier.columns {
            let Some(new) = self.columns.iter_mut().find(|new| new.unit == old.unit) else { continue };
            if earlier.limit != self.limit {
                old.buckets
                    .update(|group, bucket| *bucket = new.rate.inherit(&old.rate, *bucket, now(group)));
            }
            new.buckets = old.buckets;
        }
    }

    pub fn forget(&mut self, group: GroupId) {
        for column in &mut self.columns {
            column.buckets.take(group);
        }
    }

    fn latest(&self, time: impl Fn(&Column) -> u64) -> u64 {
        self.columns.iter().map(time).max().unwrap_or(0)
    }
}
