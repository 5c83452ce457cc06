//! The groups of all workers, in order.

use std::collections::BTreeMap;

use super::limit::Limit;
use crate::cli::top::flags::Sort;
use crate::cli::top::fleet::Fleet;
use crate::cli::top::format;
use crate::cli::top::reading::{GroupId, searched_value};

pub struct GroupSum {
    pub id: GroupId,
    pub name: String,
    pub rate: f64,
    pub excess_rate: f64,
    pub events: f64,
    pub excess: f64,
    pub limit: Limit,
    pub override_name: Option<String>,
    /// A worker has not said whether it has this group, so the figures may be too low.
    pub is_partial: bool,
    /// Its excess is dropped, rather than delayed, kept or let by.
    pub is_dropping: bool,
}

pub fn sum(fleet: &Fleet, sort: Sort, search: &str) -> Vec<GroupSum> {
    let readings: Vec<_> = fleet.readings().map(|(_, reading)| reading).collect();
    let mut sums = BTreeMap::new();
    for reading in &readings {
        for (id, group) in &reading.groups {
            // A slow worker's list is still that of an earlier search.
            let is_wanted = group.group.contains(searched_value(search, &id.group_by));
            let Some(processor) = reading.processor_of(id).filter(|_| is_wanted) else { continue };
            let sum = sums.entry(id).or_insert_with(|| GroupSum {
                id: id.clone(),
                name: group.group.name(),
                rate: 0.0,
                excess_rate: 0.0,
                events: 0.0,
                excess: 0.0,
                limit: Limit::default(),
                override_name: None,
                is_partial: !readings.iter().all(|reading| reading.is_certain_of(id, search)),
                is_dropping: true,
            });
            sum.rate += group.rate;
            sum.excess_rate += group.excess_rate;
            sum.events += group.admitted + group.excess;
            sum.excess += group.excess;
            sum.limit.add(reading, processor, group);
            sum.override_name = sum.override_name.take().or_else(|| group.override_name.clone());
            sum.is_dropping &= !reading.overview.is_dry_run
                && processor.overflow_action.as_deref().is_none_or(|it| it == "drop");
        }
    }
    let mut sums: Vec<_> = sums.into_values().collect();
    let figures = |sum: &GroupSum| match sort {
        Sort::Rate => [sum.rate, sum.events, 0.0],
        Sort::Dropped => [sum.excess_rate, sum.excess, sum.rate],
        Sort::Share => [sum.share(), sum.excess_rate, sum.rate],
        Sort::Name => [0.0; 3],
    };
    sums.sort_by(|a, b| {
        let mut orders = figures(b).into_iter().zip(figures(a)).map(|(b, a)| b.total_cmp(&a));
        orders.find(|order| order.is_ne()).unwrap_or_else(|| a.name.cmp(&b.name))
    });
    sums
}

/// What to call the events over a limit.
pub fn excess_heading(groups: &[GroupSum]) -> &'static str {
    if groups.iter().all(|group| group.is_dropping) { "DROPPED" } else { "EXCESS" }
}

impl GroupSum {
    /// The share of its events lately that were excess.
    pub fn share(&self) -> f64 {
        if self.rate > 0.0 { self.excess_rate / self.rate } else { 0.0 }
    }

    pub fn share_text(&self) -> String {
        if self.rate > 0.0 { format::percent(self.share()) } else { "-".into() }
    }

    /// Marks a figure that may be too low.
    pub fn at_least(&self, figure: String) -> String {
        if self.is_partial { format!("≥{figure}") } else { figure }
    }
}
