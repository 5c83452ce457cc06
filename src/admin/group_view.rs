//! A group as the API shows it, and the text that names it in a URL.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::ProcessorConfig;
use crate::engine::{GroupReport, Label, query_for_key};
use crate::limiter::{Allowance, RATE_SECONDS, Unit};
use crate::query::Syntax;

const CATCH_ALL: &str = "other";
/// Begins every other key, so that none is empty.
const PREFIX: char = 'g';

#[derive(Serialize)]
pub struct GroupView<'a> {
    group: Label,
    key: String,
    query: Option<String>,
    #[serde(flatten)]
    figures: &'a GroupReport,
    rate: f64,
    excess_rate: f64,
    allowance: Option<Value>,
}

impl<'a> GroupView<'a> {
    pub fn new(figures: &'a GroupReport, config: &ProcessorConfig, syntax: Syntax) -> Self {
        let key = figures.key.as_deref();
        let [admitted, excess] = figures.recent.map(f64::from);
        Self {
            group: figures.label(config),
            key: key
                .map_or(CATCH_ALL.into(), |key| format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(key))),
            query: key.and_then(|key| query_for_key(config, key, syntax)),
            figures,
            rate: (admitted + excess) / f64::from(RATE_SECONDS),
            excess_rate: excess / f64::from(RATE_SECONDS),
            allowance: allowance(figures, config),
        }
    }
}

/// The inner `None` stands for the groups past `max_groups`.
pub fn read_key(text: &str) -> Option<Option<Vec<u8>>> {
    if text == CATCH_ALL {
        return Some(None);
    }
    BASE64_URL_SAFE_NO_PAD.decode(text.strip_prefix(PREFIX)?).ok().map(Some)
}

fn allowance(figures: &GroupReport, config: &ProcessorConfig) -> Option<Value> {
    let limit = config.throttle()?.limits().nth(figures.tier?)?;
    let threshold = |allowance: Option<Allowance>| allowance.map(|it| it.threshold);
    let (events, bytes) = match figures.adapted {
        Some(learned) => (learned.limit.filter(|_| learned.unit == Unit::Events), learned.limit_bytes),
        None => (threshold(limit.events), threshold(limit.bytes)),
    };
    events.or(bytes)?;
    let window = match limit.window.subsec_nanos() {
        0 => json!(limit.window.as_secs()),
        _ => json!(limit.window.as_secs_f64()),
    };
    Some(json!({"events": events, "bytes": bytes, "window": window}))
}
