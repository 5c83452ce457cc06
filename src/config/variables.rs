//! Fills in `${VAR}`, `${VAR:-default}` and `$$`. It works on the parsed tree, so that a
//! variable's value cannot change the file's structure.

use serde_json::Value;

use super::error::shorten;
use super::scalar::InvalidValue;
use super::{Error, KeyPath};

pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A value that names variables which are not set and have no default.
#[derive(Clone, Debug)]
pub struct Unset {
    pub path: KeyPath,
    pub variables: Vec<String>,
    /// What was put in its place, if it could not stay as it is written.
    pub stand_in: Option<String>,
}

impl Unset {
    pub fn error(&self) -> Error {
        let name = &self.variables[0];
        let fix = format!("set it, or give a default: `${{{name}:-value}}`");
        self.path.error(format!("the environment variable {name} is not set; {fix}"))
    }
}

/// Leaves a variable that is not set as it is written, and returns the values that have one.
pub fn fill(tree: &mut Value, lookup: Lookup) -> Result<Vec<Unset>, Error> {
    let mut unset = Vec::new();
    fill_at(tree, &KeyPath::default(), lookup, &mut unset)?;
    Ok(unset)
}

fn fill_at(value: &mut Value, path: &KeyPath, lookup: Lookup, unset: &mut Vec<Unset>) -> Result<(), Error> {
    match value {
        Value::String(text) => {
            let mut variables = Vec::new();
            *text = fill_text(text, lookup, &mut variables).map_err(|problem| path.error(problem))?;
            if !variables.is_empty() {
                variables.dedup();
                unset.push(Unset { path: path.clone(), variables, stand_in: None });
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                fill_at(item, &path.index(index), lookup, unset)?;
            }
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                fill_at(entry, &path.key(key), lookup, unset)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill_text(mut rest: &str, lookup: Lookup, unset: &mut Vec<String>) -> Result<String, InvalidValue> {
    let mut filled = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        filled.push_str(before);
        if let Some(opened) = after.strip_prefix('{') {
            let (reference, after) = opened
                .split_once('}')
                .ok_or("`${` is never closed; add `}`, or write `$$` for a dollar sign")?;
            filled.push_str(&resolve(reference, lookup)?.unwrap_or_else(|| {
                unset.push(reference.to_owned());
                format!("${{{reference}}}")
            }));
            rest = after;
        } else {
            filled.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    Ok(filled + rest)
}

fn resolve(reference: &str, lookup: Lookup) -> Result<Option<String>, InvalidValue> {
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let fix = "write `${VAR}`, `${VAR:-default}`, or `$$` for a dollar sign";
        return Err(format!("`{}` is not a variable's name; {fix}", shorten(name)).into());
    }
    match (lookup(name), default) {
        (_, Some(default)) if default.contains("${") => {
            Err(format!("the default of {name} holds another variable; give it a plain value").into())
        }
        // As in a shell, the default also stands in for an empty value.
        (value, Some(default)) => {
            Ok(value.filter(|value| !value.is_empty()).or_else(|| Some(default.into())))
        }
        (value, None) => Ok(value),
    }
}
