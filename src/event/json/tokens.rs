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

/// The value that this valid JSON stands for. `has_escapes` is asked of strings only.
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

/// Resolves a string's escapes. Other bytes pass as they are, valid UTF-8 or not.
pub fn unescape(raw: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(raw.len());
    unescape_into(raw, &mut text);
    text
}

/// As [`unescape`], but replaces what `text` holds, to spare an allocation.
pub fn unescape_into(mut rest: &[u8], text: &mut Vec<u8>) {
    text.clear();
    while let Some(at) = memchr::memchr(b'\\', rest) {
        text.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        if code_unit(rest).is_some() {
            let units = std::iter::from_fn(|| code_unit(rest).inspect(|_| rest = &rest[6..]));
            for decoded in char::decode_utf16(units) {
                let decoded = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
                text.extend_from_slice(decoded.encode_utf8(&mut [0; 4]).as_bytes());
            }
            continue;
        }
        let (byte, len) = match rest.get(1) {
            Some(&plain @ (b'"' | b'\\' | b'/')) => (plain, 2),
            Some(b'b') => (0x08, 2),
            Some(b'f') => (0x0c, 2),
            Some(b'n') => (b'\n', 2),
            Some(b'r') => (b'\r', 2),
            Some(b't') => (b'\t', 2),
            // Not JSON, but other formats have `\x22`, and backslashes that escape nothing.
            _ => hex_after(b"\\x", 2, rest).map_or((b'\\', 1), |byte| (byte as u8, 4)),
        };
        text.push(byte);
        rest = &rest[len..];
    }
    text.extend_from_slice(rest);
}

fn code_unit(text: &[u8]) -> Option<u16> {
    hex_after(b"\\u", 4, text)
}

fn hex_after(prefix: &[u8], len: usize, text: &[u8]) -> Option<u16> {
    let mut digits = text.strip_prefix(prefix)?.get(..len)?.iter();
    digits.try_fold(0, |number, &digit| Some(number << 4 | char::from(digit).to_digit(16)? as u16))
}
