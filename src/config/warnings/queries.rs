//! Warnings about a processor's queries: blanks, slips, and overrides that no event can reach.

use super::warning::{Owner, Warning, key};
use crate::config::{KeyPath, Pipeline, shorten};
use crate::query::{self, Query, Unreachable};

const BLANK_INCLUDE: &str = "a blank query matches every event; give one, or write \"*\" if that is meant";
const BLANK_EXCLUDE: &str = "a blank query here spares no event; give one, or remove the key";

pub fn of_processor(pipeline: &Pipeline, place: usize) -> Vec<Warning> {
    let processor = &pipeline.processors[place];
    let mut queries = vec![(key("include"), &processor.include)];
    queries.extend(processor.exclude.iter().map(|query| (key("exclude"), query)));
    if let Some(throttle) = processor.throttle() {
        let (overrides, priority) = (throttle.overrides.iter(), &throttle.priority);
        let include = |list: KeyPath, index| list.index(index).key("include");
        queries.extend(overrides.enumerate().map(|(n, it)| (include(key("overrides"), n), &it.include)));
        queries.extend(priority.prefer.iter().enumerate().map(|(n, it)| (key("prefer").index(n), it)));
        let weights = priority.weights.iter().enumerate();
        queries.extend(weights.map(|(n, it)| (include(key("total").key("weights"), n), &it.include)));
    }
    let mut found: Vec<_> = (queries.into_iter())
        .flat_map(|(key, query)| problems(query).into_iter().map(move |problem| (key.clone(), problem)))
        .collect();
    if processor.written.get("include").is_some_and(|value| value.is_null()) {
        found.push((key("include"), BLANK_INCLUDE.into()));
    }
    if processor.written.contains_key("exclude") && processor.exclude.is_none() {
        found.push((key("exclude"), BLANK_EXCLUDE.into()));
    }
    let found = found.into_iter().map(|(key, problem)| Owner::Processor(place).warn(pipeline, key, problem));
    found.chain(unreachable_overrides(pipeline, place)).collect()
}

/// `place` is that of one of the group's processors.
pub fn of_group(pipeline: &Pipeline, place: usize) -> Vec<Warning> {
    let Some(group) = &pipeline.processors[place].processor_group else { return Vec::new() };
    let found =
        problems(&group.include).into_iter().chain(group.has_null_include.then(|| BLANK_INCLUDE.into()));
    found.map(|problem| Owner::GroupOf(place).warn(pipeline, key("include"), problem)).collect()
}

fn problems(query: &Query) -> Vec<String> {
    if query.source().trim().is_empty() { vec![BLANK_INCLUDE.into()] } else { query.slip_warnings() }
}

fn unreachable_overrides(pipeline: &Pipeline, place: usize) -> Vec<Warning> {
    let (processor, owner) = (&pipeline.processors[place], Owner::Processor(place));
    if !processor.takes("overrides") {
        return Vec::new();
    }
    let overrides: Vec<_> =
        processor.kind.settings().overrides(processor).into_iter().map(|it| it.0).collect();
    let conditions: Vec<_> = processor.conditions().collect();
    let quoted = |query: &Query| format!("`{}`", shorten(query.source()));
    let named = |&place: &usize| format!("overrides[{place}] ({})", quoted(&overrides[place]));
    let describe = |(place, reason)| {
        let rests_on = if let Unreachable::OutsideCondition(_) = reason { &["include"][..] } else { &[] };
        let why = match reason {
            Unreachable::Duplicate(first) => {
                format!("it repeats {}, and the first match wins; keep one of the two", named(&first))
            }
            Unreachable::Shadowed(earlier) => format!(
                "its events all go to {}{}, and the first match wins; move it before overrides[{}]",
                earlier.iter().take(3).map(named).collect::<Vec<_>>().join(" or "),
                if earlier.len() > 3 { " or others" } else { "" },
                earlier[0]
            ),
            Unreachable::Excluded => format!(
                "`exclude` ({}) lets all its events pass; narrow that query, or remove the override",
                processor.exclude.as_ref().map(quoted).unwrap_or_default()
            ),
            Unreachable::OutsideCondition(condition) => format!(
                "`include` ({}) selects none of its events; widen that query, or remove the override",
                quoted(conditions[condition])
            ),
        };
        let problem = format!("the override for {} never applies, since {why}", quoted(&overrides[place]));
        owner.warn(pipeline, key("overrides").index(place), problem).resting_on(rests_on)
    };
    query::unreachable(&overrides, &conditions, processor.exclude.as_ref())
        .into_iter()
        .map(describe)
        .collect()
}
