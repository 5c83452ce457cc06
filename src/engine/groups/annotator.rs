//! Makes the `logweir` object for a processor's excess, for `annotate` and `--mark`.

use serde_json::json;

use super::label::Label;
use crate::config::ProcessorConfig;
use crate::engine::classified::Match;
use crate::event::{AddedField, Batch};

pub struct Annotator {
    /// Each override's id, or its query if it has none.
    overrides: Vec<String>,
}

impl Annotator {
    pub fn new(config: &ProcessorConfig) -> Option<Self> {
        if !config.annotates_overflow && !config.marks_any() {
            return None;
        }
        Some(Self { overrides: (1..).map_while(|tier| config.override_name(tier)).collect() })
    }

    /// `key` is `None` for the groups past `max_groups`.
    pub fn annotate(
        &self,
        config: &ProcessorConfig,
        key: Option<&[u8]>,
        found: &Match,
        batch: &Batch,
    ) -> AddedField {
        let name = (found.tier as usize).checked_sub(1).and_then(|place| self.overrides.get(place));
        let members = json!({"processor": config.id, "override": name, "group": Label::of_key(config, key)});
        AddedField::annotation(members, batch, found.event as usize)
    }
}
