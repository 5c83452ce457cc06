//! Text from logs and callers, made safe to show.

/// Escapes control characters, which could drive a terminal. Newlines are left to the caller.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() && character != '\n' {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// Text that can neither drive a terminal nor begin another line.
pub fn one_line(text: &str) -> String {
    printable(text).replace('\n', r"\n")
}
