//! Says what to write for a limit that a file spells as a flag does, or as another type of processor does.

use std::time::Duration;

use serde_json::Value;

use super::{Error, KeyPath, Unit, scalar};

/// Keys that people give a limit under. Only `threshold…`, and a quota's `limit`, are real.
#[rustfmt::skip]
const LIMIT_KEYS: [&str; 10] = [
    "threshold", "threshold_bytes", "rate", "rate_limit", "limit", "max", "max_events", "max_bytes", "bytes", "quota",
];
const PERIODS: [(u64, &str); 4] =
    [(3600, "hour"), (86_400, "day"), (604_800, "week"), (30 * 86_400, "month")];

/// The kinds of mapping that have hints.
#[derive(Clone, Copy, PartialEq)]
enum Mapping {
    Root,
    Throttle,
    Total,
    /// With its throttle's window, if that is valid.
    Override(Option<Duration>),
    Quota,
    QuotaOverride,
    QuotaLimit {
        counts_events: bool,
    },
}

/// A better error, if `error` is at such a key, or at a mapping that lacks a key because of one.
pub fn improve(tree: &Value, error: &Error) -> Option<Error> {
    // An error about the whole file says more than one about any of its keys.
    error.path.keys().next()?;
    let hint_at = |path: KeyPath| {
        let key = path.keys().next_back()?.trim_start_matches('-').replace('-', "_");
        let mapping = Mapping::at(tree, &path.parent())?;
        Some(path.error(mapping.hint(&key, path.get(tree))?))
    };
    let mut keys = error.path.get(tree).as_object().into_iter().flat_map(|entries| entries.keys());
    hint_at(error.path.clone()).or_else(|| keys.find_map(|key| hint_at(error.path.key(key))))
}

impl Mapping {
    fn at(tree: &Value, path: &KeyPath) -> Option<Self> {
        let Some(key) = path.keys().next_back() else { return Some(Self::Root) };
        let owner = if key == "overrides" { path.parent().parent() } else { path.parent() };
        Some(match (key, path.get(tree)["type"].as_str()) {
            ("processors", Some("throttle")) => Self::Throttle,
            ("processors", Some("quota")) => Self::Quota,
            _ => match (Self::at(tree, &owner)?, key) {
                (Self::Throttle, "total") => Self::Total,
                (Self::Throttle, "overrides") => Self::Override(window(&text(&owner.get(tree)["window"]))),
                (Self::Quota, "overrides") => Self::QuotaOverride,
                (Self::Quota | Self::QuotaOverride, "limit") => {
                    Self::QuotaLimit { counts_events: path.get(tree)["enforce"] == "events" }
                }
                _ => return None,
            },
        })
    }

    fn hint(self, key: &str, value: &Value) -> Option<String> {
        let is_throttle = matches!(self, Self::Throttle | Self::Total | Self::Override(_));
        match (self, key, Rate::read(&text(value))) {
            (Self::Throttle, "total", Some(rate)) => {
                Some(format!("a total is a mapping; write `total: {{{}}}`", rate.as_keys(key).join(", ")))
            }
            (_, "burst", Some(Rate { amount, unit: Unit::Bytes, window: None, .. })) if is_throttle => {
                Some(format!("`burst` counts events; for a size, write `burst_bytes: {amount}`"))
            }
            (.., Some(rate)) if LIMIT_KEYS.contains(&key) => self.hint_for_rate(key, &rate),
            _ => self.other_key(key, value).map(|fix| format!("unknown key; {fix}")),
        }
    }

    fn hint_for_rate(self, key: &str, rate: &Rate) -> Option<String> {
        let is_real = match self {
            Self::Throttle | Self::Total | Self::Override(_) => key.starts_with("threshold"),
            _ => key == "limit" && self != Self::Root,
        };
        let problem = match (is_real, &rate.window, key, rate.unit) {
            (false, ..) => "unknown key",
            (_, Some(_), ..) => "this key takes no rate",
            (.., "threshold", Unit::Bytes) => "`threshold` counts events",
            (.., Unit::Bytes) if self == (Self::QuotaLimit { counts_events: true }) => {
                "`enforce: events` takes no size"
            }
            (.., "limit", _) if matches!(self, Self::Quota | Self::QuotaOverride) => "say what is counted",
            _ => return None,
        };
        let (keys, enforce) = (rate.as_keys(key), rate.unit_under(key).1);
        let limit = format!("`limit: {{enforce: {enforce}, limit: {}}}`", rate.amount);
        let fix = match (self, &rate.window) {
            (Self::Root, _) => format!("write `processors: [{{type: throttle, {}}}]`", keys.join(", ")),
            (Self::Override(Some(own)), Some((_, given))) => {
                let count =
                    (rate.count as f64 * own.div_duration_f64(*given)).round().max(rate.count.min(1) as f64);
                let amount = if own == *given { rate.amount.clone() } else { count.to_string() };
                format!(
                    "an override has its throttle's window, so write `{}: {amount}`",
                    rate.unit_under(key).0
                )
            }
            (Self::Override(_), _) => format!("write `{}`", keys[0]),
            (Self::Throttle | Self::Total, _) => format!("write `{}`", keys.join("` and `")),
            (_, None) => format!("write {limit}"),
            (_, Some((_, length))) => match period(*length) {
                Some(period) => format!("write {limit}, and give the quota `period: {period}`"),
                None => format!(
                    "a quota counts by the hour, day, week or month, so use a throttle with `{}`",
                    keys.join("` and `")
                ),
            },
        };
        Some(format!("{problem}; {fix}"))
    }

