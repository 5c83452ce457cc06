//! Reads an event once more, for what the engine does not keep: its fields, and each query's own answer.

use super::record::{Condition, ConditionKind, Content};
use crate::config::ProcessorConfig;
use crate::event::{Batch, Event, Field, FieldSet, Format, Path, Reader, Value};
use crate::query::{Matcher, Query};

pub struct Inspector {
    fields: FieldSet,
    reader: Reader,
    named: Vec<(Path, Field)>,
    /// Whether a processor searches the message or groups by it.
    shows_message: bool,
    /// One for each processor.
    selectors: Vec<Selector>,
}

struct Selector {
    conditions: Vec<(ConditionKind, Query, Matcher)>,
    group_by: Vec<(String, Field)>,
}

/// How an event stands to one processor.
pub struct Answers {
    /// Up to the first that spares the event.
    pub conditions: Vec<Condition>,
    pub missing_group_fields: Vec<String>,
}

impl Inspector {
    pub fn new(processors: &[ProcessorConfig], message_fields: &[Path]) -> Self {
        let (mut fields, mut named) = (FieldSet::new(message_fields), Vec::new());
        let mut shows_message = false;
        for config in processors.iter().filter(|config| config.enabled) {
            let priority = config.throttle().map(|throttle| &throttle.priority);
            let mut queries = config.queries();
            queries.extend(priority.iter().flat_map(|priority| priority.queries()).cloned());
            queries.iter().for_each(|query| drop(Matcher::compile(query, &mut fields)));
            shows_message |= config.groups_by_pattern() || !fields.message.is_empty();
            let paths = queries.iter().flat_map(Query::paths).chain(config.group_by.clone());
            for path in paths.chain(priority.and_then(|priority| priority.sample_by.clone())) {
                if !named.iter().any(|(known, _)| *known == path) {
                    let field = fields.add(&path);
                    named.push((path, field));
                }
            }
        }
        fields.add_message();
        let selectors = processors.iter().map(|config| Selector::new(config, &mut fields)).collect();
        Self { fields, reader: Reader::default(), named, shows_message, selectors }
    }

    /// The event's content, and its answers for each processor.
    pub fn inspect(&mut self, batch: &Batch, index: usize) -> (Content, Vec<Answers>) {
        let (alone, mut inspected) = (batch.subset(&[index as u32]), Default::default());
        let format = &alone.layout().format;
        let lines = matches!(format, Format::Records(_)).then(|| alone.to_lines(&[0])).flatten();
        let lines = lines.as_ref().unwrap_or(&alone);
        self.reader.read(&self.fields, &alone, |_, event| {
            let named = self.named.iter().map(|(path, field)| (path.to_string(), values(event, *field)));
            let mut fields: Vec<_> = named.collect();
            let is_line =
                |value| matches!(value, Value::Text(text) | Value::Coloured(text) if text == event.line());
            let is_unparsed = event.message().is_some_and(is_line)
                && match format {
                    Format::Json => true,
                    // In some of these the whole line is the message even if it has fields.
                    Format::Other(_) => !fields.is_empty() && fields.iter().all(|(_, it)| it.is_empty()),
                    _ => false,
                };
            if self.shows_message && !fields.iter().any(|(name, _)| name == "message") {
                fields.push(("message".into(), event.message().map(text_of).into_iter().collect()));
            }
            let text = String::from_utf8_lossy(&lines.bytes()[lines.span(0)]).into_owned();
            let answers = self.selectors.iter().map(|selector| selector.answer(event)).collect();
            inspected = (Content { text, fields, is_unparsed }, answers);
        });
        inspected
    }
}

impl Selector {
    fn new(config: &ProcessorConfig, fields: &mut FieldSet) -> Self {
        let kind_of = |query| match std::ptr::eq(query, &config.include) {
            true => ConditionKind::Include,
            false => ConditionKind::ProcessorGroup,
        };
        let conditions = config.conditions().map(|query| (kind_of(query), query));
        let conditions = conditions.chain(config.exclude.iter().map(|query| (ConditionKind::Exclude, query)));
        Self {
            conditions: conditions
                .map(|(kind, it)| (kind, it.clone(), Matcher::compile(it, fields)))
                .collect(),
            group_by: config.group_by.iter().map(|path| (path.to_string(), fields.add(path))).collect(),
        }
    }

    fn answer(&self, event: &Event) -> Answers {
        let mut conditions: Vec<Condition> = Vec::new();
        for (kind, query, matcher) in &self.conditions {
            if !conditions.last().is_some_and(Condition::spares_event) {
                conditions.push(Condition {
                    kind: *kind,
                    query: query.clone(),
                    matches: matcher.matches(event),
                });
            }
        }
        let missing = self.group_by.iter().filter(|(_, field)| !event.any(*field, |it| it != Value::Null));
        Answers { conditions, missing_group_fields: missing.map(|(name, _)| name.clone()).collect() }
    }
}

fn values(event: &Event, field: Field) -> Vec<String> {
    let mut values = Vec::new();
    event.any(field, |value| {
        values.push(text_of(value));
        false
    });
    values
}

fn text_of(value: Value) -> String {
    String::from_utf8_lossy(&value.text()).into_owned()
}
