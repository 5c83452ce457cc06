//! Says in plain words what a pipeline would do.

use std::fmt;

use serde::Serialize;

use crate::config::units::size;
use crate::config::{Api, Clock, EventFields, FlowControl, Pipeline, Sink, Source};
use crate::event::Path;
use crate::query::Syntax;

#[derive(Serialize)]
pub struct Section {
    heading: String,
    lines: Vec<String>,
}

impl Section {
    pub fn new(heading: &str, lines: impl IntoIterator<Item = String>) -> Self {
        // A query may span lines, and a name may hold anything.
        let one_line = |text: &str| text.trim().replace(char::is_control, " ");
        Self { heading: one_line(heading), lines: lines.into_iter().map(|line| one_line(&line)).collect() }
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.heading)?;
        self.lines.iter().try_for_each(|line| writeln!(f, "  {line}"))
    }
}

pub fn describe(pipeline: &Pipeline) -> Vec<Section> {
    let mut sections = vec![Section::new("sources", pipeline.sources.iter().map(Source::describe))];
    if pipeline.has_listener() {
        sections.push(Section::new("flow control", flow_control(pipeline.flow_control)));
    }
    sections.push(Section::new("events", events(&pipeline.event_fields, pipeline.max_line_bytes)));
    if pipeline.syntax == Syntax::Legacy {
        sections.push(Section::new(
            "queries",
            ["in the older syntax: `@name` is a field, and `key:value` a tag".into()],
        ));
    }
    sections.extend(
        pipeline.processors.iter().map(|each| Section::new(&each.heading(), each.describe(pipeline))),
    );
    sections.push(Section::new("sinks", pipeline.sinks.iter().flat_map(Sink::describe)));
    if !pipeline.overflow.is_empty() {
        sections.push(Section::new("overflow sinks", pipeline.overflow.iter().flat_map(Sink::describe)));
    }
    sections.extend(pipeline.api.iter().map(|settings| Section::new("api", api(settings))));
    sections
}

fn flow_control(settings: FlowControl) -> [String; 3] {
    let FlowControl { launch_threshold, runs_threshold, backlog, launch_timeout } = settings;
    [
        format!("at most {runs_threshold} runs at once, of which {launch_threshold} may be launching"),
        format!("a run is launching until its first data, or for {launch_timeout:?}"),
        match backlog {
            0 => "further runs are rejected".into(),
            _ => format!("up to {backlog} more wait in order, if descriptors allow; the rest are rejected"),
        },
    ]
}

fn api(Api { address, token, rate_limits }: &Api) -> [String; 3] {
    [
        format!("listens on {address}"),
        match token {
            Some(_) => "every route but /healthz, /readyz and /metrics needs the token".into(),
            None => "there is no token, so any user of this machine may change the limits".into(),
        },
        format!(
            "at most {} reads and {} writes a minute",
            rate_limits.reads_per_minute, rate_limits.writes_per_minute
        ),
    ]
}

fn events(event_fields: &EventFields, max_line_bytes: usize) -> Vec<String> {
    let EventFields { message_fields, clock, time_fields, finds_time_in_lines, time_format, time_zone } =
        event_fields;
    let mut lines = vec![format!("the message is read from {}", list(message_fields, ", else "))];
    match clock {
        Clock::Arrival => lines.push("throttles run on the time of arrival".into()),
        Clock::Event => lines.extend([
            format!(
                "throttles run on each event's own time, from {}{}{}",
                list(time_fields, ", else "),
                if *finds_time_in_lines { ", else the start of the line" } else { "" },
                time_format.as_ref().map(|it| format!(", written as {}", it.as_str())).unwrap_or_default()
            ),
            format!("a time that names no zone is in {}", time_zone.describe()),
        ]),
    }
    lines.push(format!("a line longer than {} is refused", size(max_line_bytes as u128)));
    lines
}

fn list(fields: &[Path], separator: &str) -> String {
    fields.iter().map(Path::to_string).collect::<Vec<_>>().join(separator)
}
