//! JSON's scalars: where they end and what they mean.

use crate::event::Value;

/// The end of the number, boolean or null at `at`, if a valid one is there.
#[inline(always)]
pub fn scalar_end(text: &[u8], mut at: usize) -> Option<usize> {
    let digits = |from: usize| {
        let mut end = from;
        while text.get(end).is_some_and(u8::is_ascii_digit) {
            end += 1;
        }
        (end > from).then_some(end)
    };
    let word = |word: &[u8]| text[at..].starts_with(word).then_some(at + word.len());
    match text.get(at)? {
        b'0'..=b'9' => {}
        b'-' => at += 1,
        b't' => return word(b"true"),
        b'f' => return word(b"false"),
        _ => return word(b"null"),
    }
    at = if text.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(text.get(at), Some(b'e' | b'E')) {
        at = digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// The value that this valid JSON stands for. `has_escapes` is called for strings only.
#[inline(always)]
pub fn value(json: &[u8], has_escapes: impl FnOnce() -> bool) -> Value<'_> {
    match json {
        [b'"', content @ .., _] if has_escapes() => Value::Escaped(content),
        [b'"', content @ .., _] => Value::Text(content),
        [b'[', ..] => Value::Array(json),
        [b'{', ..] => Value::Object(json),
        [b't', ..] => Value::Bool(true),
        [b'f', ..] => Value::Bool(false),
        [b'n', ..] => Value::Null,
        _ => Value::Number(json),
    }
}
