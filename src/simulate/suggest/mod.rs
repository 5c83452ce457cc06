//! Writes a pipeline file in which each throttle has a limit for each group.

mod group_query;
mod limits;
mod secrets;
mod yaml;

use serde_json::{Map, Value, json};

use self::limits::{GroupLimits, HEADROOM, Need};
use self::yaml::comment_on;
use super::Simulation;
use super::report::format::{amount, count_with_noun, duration, duration_in_words};
use super::report::period;
use super::stats::{ProcessorStats, STORM_FACTOR};
use crate::config::{OverflowAction, ProcessorConfig, TESTS_KEY, Unit, processor_trees};
use crate::query::Syntax;

pub struct SuggestedFile {
    pub text: String,
    /// What the user should know before using it.
    pub warnings: Vec<String>,
}

/// Why a processor's limit stays as it is, or `None` if one can be suggested.
pub fn obstacle(processor: &ProcessorConfig) -> Option<&'static str> {
    match processor.throttle() {
        None => Some("is not a throttle"),
        Some(_) if !processor.enabled => Some("is disabled"),
        Some(throttle) if throttle.adapt.is_some() => Some("adapts, so each group has its own limit already"),
        Some(throttle) if throttle.limit.allowances().any(|(_, it)| it.threshold == 0) => {
            Some("has a threshold of 0, which is taken to be meant")
        }
        Some(_) => None,
    }
}

/// Makes text stand for itself in a pipeline file, where `$` can start a variable.
pub fn escape_variables(tree: &mut Value) {
    match tree {
        Value::String(text) if text.contains("${") || text.contains("$$") => *text = text.replace('$', "$$"),
        Value::Array(items) => items.iter_mut().for_each(escape_variables),
        Value::Object(entries) => entries.values_mut().for_each(escape_variables),
        _ => {}
    }
}

/// `tree` holds the settings that were simulated as a file would, with no variable filled in.
pub fn file(simulation: &Simulation, mut tree: Value, syntax: Syntax) -> SuggestedFile {
    let mut warnings = secrets::replace_with_variables(&mut tree);
    let (mut suggested, mut has_cut_before) = (Vec::new(), false);
    for stats in &simulation.processors {
        let id = &stats.settings.id;
        let limits = GroupLimits::of(stats, syntax);
        match &limits {
            Some(limits) => {
                warnings.extend(limits.warnings.iter().map(|warning| format!("{id}: {warning}")));
                warnings.extend(has_cut_before.then(|| {
                    format!(
                        "{id}: its limits fit what the throttles before it passed under their old limits; run \
                         --suggest on the new file to check them"
                    )
                }));
                has_cut_before |=
                    stats.whole.counts.excess > 0 && !stats.settings.has_action(OverflowAction::NoAction);
            }
            None if stats.settings.throttle().is_some() => {
                let reason = obstacle(&stats.settings).unwrap_or("had no event under its own limit");
                warnings.push(format!("{id}: its limit stays as it was, since it {reason}"));
            }
            None => {}
        }
        suggested.push((stats, limits));
    }
    // An export may list its processors twice, under two keys.
    for (throttle, (stats, limits)) in processor_trees(&mut tree).zip(suggested.iter().cycle()) {
        limits.iter().for_each(|limits| write_limits(throttle, stats, limits));
    }
    if tree[TESTS_KEY].as_array().is_some_and(|tests| !tests.is_empty()) {
        warnings.push("the tests were written for the old limits; run `logweir test` on the new file".into());
    }
    let header = format!(
        "Suggested by `logweir simulate` for logs {}.\n\
         A limit is {HEADROOM} times the busiest ordinary window, rounded up. A window that holds more\n\
         than {STORM_FACTOR} times its group's usual peak is a storm, and does not count.",
        period(simulation.range())
    );
    SuggestedFile { text: yaml::document(&header, &tree), warnings }
}

fn write_limits(throttle: &mut Map<String, Value>, stats: &ProcessorStats, limits: &GroupLimits) {
    let per = duration_in_words(stats.window);
    let mut overrides =
        throttle.shift_remove("overrides").and_then(|it| it.as_array().cloned()).unwrap_or_default();
    for (threshold, burst) in limits.units.iter().map(|&unit| keys(unit)) {
        let old = [threshold, burst].map(|key| (key, throttle.shift_remove(key)));
        // The user's overrides keep what they inherited from the old limit.
        let limited = overrides.iter_mut().zip(1..).filter(|(_, tier)| !stats.settings.is_unlimited(*tier));
        for each in limited.filter_map(|(it, _)| it.as_object_mut()).filter(|it| !it.contains_key(threshold))
        {
            for (key, value) in old.iter().filter_map(|(key, value)| Some((*key, value.clone()?))) {
                each.entry(key).or_insert(value);
            }
        }
    }
    let window = throttle.shift_remove("window").filter(|it| !it.is_null());
    throttle.insert("window".into(), window.unwrap_or_else(|| duration(stats.window).into()));
    let storms = match limits.storms {
        0 => String::new(),
        groups => format!(" Storms in {groups} of them do not count."),
    };
    for (&unit, need) in limits.units.iter().zip(&limits.default) {
        let reason = match limits.fitting {
            1 => describe(unit, need, &per),
            groups => format!(
                "Fits {}. The busiest ordinarily peaks at {} per {per}.{storms}",
                count_with_noun(groups as u64, "group"),
                amount(unit, need.traffic.ordinary)
            ),
        };
        write_threshold(throttle, unit, need, reason);
    }
    for (query, needs) in &limits.overrides {
        let mut include = json!(query);
        escape_variables(&mut include);
        let mut entry = Map::from_iter([("include".into(), include)]);
        for (&unit, need) in limits.units.iter().zip(needs) {
            write_threshold(&mut entry, unit, need, describe(unit, need, &per));
        }
        overrides.push(entry.into());
    }
    if !overrides.is_empty() {
        throttle.insert("overrides".into(), overrides.into());
    }
}

fn keys(unit: Unit) -> (&'static str, &'static str) {
    match unit {
        Unit::Events => ("threshold", "burst"),
        Unit::Bytes => ("threshold_bytes", "burst_bytes"),
    }
}

fn write_threshold(entries: &mut Map<String, Value>, unit: Unit, need: &Need, reason: String) {
    let multiples = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1000, "kB")];
    let multiple = multiples.iter().find(|it| unit == Unit::Bytes && need.threshold.is_multiple_of(it.0));
    let value = multiple
        .map_or(json!(need.threshold), |(size, name)| json!(format!("{}{name}", need.threshold / size)));
    entries.extend([comment_on(keys(unit).0, reason), (keys(unit).0.into(), value)]);
}

fn describe(unit: Unit, Need { traffic, .. }: &Need, per: &str) -> String {
    let ordinary = amount(unit, traffic.ordinary);
    if traffic.is_brief {
        format!("Peaks at {ordinary} per {per}, but was seen too briefly to rule out a storm.")
    } else if traffic.peak > traffic.ordinary {
        format!(
            "Ordinarily peaks at {ordinary} per {per}. A storm of {} does not count.",
            amount(unit, traffic.peak)
        )
    } else {
        format!("Peaks at {ordinary} per {per}.")
    }
}
