//! From a tree to something that tests events quickly.

mod bounded;
mod fold;
mod free_text;
mod needles;
mod values;
mod wildcard;

use hashbrown::HashMap;

use self::bounded::BoundedSearch;
use self::free_text::TextSearch;
use self::values::{ValueSet, test_text};
use super::Query;
use super::tree::{Kind, Node, Subject, Test};
use crate::event::{Event, Field, FieldSet, Value};

/// A compiled query. Threads that share it share nothing that changes.
#[derive(Debug)]
pub struct Matcher(Check);

impl Matcher {
    /// Also adds what the query reads to `fields`.
    pub fn compile(query: &Query, fields: &mut FieldSet) -> Self {
        Self(Check::compile(&query.tree, fields))
    }

    #[inline]
    pub fn matches(&self, event: &Event) -> bool {
        self.0.holds(event)
    }
}

#[derive(Debug)]
enum Check {
    All(Vec<Check>),
    Any(Vec<Check>),
    Not(Box<Check>),
    Exists(Source),
    Value(Source, Box<ValueSet>),
    Text(Source, Box<TextSearch>),
    Bounded(Source, Box<BoundedSearch>),
}

impl Check {
    fn compile(node: &Node, fields: &mut FieldSet) -> Self {
        match node {
            Node::All(nodes) => Self::all(nodes, fields),
            Node::Any(nodes) => Self::any(nodes, fields),
            Node::Not(node) => Self::Not(Self::compile(node, fields).into()),
            Node::Term(..) => Self::any([node], fields),
        }
    }

    /// `-a -b` becomes `-(a OR b)`, whose terms can be merged.
    fn all(nodes: &[Node], fields: &mut FieldSet) -> Self {
        let (mut checks, mut forbidden) = (Vec::new(), Vec::new());
        for node in nodes {
            match node {
                Node::Not(node) => forbidden.push(&**node),
                node => checks.push(Self::compile(node, fields)),
            }
        }
        if !forbidden.is_empty() {
            checks.push(Self::Not(Self::any(forbidden, fields).into()));
        }
        Self::join(checks, Self::All)
    }

    /// The terms on one subject are merged, so that its value is looked at once.
    fn any<'a>(nodes: impl IntoIterator<Item = &'a Node>, fields: &mut FieldSet) -> Self {
        let mut checks = Vec::new();
        let mut subjects: Vec<(&Subject, Vec<&Test>)> = Vec::new();
        let mut places = HashMap::new();
        for node in nodes {
            let Node::Term(subject, test) = node else {
                checks.push(Self::compile(node, fields));
                continue;
            };
            let place = *places.entry(subject).or_insert_with(|| {
                subjects.push((subject, Vec::new()));
                subjects.len() - 1
            });
            subjects[place].1.push(test);
        }
        for (subject, tests) in subjects {
            let source = Source::of(subject, fields);
            checks.extend(tests.contains(&&Test::Exists).then_some(Self::Exists(source)));
            checks.extend(ValueSet::of(&tests).map(|set| Self::Value(source, set.into())));
            checks.extend(TextSearch::of(&tests).map(|search| Self::Text(source, search.into())));
            checks.extend(BoundedSearch::of(&tests).map(|search| Self::Bounded(source, search.into())));
        }
        Self::join(checks, Self::Any)
    }

    fn join(mut checks: Vec<Self>, wrap: fn(Vec<Self>) -> Self) -> Self {
        // A cheap check may settle the matter first.
        checks.sort_by_cached_key(Self::searches_text);
        if checks.len() == 1 { checks.remove(0) } else { wrap(checks) }
    }

    fn searches_text(&self) -> bool {
        match self {
            Self::All(checks) | Self::Any(checks) => checks.iter().any(Self::searches_text),
            Self::Not(check) => check.searches_text(),
            Self::Exists(_) | Self::Value(..) => false,
            Self::Text(..) | Self::Bounded(..) => true,
        }
    }

    fn holds(&self, event: &Event) -> bool {
        match self {
            Self::All(checks) => checks.iter().all(|check| check.holds(event)),
            Self::Any(checks) => checks.iter().any(|check| check.holds(event)),
            Self::Not(check) => !check.holds(event),
            Self::Exists(source) => source.any(event, |_| true),
            Self::Value(source, set) => source.any(event, |value| value.any_element(|value| set.has(value))),
            Self::Bounded(source, search) => {
                source.any(event, |value| test_text(value, |text| search.finds(text)))
            }
            Self::Text(source, search) => {
                source.any(event, |value| value.any_element(|value| search.finds(value)))
            }
        }
    }
}

/// Where a subject's values are in an event.
#[derive(Clone, Copy, Debug)]
enum Source {
    Field(Field),
    Message,
    /// `None` stands for the message.
    Only(Kind, Option<Field>),
}

impl Source {
    fn of(subject: &Subject, fields: &mut FieldSet) -> Self {
        match subject {
            Subject::Field(path) => Self::Field(fields.add(path)),
            Subject::Only(kind, subject) => match Self::of(subject, fields) {
                Self::Field(field) => Self::Only(*kind, Some(field)),
                _ => Self::Only(*kind, None),
            },
            Subject::Message => {
                fields.add_message();
                Self::Message
            }
        }
    }

    #[inline]
    fn any(self, event: &Event, test: impl FnMut(Value) -> bool) -> bool {
        let value = match self {
            Self::Field(field) => return event.any(field, test),
            Self::Message => event.message(),
            Self::Only(kind, field) => only(kind, field, event),
        };
        value.is_some_and(test)
    }
}

fn only<'a>(kind: Kind, field: Option<Field>, event: &Event<'a>) -> Option<Value<'a>> {
    field.map_or_else(|| event.message(), |field| event.outside_arrays(field)).filter(|value| match value {
        Value::Text(_) | Value::Escaped(_) => matches!(kind, Kind::String | Kind::Scalar | Kind::Anything),
        Value::Number(_) => matches!(kind, Kind::Number | Kind::Scalar | Kind::Anything),
        Value::Bool(_) => matches!(kind, Kind::Scalar | Kind::Anything),
        Value::Array(_) => matches!(kind, Kind::Array | Kind::Anything),
        Value::Null | Value::Object(_) => kind == Kind::Anything,
    })
}
