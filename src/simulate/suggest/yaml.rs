//! Writes a tree as YAML with comments, which no YAML library of ours can do.

use std::fmt::Write;

use serde_json::Value;

/// Starts the key of an entry that is a comment. No setting's key has it.
const COMMENT: char = '\0';

/// An entry that is written as a comment, to be put just before that of `key`.
pub fn comment_on(key: &str, text: String) -> (String, Value) {
    (format!("{COMMENT}{key}"), text.into())
}

pub fn document(header: &str, tree: &Value) -> String {
    let header = header.lines().map(|line| format!("# {line}"));
    header.chain(lines(tree)).map(|line| line + "\n").collect()
}

fn lines(value: &Value) -> Vec<String> {
    let indented = |line: String| format!("  {line}");
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            let entry = |(key, value): (&String, &Value)| match (value.as_str(), inline(value)) {
                (Some(comment), _) if key.starts_with(COMMENT) => vec![format!("# {comment}")],
                (_, Some(value)) => vec![format!("{}: {value}", string(key))],
                (_, None) => {
                    let below = lines(value).into_iter().map(indented);
                    [format!("{}:", string(key))].into_iter().chain(below).collect()
                }
            };
            entries.iter().flat_map(entry).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            let with_dash = |(index, line)| if index == 0 { format!("- {line}") } else { indented(line) };
            items.iter().flat_map(|item| lines(item).into_iter().enumerate().map(with_dash)).collect()
        }
        _ => inline(value).into_iter().collect(),
    }
}

/// The value on one line, if it is a scalar, is empty, or is a list of single words.
fn inline(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(string(text)),
        Value::Array(items) => {
            let words = items.iter().map(|item| item.as_str().filter(|it| is_plain(it) && !it.contains(':')));
            Some(format!("[{}]", words.collect::<Option<Vec<_>>>()?.join(", ")))
        }
        Value::Object(entries) if !entries.is_empty() => None,
        _ => Some(value.to_string()),
    }
}

fn string(text: &str) -> String {
    // The reader limits how many brackets may be open, even in quotes.
    let is_balanced = text.matches(['[', '{']).count() <= text.matches([']', '}']).count();
    let is_safe = |c: char| match c {
        '[' | '{' => is_balanced,
        _ => c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric(),
    };
    if is_plain(text) {
        return text.into();
    } else if text.chars().all(is_safe) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let mut escaped = String::new();
    for c in text.chars() {
        _ = match c {
            '"' | '\\' => write!(escaped, "\\{c}"),
            '\n' => write!(escaped, "\\n"),
            _ if is_safe(c) => write!(escaped, "{c}"),
            '\0'..='\u{ffff}' => write!(escaped, "\\u{:04x}", u32::from(c)),
            _ => write!(escaped, "\\U{:08x}", u32::from(c)),
        };
    }
    format!("\"{escaped}\"")
}

/// Whether any YAML reader takes it for this string without quotes.
fn is_plain(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_amount =
        !unit.is_empty() && !text.starts_with('0') && unit.chars().all(|c| c.is_ascii_alphabetic());
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c))
        && !text.ends_with(':');
    let keywords = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    (is_amount || is_word) && !keywords.contains(&text.to_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::json;

    use super::*;
    use crate::config::PipelineFile;
    use crate::simulate::suggest::escape_variables;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn any_text_reads_back_as_itself(
            pieces in prop::collection::vec(select(&[
                "a", "1", "0x", "e", "f", "m", ".", ":", " ", "#", "'", "\"", "\\", "\n", "\t", "\u{85}", "\u{2028}",
                "\u{feff}", "é", "😀", "$", "${X}", "[", "}", ",", "-", "~", "null", "No", "*", "&", "!", "inf",
            ][..]), 0..4),
        ) {
            let text = pieces.concat();
            let tree = json!({"a": [text, {"b": text, "c": [[text], {}, [], 1.5, null]}], format!("k{text}"): [text]});
            let mut written = tree.clone();
            escape_variables(&mut written);
            let file = PipelineFile::parse("file", &document("a\nb", &written), &|_| None);
            prop_assert_eq!(file.unwrap().tree, tree);
        }
    }
}
