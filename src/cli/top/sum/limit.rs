//! A group's limit over several workers.

use crate::cli::top::answers::{Group, Processor};
use crate::cli::top::format;
use crate::cli::top::reading::Reading;

/// A figure of which each worker has its own part, or a view of one that the fleet shares.
#[derive(Clone, Copy, Default)]
pub struct Scoped {
    own: f64,
    shared: Option<f64>,
}

impl Scoped {
    /// `choose` decides between two views of a shared figure.
    pub fn add(&mut self, figure: f64, is_shared: bool, choose: fn(f64, f64) -> f64) {
        match is_shared {
            true => self.shared = Some(self.shared.map_or(figure, |known| choose(known, figure))),
            false => self.own += figure,
        }
    }

    pub fn total(self) -> f64 {
        self.own + self.shared.unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Limit {
    /// Events and bytes: a second's for a throttle, and a period's for a quota.
    amounts: [Option<Scoped>; 2],
    period: Option<String>,
    /// One worker lets everything through, so the others' limits bound nothing.
    is_unlimited: bool,
    /// A quota's override may count another unit, which the API names only for the top partitions.
    is_unknown: bool,
}

impl Limit {
    pub fn add(&mut self, reading: &Reading, processor: &Processor, group: &Group) {
        let quota = reading.overview.quotas.iter().find(|quota| quota.processor == processor.id);
        let amounts = match (&group.allowance, quota) {
            (Some(it), _) => [it.events, it.bytes].map(|amount| Some(amount? / it.window)),
            (None, Some(quota)) => {
                self.period = Some(quota.period.clone());
                let partition = quota
                    .partitions
                    .iter()
                    .find(|it| it.group == group.group && it.override_name == group.override_name);
                self.is_unknown |= partition.is_none() && group.override_name.is_some();
                if partition.and_then(|it| it.unit.as_ref()).unwrap_or(&quota.unit) == "bytes" {
                    [None, group.limit]
                } else {
                    [group.limit, None]
                }
            }
            (None, None) => [None, None],
        };
        self.is_unlimited |= amounts == [None, None];
        let is_shared = processor.scope.as_deref() == Some("fleet");
        for (sum, amount) in self.amounts.iter_mut().zip(amounts) {
            if let Some(amount) = amount {
                sum.get_or_insert_default().add(amount, is_shared, f64::min);
            }
        }
    }

    pub fn text(&self) -> String {
        let text = |(amount, is_bytes): (&Option<Scoped>, bool)| {
            let amount = amount.as_ref()?.total();
            let (seconds, period) = match &self.period {
                Some(period) => (1.0, period.as_str()),
                None => period_for(amount),
            };
            Some(format!("{}/{period}", format::amount(amount * seconds, is_bytes)))
        };
        let texts: Vec<_> = self.amounts.iter().zip([false, true]).filter_map(text).collect();
        match (self.is_unlimited, self.is_unknown) {
            (true, _) => "none".into(),
            (_, true) => "override".into(),
            _ => texts.join(" + "),
        }
    }
}

/// A second, which compares with the rates, unless rounding would then change the limit noticeably.
fn period_for(per_second: f64) -> (f64, &'static str) {
    let is_fit = |amount: f64| (amount.round() - amount).abs() <= amount / 100.0;
    let periods = [(1.0, "s"), (60.0, "min"), (3600.0, "hour"), (86_400.0, "day")];
    periods.into_iter().find(|(seconds, _)| is_fit(per_second * seconds)).unwrap_or((604_800.0, "week"))
}
