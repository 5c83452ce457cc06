//! The four workloads, in terms that every tool's settings are made from.

use serde_json::{Value, json};

pub struct Workload {
    pub name: &'static str,
    pub threshold: u32,
    pub window_seconds: u32,
    pub include: Option<Condition>,
    pub group_by: &'static str,
}

pub struct Condition {
    pub query: &'static str,
    /// The same in Vector's language.
    pub vrl: &'static str,
}

/// Most lines are dropped. The window is so long that no bucket refills during a run.
pub const STORM: Workload = Workload {
    name: "storm",
    threshold: 100,
    window_seconds: 10 * 60 * 60,
    include: Some(Condition {
        query: "status:(info OR debug)",
        vrl: r#".status == "info" || .status == "debug""#,
    }),
    group_by: "service",
};

pub const CALM: Workload = Workload { name: "calm", threshold: 1_000_000, window_seconds: 1, ..STORM };

pub const GROUPS: Workload = Workload { name: "groups", include: None, group_by: "trace_id", ..STORM };

pub const TEXT: Workload = Workload {
    name: "text",
    include: Some(Condition {
        query: r#"exception OR "connection broken""#,
        vrl: r#"match(string(.message) ?? "", r'(?i)\b(exception|connection\W+broken)\b')"#,
    }),
    ..STORM
};

impl Workload {
    pub fn flags(&self) -> Vec<String> {
        self.flags_at_rate(&format!("{}/{}s", self.threshold, self.window_seconds))
    }

    pub fn flags_at_rate(&self, rate: &str) -> Vec<String> {
        [format!("--rate={rate}")].into_iter().chain(self.selection()).collect()
    }

    /// The same as a processor of a pipeline file.
    pub fn throttle(&self) -> Value {
        json!({
            "type": "throttle",
            "include": self.include.as_ref().map(|include| include.query),
            "threshold": self.threshold,
            "window": self.window_seconds,
            "group_by": [self.group_by],
        })
    }

    /// The flags that pick and group the events.
    pub fn selection(&self) -> Vec<String> {
        let mut flags = vec![format!("--group-by={}", self.group_by)];
        flags.extend(self.include.as_ref().map(|include| format!("--include={}", include.query)));
        flags
    }
}
