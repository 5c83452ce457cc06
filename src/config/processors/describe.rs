//! What a processor would do, in words, for `check`.

use super::{OverflowAction, ProcessorConfig, Scope};
use crate::config::Pipeline;
use crate::config::units::{size, span};

impl ProcessorConfig {
    pub fn heading(&self) -> String {
        let name = self.display_name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        let state = if self.enabled { "" } else { " is disabled; if it were enabled" };
        format!("{} `{}`{name}{state}", self.type_name, self.id)
    }

    pub fn describe(&self, pipeline: &Pipeline) -> Vec<String> {
        let mut lines = vec![selection(self)];
        lines.extend(self.kind.settings().describe(self, pipeline));
        if let (Scope::Fleet, Some(store)) = (self.scope, &pipeline.store) {
            lines.push(format!(
                "the fleet is every worker that uses {store}; in an outage each enforces an equal share"
            ));
        }
        if !self.group_by.is_empty() {
            let outcome = if self.ignore_when_missing {
                "passes uncounted"
            } else {
                "is grouped with the others that do"
            };
            lines.push(format!("an event that lacks {} {outcome}", self.group_by_names().join(" or ")));
        }
        lines.push(format!("the excess is {}", outcome(self.overflow_action)));
        if let (Some(throttle), OverflowAction::Delay) = (self.throttle(), self.overflow_action) {
            lines.push(format!("with {} held, the sources wait", size(throttle.max_delay_bytes as u128)));
        }
        let summary =
            |every| format!("every {} and at the end, summary events say who had excess", span(every));
        lines.extend(self.summary.map(summary));
        lines
    }
}

fn selection(ProcessorConfig { include, exclude, .. }: &ProcessorConfig) -> String {
    let taken = match include.is_everything() {
        true => "every event".to_owned(),
        false => format!("events that match `{}`", include.source()),
    };
    let spared = exclude.as_ref().map(|query| format!(", except those that match `{}`", query.source()));
    format!("applies to {taken}{}", spared.unwrap_or_default())
}

/// Describes which events share one limit.
pub fn groups(processor: &ProcessorConfig) -> String {
    let scope = if processor.scope == Scope::Fleet { "across the fleet" } else { "on each worker" };
    match processor.grouping().as_slice() {
        [] => format!("for all of them together, {scope}"),
        [part] => format!("for each {part}, {scope}"),
        parts => format!("for each combination of {}, {scope}", parts.join(" and ")),
    }
}

pub fn outcome(action: OverflowAction) -> &'static str {
    match action {
        OverflowAction::Drop => "dropped",
        OverflowAction::NoAction => "counted, and passes",
        OverflowAction::OverflowRouting => "sent to the overflow sinks",
        OverflowAction::Delay => "held, and released at the rate",
    }
}
