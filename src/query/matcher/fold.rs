//! Unicode simple case folding: letters that differ only in case become the same letter.

use std::sync::LazyLock;

/// The standard library searches its tables for each character, which is too slow for every message.
static BASIC_PLANE: LazyLock<Vec<char>> =
    LazyLock::new(|| (0..=0xFFFF).map(|code| char::from_u32(code).map_or('\0', work_out)).collect());

pub fn fold_char(c: char) -> char {
    if c.is_ascii() {
        return c.to_ascii_lowercase();
    }
    BASIC_PLANE.get(c as usize).copied().unwrap_or_else(|| work_out(c))
}

pub fn fold_str(text: &str) -> String {
    text.chars().map(fold_char).collect()
}

/// Replaces what `folded` holds. It is always UTF-8, with U+FFFD for what in `text` is not.
#[inline]
pub fn fold_into(text: &[u8], folded: &mut Vec<u8>) {
    folded.clear();
    if text.is_ascii() {
        return folded.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    for chunk in text.utf8_chunks() {
        let damage = (!chunk.invalid().is_empty()).then_some(char::REPLACEMENT_CHARACTER);
        for c in chunk.valid().chars().map(fold_char).chain(damage) {
            match c.is_ascii() {
                true => folded.push(c as u8),
                false => folded.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }
}

/// Upper case and back again joins `ς` with `σ` and `ſ` with `s`, as folding does.
fn work_out(c: char) -> char {
    match c {
        // Its upper case is `I`, but only Turkish folds the two together.
        'ı' => c,
        // Pairs that fold together although neither has an upper case of one character.
        '\u{1FD3}' => '\u{390}',
        '\u{1FE3}' => '\u{3B0}',
        '\u{FB05}' => '\u{FB06}',
        _ => {
            let upper = only(c.to_uppercase()).unwrap_or(c);
            only(upper.to_lowercase()).unwrap_or(c)
        }
    }
}

fn only(mut chars: impl Iterator<Item = char>) -> Option<char> {
    chars.next().filter(|_| chars.next().is_none())
}
