//! An emergency override as it applies to one of this worker's throttles.

use std::sync::Arc;

use serde_json::{Value, json};

use super::record::{Record, rfc3339};
use crate::config::{Error, Node, Override, ProcessorConfig, throttle};
use crate::query::Syntax;

#[derive(Clone)]
pub struct EmergencyOverride {
    pub record: Arc<Record>,
    pub settings: Override,
}

/// Where this worker keeps its overrides, apart from its memory. A dry run keeps them in neither.
#[derive(Clone, Copy)]
pub struct Places {
    pub disk: bool,
    pub fleet: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("this worker has no such processor")]
    NoProcessor,
    #[error("{0}")]
    Invalid(Error),
}

impl EmergencyOverride {
    pub fn new(record: &Arc<Record>, processors: &[ProcessorConfig]) -> Result<Self, Unfit> {
        let processor =
            processors.iter().find(|each| each.id == record.processor).ok_or(Unfit::NoProcessor)?;
        Ok(Self {
            settings: read_settings(record, processor).map_err(Unfit::Invalid)?,
            record: record.clone(),
        })
    }

    /// `time` is on the records' clock.
    pub fn tree(&self, places: Places, time: i64) -> Value {
        let (mut tree, record) = (self.settings.to_tree(), &self.record);
        let seconds_until = |end: i64| (end.saturating_sub(time).max(0) as u64).div_ceil(1000);
        tree["reason"] = json!(record.author.reason);
        tree["created_at"] = json!(rfc3339(record.created_at));
        tree["expires_at"] = json!(record.expires_at.map(rfc3339));
        tree["expires_in_seconds"] = json!(record.expires_at.map(seconds_until));
        tree["stored"] = json!(match places {
            Places { fleet: true, .. } if record.unsent.is_none() => "fleet",
            Places { disk: true, .. } => "disk",
            _ => "memory",
        });
        if places.fleet && record.unsent.is_some() {
            tree["fleet_pending"] = json!(true);
        }
        tree
    }
}

pub fn read_settings(record: &Record, processor: &ProcessorConfig) -> Result<Override, Error> {
    let node = Node::root(record.settings.as_ref().unwrap_or(&Value::Null));
    let Some(throttle) = processor.throttle() else {
        let instead = if processor.takes("overrides") { "`overrides`" } else { "keys" };
        let type_name = processor.type_name;
        return Err(node.error(format!(
            "only a throttle takes emergency overrides; for a {type_name}, PATCH its {instead}"
        )));
    };
    let syntax = if record.is_legacy_syntax { Syntax::Legacy } else { Syntax::Current };
    let settings = throttle::read_override(&node, throttle.limit, processor.overflow_action, syntax)?;
    Ok(Override { is_emergency: true, ..settings })
}
