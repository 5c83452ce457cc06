//! One warning, and the key that it is about.

use std::fmt;

use crate::config::{KeyPath, Node, Pipeline, PipelineFile, ProcessorEntry, processor_entries, shorten};

#[derive(Debug, PartialEq)]
pub struct Warning {
    owner: Owner,
    /// From the owner's mapping.
    key: KeyPath,
    /// The owner's id, if it has one.
    id: Option<String>,
    pub problem: String,
    /// Keys elsewhere whose values it rests on.
    rests_on: &'static [&'static str],
}

/// The numbers are places among the pipeline's processors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Pipeline,
    Processor(usize),
    GroupOf(usize),
}

impl Owner {
    pub(super) fn warn(self, pipeline: &Pipeline, key: KeyPath, problem: impl Into<String>) -> Warning {
        let id = match self {
            Self::Pipeline => None,
            Self::Processor(place) => Some(&pipeline.processors[place].id),
            Self::GroupOf(place) => {
                pipeline.processors[place].processor_group.as_ref().map(|group| &group.id)
            }
        };
        Warning { owner: self, key, id: id.cloned(), problem: problem.into(), rests_on: &[] }
    }
}

pub fn key(name: &str) -> KeyPath {
    KeyPath::default().key(name)
}

impl Warning {
    pub(super) fn resting_on(self, rests_on: &'static [&'static str]) -> Self {
        Self { rests_on, ..self }
    }

    fn path(&self, entries: &[ProcessorEntry]) -> KeyPath {
        let processor =
            |place: usize| entries.get(place).map(|it| it.node.path().clone()).unwrap_or_default();
        match self.owner {
            Owner::Pipeline => self.key.clone(),
            Owner::Processor(place) => processor(place).join(&self.key),
            Owner::GroupOf(place) => processor(place).parent().parent().join(&self.key),
        }
    }
}

/// Gives each warning its place in the file, and leaves out those that an unset variable may have caused.
pub fn in_file(warnings: Vec<Warning>, pipeline: &Pipeline, file: &PipelineFile) -> Vec<(KeyPath, Warning)> {
    let entries = processor_entries(&Node::root(&file.tree), pipeline.syntax).unwrap_or_default();
    let is_certain = |(path, warning): &(KeyPath, Warning)| {
        let rests_on =
            |it: &KeyPath| it.keys().next_back().is_some_and(|key| warning.rests_on.contains(&key));
        let is_about = |it: &KeyPath| warning.owner != Owner::Pipeline && it.starts_with(path);
        !file.unset.iter().any(|unset| is_about(&unset.path) || rests_on(&unset.path))
    };
    warnings.into_iter().map(|warning| (warning.path(&entries), warning)).filter(is_certain).collect()
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.id.iter().try_for_each(|id| write!(f, "{}: {}: ", shorten(id), self.key))?;
        f.write_str(&self.problem)
    }
}
