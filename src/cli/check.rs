//! Says in plain words what a pipeline would do.

use std::time::Duration;

use jiff::fmt::friendly::SpanPrinter;

use super::endpoints::{sink, source};
use super::units::size;
use crate::config::{
    Allowance, Api, Clock, DailyLimit, EventFields, FlowControl, Limit, OverflowAction, Pipeline, Processor,
    ProcessorKind, Quota, Scope, Throttle, Unit,
};
use crate::event::Path;
use crate::query::Syntax;

const DAY: Duration = Duration::from_secs(86_400);
const PERIODS: [(u64, &str, &str); 4] =
    [(1, "a", "second"), (60, "a", "minute"), (3600, "an", "hour"), (DAY.as_secs(), "a", "day")];

pub fn describe(pipeline: &Pipeline) -> String {
    let mut sections = vec![section("sources", pipeline.sources.iter().map(source))];
    if pipeline.has_listener() {
        sections.push(section("flow control", flow_control(pipeline.flow_control)));
    }
    sections.push(section("events", events(&pipeline.event_fields, pipeline.max_line_bytes)));
    if pipeline.syntax == Syntax::Legacy {
        sections.push(section(
            "queries",
            ["in the older syntax: `@name` is a field, and `key:value` a tag".into()],
        ));
    }
    sections.extend(pipeline.processors.iter().map(|each| processor(each, pipeline)));
    sections.push(section("sinks", pipeline.sinks.iter().flat_map(sink)));
    if !pipeline.overflow.is_empty() {
        sections.push(section("overflow sinks", pipeline.overflow.iter().flat_map(sink)));
    }
    sections.extend(pipeline.api.iter().map(|settings| section("api", api(settings))));
    sections.concat()
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    // A query may span lines, and a name may hold anything.
    let one_line = |text: &str| text.trim().replace(char::is_control, " ");
    let body: String = lines.into_iter().map(|line| format!("  {}\n", one_line(&line))).collect();
    format!("{}\n{body}", one_line(heading))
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

fn api(Api { address, token, quotas }: &Api) -> [String; 3] {
    [
        format!("listens on {address}"),
        match token {
            Some(_) => "every route but /healthz, /readyz and /metrics needs the token".into(),
            None => "there is no token, so any user of this machine may change the limits".into(),
        },
        format!("at most {} reads and {} writes a minute", quotas.reads_per_minute, quotas.writes_per_minute),
    ]
}

fn events(event_fields: &EventFields, max_line_bytes: usize) -> [String; 3] {
    let time = match (event_fields.clock, &event_fields.time_format) {
        (Clock::Arrival, _) => "throttles run on the time of arrival".into(),
        (Clock::Event, format) => format!(
            "throttles run on each event's own time, from {}{}",
            list(&event_fields.time_fields, ", else "),
            format.as_ref().map(|format| format!(", written as {format}")).unwrap_or_default()
        ),
    };
    let message = format!("the message is read from {}", list(&event_fields.message_fields, ", else "));
    [message, time, format!("a line longer than {} is refused", size(max_line_bytes as u128))]
}

fn processor(processor: &Processor, pipeline: &Pipeline) -> String {
    let (type_name, limits) = match &processor.kind {
        ProcessorKind::Throttle(settings) => ("throttle", throttle(processor, settings)),
        ProcessorKind::Quota(settings) => ("quota", quota(processor, settings, pipeline)),
    };
    let mut heading = format!("{type_name} `{}`", processor.id);
    heading.extend(processor.display_name.iter().map(|name| format!(" ({name})")));
    if !processor.enabled {
        heading.push_str(" is disabled; if it were enabled");
    }
    let mut lines = vec![selection(processor)];
    lines.extend(limits);
    if let (Scope::Fleet, Some(store)) = (processor.scope, &pipeline.store) {
        lines.push(format!(
            "the fleet is every worker that uses {store}; in an outage each enforces an equal share"
        ));
    }
    if !processor.group_by.is_empty() {
        let fate = if processor.ignore_when_missing {
            "passes uncounted"
        } else {
            "is grouped with the others that do"
        };
        lines.push(format!("an event that lacks {} {fate}", list(&processor.group_by, " or ")));
    }
    lines.push(format!("the excess is {}", fate(processor.overflow_action)));
    if let (ProcessorKind::Throttle(throttle), OverflowAction::Delay) =
        (&processor.kind, processor.overflow_action)
    {
        lines.push(format!("with {} held, the sources wait", size(throttle.max_delay_bytes as u128)));
    }
    let summary = |every| format!("every {} and at the end, summary events say who had excess", span(every));
    lines.extend(processor.summary.map(summary));
    section(&heading, lines)
}

fn selection(Processor { include, exclude, .. }: &Processor) -> String {
    let taken = match include.is_everything() {
        true => "every event".to_owned(),
        false => format!("events that match `{}`", include.source()),
    };
    let spared = exclude.as_ref().map(|query| format!(", except those that match `{}`", query.source()));
    format!("applies to {taken}{}", spared.unwrap_or_default())
}

fn groups(processor: &Processor) -> String {
    let pattern = processor.groups_by_pattern().then(|| "message pattern".to_owned());
    let parts: Vec<_> = processor.group_by.iter().map(Path::to_string).chain(pattern).collect();
    let scope = if processor.scope == Scope::Fleet { "across the fleet" } else { "on each worker" };
    match parts.as_slice() {
        [] => format!("for all of them together, {scope}"),
        [part] => format!("for each {part}, {scope}"),
        parts => format!("for each combination of {}, {scope}", parts.join(" and ")),
    }
}

fn fate(action: OverflowAction) -> &'static str {
    match action {
        OverflowAction::Drop => "dropped",
        OverflowAction::NoAction => "counted, and passes",
        OverflowAction::OverflowRouting => "sent to the overflow sinks",
        OverflowAction::Delay => "held, and released at the rate",
    }
}

