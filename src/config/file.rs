//! A pipeline file: its tree, and its text for saying where an error is.

use std::fmt::Display;

use serde_json::Value;

use super::yaml::{self, Place};
use super::{Error, variables};

pub struct PipelineFile {
    name: String,
    text: String,
    /// With variables filled in.
    pub tree: Value,
}

impl PipelineFile {
    /// Reads YAML or JSON. `lookup` gives the value of an environment variable.
    pub fn parse(name: &str, text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let tree = yaml::parse(text).map_err(|error| message(name, error.place, error.problem))?;
        let mut file = Self { name: name.to_owned(), text: text.to_owned(), tree };
        variables::fill(&mut file.tree, lookup).map_err(|error| file.explain(&error))?;
        Ok(file)
    }

    /// The error as a message that starts with `file:line:column`.
    pub fn explain(&self, error: &Error) -> String {
        message(&self.name, yaml::locate(&self.text, &error.path), error)
    }
}

fn message(name: &str, place: Option<Place>, problem: impl Display) -> String {
    match place {
        Some(Place { line, column }) => format!("{name}:{line}:{column}: {problem}"),
        None => format!("{name}: {problem}"),
    }
}
