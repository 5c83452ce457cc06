//! Fills in `${VAR}`, `${VAR:-default}` and `$$`. It works on the parsed tree, so that a
//! variable's value cannot change the file's structure.

use serde_json::Value;

use super::error::shorten;
use super::scalar::InvalidValue;
use super::{Error, KeyPath};

pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn fill(tree: &mut Value, lookup: Lookup) -> Result<(), Error> {
    fill_at(tree, &KeyPath::default(), lookup)
}

fn fill_at(value: &mut Value, path: &KeyPath, lookup: Lookup) -> Result<(), Error> {
    match value {
        Value::String(text) => *text = fill_text(text, lookup).map_err(|problem| path.error(problem))?,
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                fill_at(item, &path.index(index), lookup)?;
            }
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                fill_at(entry, &path.key(key), lookup)?;
            }
        }
        _ => {}
    }
    Ok(())
}

fn fill_text(mut rest: &str, lookup: Lookup) -> Result<String, InvalidValue> {
    let mut filled = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        filled.push_str(before);
        if let Some(opened) = after.strip_prefix('{') {
            let (reference, after) = opened
                .split_once('}')
                .ok_or("`${` is never closed; add `}`, or write `$$` for a dollar sign")?;
            filled.push_str(&resolve(reference, lookup)?);
            rest = after;
        } else {
            filled.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
        }
    }
    Ok(filled + rest)
}

fn resolve(reference: &str, lookup: Lookup) -> Result<String, InvalidValue> {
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
            Ok(value.filter(|value| !value.is_empty()).unwrap_or_else(|| default.into()))
        }
        (Some(value), None) => Ok(value),
        (None, None) => {
            let fix = format!("set it, or give a default: `${{{name}:-value}}`");
            Err(format!("the environment variable {name} is not set; {fix}").into())
        }
    }
}