    /// For the name of a flag, or a key that belongs elsewhere.
    fn other_key(self, key: &str, value: &Value) -> Option<String> {
        let is_processor = matches!(self, Self::Throttle | Self::Quota);
        let length = window(&text(value));
        let fix = match (self, key) {
            (Self::Throttle | Self::Total, "period" | "per" | "interval" | "window_secs") => {
                return Some(format!("write `window: {}`", length.map_or("1m".into(), short)));
            }
            (Self::Quota, "window" | "per" | "interval") => {
                return Some(format!("write `period: {}`", length.and_then(period).unwrap_or("day")));
            }
            (Self::Throttle | Self::Total | Self::Override(_), "rate" | "limit") => "write `threshold: 1000`",
            (Self::Override(_), "window") => {
                "an override has its throttle's window; scale its `threshold` to that"
            }
            (Self::QuotaOverride | Self::QuotaLimit { .. }, "period") => {
                "`period` is a key of the quota itself"
            }
            (Self::QuotaOverride, "include") => "write `fields: [{name: team, value: payments}]`",
            (Self::Throttle, "partition_fields") => "write `group_by`",
            (Self::Quota, "group_by") => "write `partition_fields`",
            (Self::Throttle, "by_pattern") => "write `group_by_pattern: true`",
            (Self::Throttle, "delay") => "write `overflow_action: delay`",
            (Self::Throttle | Self::Quota | Self::Override(_), "filter" | "query") => "write `include`",
            (_, "dry_run") if is_processor => "write `overflow_action: no_action`",
            (_, "overflow" | "archive") if is_processor => {
                "write `overflow_action: overflow_routing`, and list a file or an archive under `overflow` at the top level"
            }
            (Self::Root, "dry_run") => "give the flag --dry-run, or a processor `overflow_action: no_action`",
            (Self::Root, "archive") => "write `overflow: [{type: archive, path: excess}]`",
            (Self::Root, "listen") => "write `sources: [{type: tcp, address: \"127.0.0.1:9000\"}]`",
            (Self::Root, "connect") => "write `sinks: [{type: tcp, address: \"logs.internal:9000\"}]`",
            (Self::Root, "legacy_syntax") => "write `use_legacy_search_syntax: true`",
            (
                Self::Root,
                "follow" | "format" | "regex" | "multiline_start" | "multiline_message" | "unwrap",
            ) => "it is a key of each entry of `sources`",
            (Self::Root, "include" | "exclude" | "group_by" | "window" | "burst" | "total" | "summary") => {
                "it is a key of an entry of `processors`"
            }
            (Self::Root, "threads" | "quiet" | "report" | "watch_config") => "it is a flag only",
            _ => return None,
        };
        Some(fix.into())
    }
}

/// `100`, `10MB` or `100/s`.
struct Rate {
    amount: String,
    count: u64,
    unit: Unit,
    /// As a file would have it, and its length.
    window: Option<(String, Duration)>,
}

impl Rate {
    fn read(text: &str) -> Option<Self> {
        let text = text.replace(" per ", "/");
        let (amount, window) = match text.split_once('/') {
            Some((amount, per)) => (amount.trim(), Some(window(per)?)),
            None => (text.trim(), None),
        };
        let count = scalar::size(amount).ok()?;
        let (amount, unit) = if amount.ends_with(['B', 'b']) {
            (amount.into(), Unit::Bytes)
        } else {
            (count.to_string(), Unit::Events)
        };
        Some(Self { amount, count, unit, window: window.map(|length| (short(length), length)) })
    }

    /// The throttle's key and the quota's `enforce` for it, when it was written under `key`.
    fn unit_under(&self, key: &str) -> (&'static str, &'static str) {
        match self.unit == Unit::Bytes || key.ends_with("bytes") {
            true => ("threshold_bytes", "bytes"),
            false => ("threshold", "events"),
        }
    }

    fn as_keys(&self, key: &str) -> Vec<String> {
        let window = self.window.iter().map(|(text, _)| format!("window: {text}"));
        [format!("{}: {}", self.unit_under(key).0, self.amount)].into_iter().chain(window).collect()
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.as_number().map(ToString::to_string).unwrap_or_default(), Into::into)
}

/// Also reads the bare unit of `100/s` and `5GB/month`.
fn window(text: &str) -> Option<Duration> {
    let text = text.trim();
    let named = PERIODS.iter().find(|(_, name)| *name == text).map(|period| Duration::from_secs(period.0));
    let length =
        named.or_else(|| scalar::duration(text).or_else(|_| scalar::duration(&format!("1{text}"))).ok());
    length.filter(|length| !length.is_zero() && !text.is_empty())
}

fn period(length: Duration) -> Option<&'static str> {
    PERIODS.iter().find(|period| Duration::from_secs(period.0) == length).map(|period| period.1)
}

/// In the largest unit that divides it.
fn short(length: Duration) -> String {
    let units = [(86_400, "d"), (3600, "h"), (60, "m")];
    match units
        .iter()
        .find(|(seconds, _)| length.subsec_nanos() == 0 && length.as_secs().is_multiple_of(*seconds))
    {
        Some((seconds, unit)) => format!("{}{unit}", length.as_secs() / seconds),
        None => format!("{}s", length.as_secs_f64()),
    }
}
