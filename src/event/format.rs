//! A format says how the fields of a line are written. Those other than JSON and text are in `formats/`.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::container::Runtime;
use super::{AddedField, Codec, FieldSet, Support, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Format {
    /// It has a variant of its own so that its lines are read with no dynamic call.
    #[default]
    Json,
    /// No fields; the whole line is the message.
    Text,
    /// A long line is cut into several, which are one event.
    Container(Runtime),
    Records(&'static dyn Codec),
    Other(Arc<ParserFactory>),
}

impl Format {
    /// `description` is shown to users, and formats with equal descriptions count as equal, so it must
    /// include every setting. `new_parser` is called once for each thread and set of fields.
    pub(super) fn new<P: LineParser + 'static>(
        description: &str,
        new_parser: impl Fn(&FieldSet) -> P + Send + Sync + 'static,
    ) -> Self {
        let new_parser: NewParser = Box::new(move |fields| Box::new(new_parser(fields)));
        Self::Other(Arc::new(ParserFactory {
            description: description.into(),
            regex: None,
            editor: None,
            new_parser,
        }))
    }

    pub(super) fn with_editor(self, editor: &'static dyn LineEditor) -> Self {
        self.with(|factory| factory.editor = Some(editor))
    }

    pub(super) fn with_regex(self, regex: &str) -> Self {
        self.with(|factory| factory.regex = Some(regex.into()))
    }

    /// For a format that has just been made with [`new`](Self::new).
    fn with(mut self, change: impl FnOnce(&mut ParserFactory)) -> Self {
        if let Self::Other(factory) = &mut self {
            change(Arc::get_mut(factory).expect("nothing shares it yet"));
        }
        self
    }

    /// The expression whose captures are its fields, if it has one.
    pub fn regex(&self) -> Option<&str> {
        if let Self::Other(factory) = self { factory.regex.as_deref() } else { None }
    }

    /// The protocol whose records the events are, unless they are lines.
    pub fn codec(&self) -> Option<&'static dyn Codec> {
        if let Self::Records(codec) = self { Some(*codec) } else { None }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Json => "json",
            Self::Text => "text",
            Self::Container(runtime) => runtime.name(),
            Self::Records(codec) => codec.name(),
            Self::Other(factory) => &factory.description,
        })
    }
}

/// Reads the fields of one [`FieldSet`] out of lines of one format.
pub(super) trait LineParser: Send {
    /// Called before the first line of each block, for work that is quicker on all lines at once.
    fn prepare(&mut self, _block: &[u8]) {}

    /// Fills `values`, which is indexed by slot. Returns false if the whole line should stand in for a
    /// missing message, as when it is damaged.
    fn parse<'a>(&mut self, block: &'a [u8], line: Range<usize>, values: &mut [Option<Value<'a>>]) -> bool;
}

/// Adds fields to the lines of a format that has room for them.
pub(super) trait LineEditor: Sync {
    fn support(&self) -> Support {
        Support::All
    }

    /// A copy of a line with this field, if it has room for it.
    fn set(&self, line: &[u8], field: &AddedField) -> Option<Vec<u8>>;

    /// The text of such a field, if the format's parser does not read it.
    fn hidden_field<'a>(&self, _line: &'a [u8], _keys: &[String]) -> Option<&'a [u8]> {
        None
    }
}

type NewParser = Box<dyn Fn(&FieldSet) -> Box<dyn LineParser> + Send + Sync>;

pub struct ParserFactory {
    description: String,
    regex: Option<String>,
    pub(super) editor: Option<&'static dyn LineEditor>,
    pub(super) new_parser: NewParser,
}

impl PartialEq for ParserFactory {
    fn eq(&self, other: &Self) -> bool {
        self.description == other.description
    }
}

impl fmt::Debug for ParserFactory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.description)
    }
}
