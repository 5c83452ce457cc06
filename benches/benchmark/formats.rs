//! The corpus's events, written in the formats that are not JSON.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use jiff::Timestamp;
use serde_json::Value;

use crate::corpus::Corpus;
use crate::workload::{Condition, STORM, Workload};

pub struct Format {
    pub name: &'static str,
    /// The storm workload, with this format's field names.
    pub storm: Workload,
    line: fn(&Value) -> String,
}

pub const FORMATS: [Format; 3] = [
    Format { name: "logfmt", storm: STORM, line: |event| pairs("", event).join(" ") },
    Format { name: "syslog", storm: storm("severity:(info OR debug)", "appname"), line: syslog },
    Format { name: "combined", storm: storm("status:200", "client"), line: combined },
];

const fn storm(query: &'static str, group_by: &'static str) -> Workload {
    Workload { include: Some(Condition { query, vrl: "" }), group_by, ..STORM }
}

impl Format {
    pub fn write(&self, corpus: &Corpus, out: &mut impl Write) -> io::Result<()> {
        for line in BufReader::new(File::open(&corpus.path)?).lines() {
            writeln!(out, "{}", (self.line)(&serde_json::from_str(&line?)?))?;
        }
        Ok(())
    }
}

fn pairs(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(members) => {
            let dot = if key.is_empty() { "" } else { "." };
            members.iter().flat_map(|(name, value)| pairs(&format!("{key}{dot}{name}"), value)).collect()
        }
        Value::Array(items) => {
            vec![format!("{key}={}", items.iter().map(text).collect::<Vec<_>>().join(","))]
        }
        Value::String(text) if !text.contains([' ', '"', '=', '\n']) => vec![format!("{key}={text}")],
        value => vec![format!("{key}={value}")],
    }
}

fn syslog(event: &Value) -> String {
    let [time, host, service] = ["timestamp", "host", "service"].map(|key| text(&event[key]));
    let priority = match text(&event["status"]) {
        "debug" => 15,
        "info" => 14,
        _ => 11,
    };
    format!("<{priority}>{time} {host} {service}[1234]: {}", text(&event["message"]).replace('\n', "#012"))
}

fn combined(event: &Value) -> String {
    let [time, service, trace] = ["timestamp", "service", "trace_id"].map(|key| text(&event[key]));
    let time = time.parse::<Timestamp>().unwrap_or_default().strftime("%d/%b/%Y:%H:%M:%S %z");
    let status = if matches!(text(&event["status"]), "info" | "debug") { 200 } else { 503 };
    format!(r#"{service} - - [{time}] "GET /orders/{trace} HTTP/1.1" {status} 512 "-" {}"#, event["message"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
