//! The settings of a daily quota.

mod read;

pub use read::SCHEMA;
use serde_json::{Value, json};

use super::describe::{groups, outcome};
use super::write::name_of;
use super::{DailyLimit, OverflowAction, ProcessorConfig, ProcessorSettings, Scope, Unit};
use crate::config::Pipeline;
use crate::config::units::size;
use crate::event::Path;
use crate::query::Query;

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaConfig {
    /// The key that usage is stored under, unique among a pipeline's quotas.
    pub name: String,
    pub limit: DailyLimit,
    pub overrides: Vec<QuotaOverride>,
    pub too_many_buckets_action: OverflowAction,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaOverride {
    /// Fields with the values that they must have, in which `*` is any run of characters.
    pub fields: Vec<(Path, String)>,
    pub limit: DailyLimit,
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
            json!({"fields": fields.collect::<Value>(), "limit": daily_limit(entry.limit)})
        });
        json!({
            "name": self.name,
            "limit": daily_limit(self.limit),
            "partition_fields": config.group_by_names(),
            "ignore_when_missing_partitions": config.ignore_when_missing,
            "overrides": overrides.collect::<Value>(),
            "too_many_buckets_action": name_of(&OverflowAction::NAMES, self.too_many_buckets_action),
        })
    }

    fn describe(&self, config: &ProcessorConfig, pipeline: &Pipeline) -> Vec<String> {
        let mut lines = vec![format!("{}: {}, from midnight UTC", groups(config), daily(self.limit))];
        for entry in &self.overrides {
            let fields: Vec<_> =
                entry.fields.iter().map(|(path, value)| format!("{path} is `{value}`")).collect();
            lines.push(format!("override where {}: {}", fields.join(" and "), daily(entry.limit)));
        }
        let place = match config.scope {
            Scope::Worker => pipeline.data_dir.as_ref().map(|directory| directory.display().to_string()),
            Scope::Fleet => Some("the store".into()),
        };
        let place = place.as_deref().unwrap_or("the user's state directory");
        lines.push(format!("usage is kept under the name `{}` in {place}", self.name));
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

fn daily_limit(DailyLimit { enforce, limit }: DailyLimit) -> Value {
    json!({"enforce": if enforce == Unit::Bytes { "bytes" } else { "events" }, "limit": limit})
}

fn daily(DailyLimit { enforce, limit }: DailyLimit) -> String {
    match enforce {
        Unit::Events => format!("{limit} event{} a day", if limit == 1 { "" } else { "s" }),
        Unit::Bytes => format!("{} a day", size(limit.into())),
    }
}
