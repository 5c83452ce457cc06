//! The filter language: text is parsed into a tree, and the tree is compiled into a matcher.

mod error;
mod explain;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod implication;
mod matcher;
mod number;
mod parser;
mod reachability;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

use hashbrown::HashSet;

pub use error::QueryError;
pub use matcher::Matcher;
pub use parser::parse_path;
pub use reachability::{Unreachable, unreachable};
use tree::{Expr, Pattern, Subject, Symbol, Test};

use crate::event::Path;

/// A query that parsed. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    source: Arc<str>,
    tree: Arc<Expr>,
    warnings: Arc<[QueryError]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Current,
    /// The syntax of Datadog's Workers up to 2.10, and of Vector.
    Legacy,
}

impl Query {
    #[cfg(test)]
    pub fn parse(text: &str) -> Result<Self, QueryError> {
        Self::parse_as(Syntax::Current, text)
    }

    pub fn parse_as(syntax: Syntax, text: &str) -> Result<Self, QueryError> {
        let source = Arc::from(text);
        let (tree, warnings) = parser::parse_query(syntax, &source)?;
        Ok(Self { source, tree: tree.into(), warnings: warnings.into() })
    }

    pub fn everything() -> Self {
        Self::fields_match(&[])
    }

    /// Matches what each of `queries` does.
    pub fn all<'a>(queries: impl Iterator<Item = &'a Self>) -> Self {
        let (written, trees): (Vec<_>, _) =
            queries.map(|query| (format!("({})", query.source), Expr::clone(&query.tree))).unzip();
        Self { source: written.join(" ").into(), tree: Expr::all(trees).into(), warnings: Arc::default() }
    }

    /// Matches where every field has its value, in which only `*` is a wildcard.
    pub fn fields_match(pairs: &[(Path, String)]) -> Self {
        let (mut written, mut terms) = (Vec::new(), Vec::new());
        for (path, value) in pairs {
            let symbol = |c| if c == '*' { Symbol::AnyRun } else { Symbol::Char(c) };
            let pattern = Pattern(value.chars().map(symbol).collect());
            written.push(format!("{path}:{pattern}"));
            terms.push(Expr::Term(Subject::Field(path.clone().into()), Test::value(pattern)));
        }
        let source = if pairs.is_empty() { "*".into() } else { written.join(" ").into() };
        Self { source, tree: Expr::all(terms).into(), warnings: Arc::default() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn is_everything(&self) -> bool {
        *self.tree == Expr::EVERYTHING
    }

    /// A line for each part that is valid, but probably not what the author meant, with what to write instead.
    pub fn slip_warnings(&self) -> Vec<String> {
        self.warnings.iter().map(QueryError::on_one_line).collect()
    }

    /// How the query was read, as an indented tree with no newline at its end.
    pub fn explain(&self) -> String {
        explain::explain(&self.tree)
    }

    /// The fields that the query names, each once. The message is not among them.
    pub fn paths(&self) -> Vec<Path> {
        let (mut seen, mut paths) = (HashSet::new(), Vec::new());
        self.tree.each_subject(&mut |subject| match subject {
            Subject::Field(path) if seen.insert(path) => paths.push(Path::clone(path)),
            _ => {}
        });
        paths
    }
}
