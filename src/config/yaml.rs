//! Parses YAML or JSON into a `serde_json` tree. No other file uses `serde_yaml`, which is unmaintained.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

use super::KeyPath;
use super::error::{PathSegment, shorten};
use crate::fixed_limits::{PIPELINE_EXPANDED_BYTES, PIPELINE_FILE_LEVELS};

/// Lines and columns count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug)]
pub struct TextError {
    pub position: Option<Position>,
    pub problem: String,
}

pub fn parse(text: &str) -> Result<Value, TextError> {
    // The YAML parser refuses some valid JSON, such as an emoji escaped as a surrogate pair.
    let mut json = serde_json::Deserializer::from_str(text);
    if let (Ok(tree), Ok(())) = (build(&mut json), json.end()) {
        return Ok(tree);
    }
    check_bracket_depth(text)?;
    build(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        let position = position_of(&error);
        let mut problem = error.to_string();
        if let Some(Position { line, column }) = position {
            problem = problem.replacen(&format!(" at line {line} column {column}"), "", 1);
        }
        if let Some(fix) = suggest_fix(&problem, text, position) {
            problem = format!("{problem}; {fix}");
        }
        TextError { position, problem }
    })
}

/// Where the path's last key or item is written. For a key that is not written there, such as a
/// merged one, it is where the enclosing mapping starts.
pub fn locate(text: &str, path: &KeyPath) -> Option<Position> {
    if path.0.is_empty() {
        return None;
    }
    // `serde_yaml` gives positions only in errors, so fail on purpose at the end of the path.
    position_of(&FailAt(&path.0).deserialize(serde_yaml::Deserializer::from_str(text)).err()?)
}

fn position_of(error: &serde_yaml::Error) -> Option<Position> {
    error.location().map(|at| Position { line: at.line(), column: at.column() })
}

/// Suggests a fix, because the parser's messages say what is invalid but not what to change.
fn suggest_fix(problem: &str, text: &str, position: Option<Position>) -> Option<&'static str> {
    let line = position.and_then(|position| text.lines().nth(position.line - 1)).unwrap_or_default();
    let says = |words| problem.contains(words);
    let is_grammar = says("while scanning") || says("while parsing") || says("not allowed in this context");
    Some(if says("control characters") {
        "save the file as UTF-8 text"
    } else if says("more than one document") {
        "a file holds one pipeline, so remove the `---` that starts another"
    } else if is_grammar && line.chars().take_while(|c| c.is_whitespace()).any(|c| c == '\t') {
        "indent with spaces, not tabs"
    } else if is_grammar && line.starts_with("```") {
        "remove the Markdown fence"
    } else if is_grammar && text.contains('\u{a0}') {
        "the file holds no-break spaces, as text from a web page does; replace them with plain ones"
    } else if says("flow") && line.contains("${") {
        "inside [ ] or { }, put a variable in quotes: \"${VAR}\""
    } else if says("unknown anchor") || says("cannot start any token") || says("scanning an alias") {
        "put a value that starts with `*`, `@` or `%` in quotes"
    } else if is_grammar {
        "check the indentation, commas and brackets, and put a value that holds `: ` or quotes in single quotes"
    } else {
        return None;
    })
}

fn too_deep() -> String {
    format!("nested deeper than the limit of {PIPELINE_FILE_LEVELS} levels")
}

/// The parser scans the whole text before [`ValueSeed`] can count levels, in time that grows with the square
/// of the depth. This check also counts brackets in quotes and comments, so its limit is higher.
fn check_bracket_depth(text: &str) -> Result<(), TextError> {
    let mut open = 0_usize;
    for (line, text) in (1..).zip(text.lines()) {
        for (column, c) in (1..).zip(text.chars()) {
            match c {
                '[' | '{' => open += 1,
                ']' | '}' => open = open.saturating_sub(1),
                _ => {}
            }
            if open > 16 * PIPELINE_FILE_LEVELS {
                return Err(TextError { position: Some(Position { line, column }), problem: too_deep() });
            }
        }
    }
    Ok(())
}

fn build<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    ValueSeed { depth: 0, size: &Cell::new(0) }.deserialize(deserializer)
}

/// Builds a value. Unlike `Value`'s own deserializer, it refuses repeated keys, applies merge keys
/// and bounds what aliases expand to.
#[derive(Clone, Copy)]
struct ValueSeed<'a> {
    depth: usize,
    size: &'a Cell<usize>,
}

impl ValueSeed<'_> {
    fn grow<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.size.set(self.size.get() + bytes);
        if self.size.get() > PIPELINE_EXPANDED_BYTES {
            let limit = PIPELINE_EXPANDED_BYTES >> 20;
            return Err(E::custom(format!("aliases expand the file past the limit of {limit} MiB")));
        }
        Ok(())
    }

    fn inner<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == PIPELINE_FILE_LEVELS {
            return Err(E::custom(too_deep()));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.grow(2)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain value")
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Number::from_f64(value).map_or_else(|| value.to_string().into(), Value::Number))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.grow(value.len())?;
        Ok(value.into())
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, _: A) -> Result<Value, A::Error> {
        Err(de::Error::custom("YAML reads a value that starts with `!` as a tag; put it in quotes"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        std::iter::from_fn(|| access.next_element_seed(inner).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        let mut entries = Map::new();
        while let Some(key) = access.next_key_seed(RejectKeyIf(|key: &str| entries.contains_key(key)))? {
            self.grow(key.len())?;
            entries.insert(key, access.next_value_seed(inner)?);
        }
        let merged = match entries.shift_remove("<<") {
            Some(Value::Array(several)) => several,
            one => Vec::from_iter(one),
        };
        for defaults in merged {
            let Value::Object(defaults) = defaults else {
                return Err(de::Error::custom("`<<` merges mappings only, as in `<<: *defaults`"));
            };
            for (key, value) in defaults {
                entries.entry(key).or_insert(value);
            }
        }
        Ok(entries.into())
    }
}

/// Reads a key, and fails at the key's own position if the closure returns true for it.
struct RejectKeyIf<F>(F);

impl<'de, F: FnOnce(&str) -> bool> DeserializeSeed<'de> for RejectKeyIf<F> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> bool> Visitor<'_> for RejectKeyIf<F> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        if self.0(key) {
            // A URL may hold a password.
            let shown = key.split_once("://").map_or(key.to_owned(), |(scheme, _)| format!("{scheme}://…"));
            return Err(E::custom(format!("the key `{}` is given twice; keep one", shorten(&shown))));
        }
        Ok(key.to_owned())
    }
}

/// Follows a key path as far as it exists and fails there, so that the error has that position.
struct FailAt<'a>(&'a [PathSegment]);

impl<'de> DeserializeSeed<'de> for FailAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FailAt<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let [PathSegment::Index(index), rest @ ..] = self.0 {
            for _ in 0..*index {
                access.next_element::<IgnoredAny>()?;
            }
            access.next_element_seed(FailAt(rest))?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let [PathSegment::Key(wanted), rest @ ..] = self.0 {
            while let Some(key) =
                access.next_key_seed(RejectKeyIf(|key: &str| key == wanted && rest.is_empty()))?
            {
                if key == *wanted {
                    return access.next_value_seed(FailAt(rest));
                }
                access.next_value::<IgnoredAny>()?;
            }
        }
        Err(de::Error::custom("here"))
    }
}
