//! Records the worker's traffic, and says which steps of a series an answer has.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::ApiError;
use crate::config::Node;
use crate::limiter::{SERIES_STEPS, STEP_SECONDS};
use crate::status::{Counters, Traffic};

pub struct Timeline {
    pub started_at: Timestamp,
    pub traffic: Mutex<Traffic>,
}

impl Timeline {
    pub fn new(started_at: Timestamp) -> Self {
        Self { started_at, traffic: Mutex::new(Traffic::new(started_at.as_second() as u32)) }
    }

    pub(super) async fn record(&self, counters: &Counters) {
        loop {
            let into_second =
                Duration::from_nanos(Timestamp::now().subsec_nanosecond().unsigned_abs().into());
            sleep(Duration::from_secs(1) - into_second).await;
            let totals = counters.totals();
            self.traffic.lock().record(&totals, Timestamp::now().as_second() as u32);
        }
    }

    /// The steps that had ended by the second `now`: those of the last hour, or from the one that holds `since`.
    pub(super) fn steps(&self, since: u32, now: u32) -> Range<u32> {
        let (first, end) = (since.max(self.started_at.as_second() as u32) / STEP_SECONDS, now / STEP_SECONDS);
        first.clamp(end.saturating_sub(SERIES_STEPS), end)..end
    }
}

/// Reads the parameters of a route that takes only `since`.
pub fn read_since(parameters: Map<String, Value>) -> Result<u32, ApiError> {
    let parameters = Value::Object(parameters);
    let node = Node::root(&parameters);
    node.allow_keys(&[&["since"]])?;
    Ok(node.optional("since", |node| node.count(0..=u32::MAX.into()))?.unwrap_or(0) as u32)
}

/// Has an array for each name. `count` is given a step and the name's place.
pub fn series_json(names: &[&str], steps: Range<u32>, count: impl Fn(u32, usize) -> Option<u64>) -> Value {
    let mut series = json!({"step": STEP_SECONDS, "start": steps.start * STEP_SECONDS});
    for (kind, name) in names.iter().enumerate() {
        series[name] = steps.clone().map(|step| count(step, kind)).collect();
    }
    series
}
