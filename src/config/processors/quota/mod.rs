//! The settings of a quota.

mod read;

use jiff::tz::TimeZone;
pub use read::SCHEMA;
use serde_json::{Value, json};

use super::describe::{groups, outcome};
use super::write::name_of;
use super::{OverflowAction, ProcessorConfig, ProcessorKind, ProcessorSettings, QuotaLimit, Scope, Unit};
use crate::config::scalar::InvalidValue;
use crate::config::units::size;
use crate::config::{Pipeline, ZoneSetting};
use crate::event::Path;
use crate::limiter::{Calendar, Percent, Period};
use crate::query::Query;

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaConfig {
    /// The key that usage is stored under, unique among a pipeline's quotas.
    pub name: String,
    pub limit: QuotaLimit,
    pub period: Period,
    pub time_zone: ZoneSetting,
    /// In rising order, without repeats.
    pub warn_at: Vec<Percent>,
    pub overrides: Vec<QuotaOverride>,
    pub too_many_buckets_action: OverflowAction,
}

impl QuotaConfig {
    pub fn calendar(&self) -> Calendar {
        Calendar { period: self.period, zone: self.time_zone.zone.clone() }
    }

    /// Completes "100 events …".
    pub fn per_period(&self) -> String {
        format!("{} {}", if self.period == Period::Hour { "an" } else { "a" }, self.period.name())
    }

    fn describe_limit(&self, QuotaLimit { enforce, limit }: QuotaLimit) -> String {
        match enforce {
            Unit::Events => {
                format!("{limit} event{} {}", if limit == 1 { "" } else { "s" }, self.per_period())
            }
            Unit::Bytes => format!("{} {}", size(limit.into()), self.per_period()),
        }
    }

    fn describe_start(&self) -> String {
        let zone = self.time_zone.describe();
        match self.period {
            Period::Hour => format!("the full hour {zone}"),
            Period::Day => format!("midnight {zone}"),
            Period::Week => format!("midnight {zone} as Monday begins"),
            Period::Month => format!("midnight {zone} as the 1st begins"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaOverride {
    /// Fields with the values that they must have, in which `*` is any run of characters.
    pub fields: Vec<(Path, String)>,
    /// `None` if it is unlimited.
    pub limit: Option<QuotaLimit>,
}

impl QuotaOverride {
    /// An override on partition fields alone is a limit for whole partitions, and takes over their usage.
    /// One on other fields picks out part of a partition, whose usage is stored under a key of its own.
    fn key_suffix(&self, partition_fields: &[Path]) -> Option<String> {
        let others = self.fields.iter().filter(|(path, _)| !partition_fields.contains(path));
        let mut conditions: Vec<String> = others.map(|(path, value)| format!("{path}={value}")).collect();
        conditions.sort();
        (!conditions.is_empty()).then(|| conditions.join(" "))
    }
}

impl ProcessorSettings for QuotaConfig {
    fn write(&self, config: &ProcessorConfig) -> Value {
        let overrides = self.overrides.iter().map(|entry| {
            let fields =
                entry.fields.iter().map(|(name, value)| json!({"name": name.to_string(), "value": value}));
            let fields: Value = fields.collect();
            match entry.limit {
                Some(limit) => json!({"fields": fields, "limit": write_limit(limit)}),
                None => json!({"fields": fields, "unlimited": true}),
            }
        });
        json!({
            "name": self.name,
            "limit": write_limit(self.limit),
            "period": self.period.name(),
            "time_zone": self.time_zone.name(),
            "warn_at": self.warn_at,
            "partition_fields": config.group_by_names(),
            "ignore_when_missing_partitions": config.ignore_when_missing,
            "overrides": overrides.collect::<Value>(),
            "too_many_buckets_action": name_of(&OverflowAction::NAMES, self.too_many_buckets_action),
        })
    }

    fn describe(&self, config: &ProcessorConfig, pipeline: &Pipeline) -> Vec<String> {
        let mut lines = vec![format!(
            "{}: {}, from {}",
            groups(config),
            self.describe_limit(self.limit),
            self.describe_start()
        )];
        for entry in &self.overrides {
            let fields: Vec<_> =
                entry.fields.iter().map(|(path, value)| format!("{path} is `{value}`")).collect();
            lines.push(format!(
                "override where {}: {}",
                fields.join(" and "),
                entry.limit.map_or("unlimited".into(), |limit| self.describe_limit(limit))
            ));
        }
        if !self.warn_at.is_empty() {
            let percents: Vec<_> = self.warn_at.iter().map(Percent::to_string).collect();
            lines.push(format!(
                "a summary event is sent at {}, once {}",
                percents.join(" and "),
                self.per_period()
            ));
        }
        let place = match config.scope {
            Scope::Worker => pipeline.data_dir.as_ref().map(|directory| directory.display().to_string()),
            Scope::Fleet => Some("the store".into()),
        };
        let place = place.as_deref().unwrap_or("the user's state directory");
        let verb = if pipeline.is_dry_run { "only read, since this is a dry run," } else { "kept" };
        lines.push(format!("usage is {verb} under the name `{}` in {place}", self.name));
        if !config.group_by.is_empty() {
            let outcome = outcome(self.too_many_buckets_action);
            lines.push(format!("past {} partitions, an event of a new one is {outcome}", config.max_groups));
        }
        lines
    }

    fn overrides(&self, config: &ProcessorConfig) -> Vec<(Query, Option<String>)> {
        self.overrides
            .iter()
            .map(|it| (Query::fields_match(&it.fields), it.key_suffix(&config.group_by)))
            .collect()
    }
}

fn write_limit(QuotaLimit { enforce, limit }: QuotaLimit) -> Value {
    json!({"enforce": if enforce == Unit::Bytes { "bytes" } else { "events" }, "limit": limit})
}

/// Gives each quota whose `time_zone` is `local` the machine's zone.
pub fn find_local_zones(
    processors: &mut [ProcessorConfig],
    system: fn() -> Result<TimeZone, jiff::Error>,
) -> Result<(), InvalidValue> {
    processors.iter_mut().try_for_each(|processor| match &mut processor.kind {
        ProcessorKind::Quota(quota) => quota.time_zone.find_local(system),
        _ => Ok(()),
    })
}