fn throttle(processor: &Processor, throttle: &Throttle) -> Vec<String> {
    let mut lines = rates(&groups(processor), &throttle.limit);
    for rule in &throttle.overrides {
        let name = rule.id.as_ref().map(|id| format!(" `{id}`")).unwrap_or_default();
        lines.extend(rates(&format!("override{name} for `{}`", rule.include.source()), &rule.limit));
    }
    let has_groups = processor.has_groups();
    if let Some(total) = &throttle.total {
        lines.extend(rates("in total, on each worker", total));
        lines.extend(
            has_groups.then(|| format!("the total is shared fairly, with a part {}", groups(processor))),
        );
    }
    if has_groups {
        lines.push(format!("past {} groups, new groups share one bucket", processor.max_groups));
    }
    lines
}

fn rates(subject: &str, limit: &Limit) -> Vec<String> {
    let mut allowances = [(Unit::Events, limit.events), (Unit::Bytes, limit.bytes)];
    if let Some(&zero) =
        allowances.iter().find(|(_, allowance)| allowance.is_some_and(|it| it.threshold == 0))
    {
        allowances = [zero, (Unit::Bytes, None)];
    }
    let given =
        allowances.into_iter().filter_map(|(unit, allowance)| Some(rate(unit, allowance?, limit.window)));
    [subject, "and also"].iter().zip(given).map(|(lead, rate)| format!("{lead}: {rate}")).collect()
}

fn rate(unit: Unit, Allowance { threshold, burst }: Allowance, window: Duration) -> String {
    if threshold == 0 {
        return "nothing is admitted".into();
    }
    // The shortest period in which at least one passes is the easiest to picture.
    let in_period = |seconds: u64| threshold as f64 * seconds as f64 / window.as_secs_f64();
    let (seconds, article, period) =
        PERIODS.into_iter().find(|(n, ..)| in_period(*n) >= 1.0).unwrap_or(PERIODS[3]);
    let most = u128::from(threshold) + u128::from(burst);
    let (burst, steady, most) = match unit {
        Unit::Events => (burst.to_string(), rounded(in_period(seconds)), most.to_string()),
        Unit::Bytes => (size(burst.into()), size(in_period(seconds).round() as u128), size(most)),
    };
    format!("{burst} at once, then {steady} {article} {period}; at most {most} in any {}", span(window))
}

fn quota(processor: &Processor, quota: &Quota, pipeline: &Pipeline) -> Vec<String> {
    let mut lines = vec![format!("{}: {}, from midnight UTC", groups(processor), daily(quota.limit))];
    for rule in &quota.overrides {
        let fields: Vec<_> = rule.fields.iter().map(|(path, value)| format!("{path} is `{value}`")).collect();
        lines.push(format!("override where {}: {}", fields.join(" and "), daily(rule.limit)));
    }
    let place = match processor.scope {
        Scope::Worker => pipeline.data_dir.as_ref().map(|directory| directory.display().to_string()),
        Scope::Fleet => Some("the store".into()),
    };
    let place = place.as_deref().unwrap_or("the user's state directory");
    lines.push(format!("usage is kept under the name `{}` in {place}", quota.name));
    if !processor.group_by.is_empty() {
        let fate = fate(quota.too_many_buckets_action);
        lines.push(format!("past {} partitions, an event of a new one is {fate}", processor.max_groups));
    }
    lines
}

fn daily(DailyLimit { enforce, limit }: DailyLimit) -> String {
    match enforce {
        Unit::Events => format!("{limit} event{} a day", if limit == 1 { "" } else { "s" }),
        Unit::Bytes => format!("{} a day", size(limit.into())),
    }
}

fn list(fields: &[Path], separator: &str) -> String {
    fields.iter().map(Path::to_string).collect::<Vec<_>>().join(separator)
}

fn rounded(number: f64) -> String {
    let decimals = if number < 1.0 { 3 } else { 1 };
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn span(length: Duration) -> String {
    match PERIODS.iter().find(|(seconds, ..)| Duration::from_secs(*seconds) == length) {
        Some((.., period)) => (*period).to_owned(),
        None if length.as_nanos().is_multiple_of(DAY.as_nanos()) => {
            format!("{}d", length.as_secs() / DAY.as_secs())
        }
        None => SpanPrinter::new().unsigned_duration_to_string(&length),
    }
}
