//! A parsed pipeline file. Its text is kept so that errors can give a line and column.

use std::fmt;

use serde_json::Value;

use super::yaml::{self, TextError};
use super::{Error, variables};

pub struct PipelineFile {
    name: String,
    text: String,
    /// The settings, with environment variables filled in.
    pub tree: Value,
}

impl PipelineFile {
    /// Reads YAML or JSON. `lookup` gives the value of an environment variable.
    pub fn parse(name: &str, text: &str, lookup: variables::Lookup) -> Result<Self, FileError> {
        Self::parse_edited(name, text, lookup, |_, _| {})
    }

    /// `edit` changes the tree before its variables are filled in.
    pub fn parse_edited(
        name: &str,
        text: &str,
        lookup: variables::Lookup,
        edit: fn(&mut Value, variables::Lookup),
    ) -> Result<Self, FileError> {
        let mut tree = yaml::parse(text).map_err(|error| FileError { name: name.into(), error })?;
        edit(&mut tree, lookup);
        let mut file = Self { name: name.to_owned(), text: text.to_owned(), tree };
        variables::fill(&mut file.tree, lookup).map_err(|error| file.explain(&error))?;
        Ok(file)
    }

    /// Finds where in the file an error in its tree is.
    pub fn explain(&self, error: &Error) -> FileError {
        let position = yaml::locate(&self.text, &error.path);
        FileError { name: self.name.clone(), error: TextError { position, problem: error.to_string() } }
    }
}

/// A problem in a pipeline file, shown after `file:line:column`.
#[derive(Debug, thiserror::Error)]
pub struct FileError {
    name: String,
    error: TextError,
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let position = self.error.position.map(|at| format!(":{}:{}", at.line, at.column));
        write!(f, "{}{}: {}", self.name, position.unwrap_or_default(), self.error.problem)
    }
}
