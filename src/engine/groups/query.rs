//! Writes a query for one group's events.
//!
//! A group is the text of its values, but a query sees more: the elements of an array, and a number's value in
//! any spelling. [`GroupValue::may_match`] tells whether that brings in another group.

use serde_json::Value;

use crate::config::ProcessorConfig;
use crate::event::Path;
use crate::limiter::key_values;
use crate::query::{Query, Syntax};

/// Why a group has no query.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unnameable {
    #[error("a value is too long, or is not UTF-8")]
    NotKept,
    #[error("a value may be an array or an object")]
    NotScalar,
    #[error("a query for it would match another group too")]
    Ambiguous,
    #[error("the query syntax cannot express it")]
    NoSyntax,
}

pub fn query_for_key(config: &ProcessorConfig, key: &[u8], syntax: Syntax) -> Option<String> {
    let paths = &config.group_by;
    // A further value is a pattern, or the part of a partition that a quota's override counts apart.
    if key_values(key).count() != paths.len() {
        return None;
    }
    if paths.is_empty() {
        return Some("*".into());
    }
    let values: Vec<_> = key_values(key).zip(paths).map(|(text, path)| GroupValue::new(text, path)).collect();
    query_for_values(paths, &values, syntax).ok()
}

pub fn query_for_values(paths: &[Path], values: &[GroupValue], syntax: Syntax) -> Result<String, Unnameable> {
    let terms = paths.iter().zip(values).map(|(path, value)| value.term(path, syntax));
    let text = terms.collect::<Result<Vec<_>, _>>()?.join(" ");
    let query = Query::parse_as(syntax, &text).map_err(|_| Unnameable::NoSyntax)?;
    let read = query.paths();
    let reads_its_fields = paths.iter().all(|path| read.iter().any(|it| it.keys == path.keys));
    if reads_its_fields && query.slip_warnings().is_empty() { Ok(text) } else { Err(Unnameable::NoSyntax) }
}

/// One of a group's values.
pub struct GroupValue {
    /// `None` if the field is missing or null.
    text: Option<String>,
    /// Whether the text may stand for an array, an object, or several values.
    is_compound: bool,
    /// Everything in it that a query may compare.
    scalars: Vec<Scalar>,
}

struct Scalar {
    text: String,
    number: Option<f64>,
}

impl GroupValue {
    pub fn new(text: Option<String>, path: &Path) -> Self {
        let (mut scalars, mut is_compound) = (Vec::new(), false);
        if let Some(text) = &text {
            let json = text.starts_with(['[', '{']).then(|| serde_json::from_str(text).ok()).flatten();
            // A path through an array has several values, which the group joins with commas.
            let is_joined = path.keys.len() > 1 && text.contains(',');
            is_compound = json.is_some() || is_joined;
            match json {
                Some(json) => push_scalars(json, &mut scalars),
                None => scalars.push(Scalar::new(text)),
            }
            if is_joined {
                scalars.extend(text.split(',').map(Scalar::new));
                serde_json::from_str(&format!("[{text}]"))
                    .into_iter()
                    .for_each(|it| push_scalars(it, &mut scalars));
            }
        }
        Self { text, is_compound, scalars }
    }

    fn term(&self, path: &Path, syntax: Syntax) -> Result<String, Unnameable> {
        // Without `@`, the older syntax reads tags, and `message` is searched for words.
        let at_sign = path.at_sign || syntax == Syntax::Legacy || path.keys == ["message"];
        let field = Path { at_sign, ..path.clone() };
        let is_plain = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
                && !text.contains("..")
                && !["in", "and", "or", "not", "to"].contains(&text.to_lowercase().as_str())
        };
        match self.text.as_deref() {
            None if syntax == Syntax::Legacy => Err(Unnameable::NoSyntax),
            // `**` is any text. One star would ask only for the field, which a null has too.
            None => Ok(format!("-{field}:**")),
            Some(text) if text.contains(char::REPLACEMENT_CHARACTER) || text.contains("…#") => {
                Err(Unnameable::NotKept)
            }
            Some(_) if self.is_compound => Err(Unnameable::NotScalar),
            Some(text) if is_plain(text) => Ok(format!("{field}:{text}")),
            Some(text) => Ok(format!("{field}:\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))),
        }
    }

    /// Whether its term may match an event that has the `other` value.
    pub fn may_match(&self, other: &Self) -> bool {
        match self.scalars.first() {
            None => other.scalars.is_empty(),
            Some(own) => other.scalars.iter().any(|their| own.may_equal(their)),
        }
    }
}

impl Scalar {
    fn new(text: &str) -> Self {
        Self { text: text.into(), number: serde_json::from_str(text).ok() }
    }

    fn may_equal(&self, other: &Self) -> bool {
        // Two long ids can round to one float, but differ if both are plain digits.
        let is_digits = |it: &Self| it.text.bytes().all(|byte| byte.is_ascii_digit());
        self.text == other.text
            || self.number.is_some() && self.number == other.number && !(is_digits(self) && is_digits(other))
    }
}

fn push_scalars(json: Value, scalars: &mut Vec<Scalar>) {
    match json {
        Value::Array(items) => items.into_iter().for_each(|item| push_scalars(item, scalars)),
        Value::String(text) => scalars.push(Scalar::new(&text)),
        Value::Number(_) | Value::Bool(_) => scalars.push(Scalar::new(&json.to_string())),
        Value::Null | Value::Object(_) => {}
    }
}
