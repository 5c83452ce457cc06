//! Steps through a line whose fields come in a fixed order.

use super::Value;

/// What is left of the line. A step that fails may have moved it, so try a doubtful one on a copy.
#[derive(Clone, Copy)]
pub struct LineCursor<'a>(pub &'a [u8]);

impl<'a> LineCursor<'a> {
    /// Runs `steps`, and goes back if they fail.
    #[inline]
    pub fn attempt<T>(&mut self, steps: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut copy = *self;
        steps(&mut copy).inspect(|_| *self = copy)
    }

    #[inline]
    pub fn skip(&mut self, text: &[u8]) -> Option<()> {
        self.0 = self.0.strip_prefix(text)?;
        Some(())
    }

    /// Takes what comes before `end`, and passes over that too.
    #[inline]
    pub fn until(&mut self, end: u8) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at(memchr::memchr(end, self.0)?);
        self.0 = &rest[1..];
        Some(taken)
    }

    /// Takes the next word, and passes over the spaces around it.
    #[inline]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let text = self.0.trim_ascii_start();
        let (word, rest) = text.split_at(text.iter().position(|&byte| byte == b' ').unwrap_or(text.len()));
        self.0 = rest.trim_ascii_start();
        (!word.is_empty()).then_some(word)
    }

    /// Takes a string in double quotes, without them.
    #[inline]
    pub fn quoted(&mut self) -> Option<Value<'a>> {
        self.0 = self.0.trim_ascii_start().strip_prefix(b"\"")?;
        let (mut end, mut has_escapes) = (0, false);
        loop {
            end += memchr::memchr2(b'"', b'\\', self.0.get(end..)?)?;
            if self.0[end] == b'"' {
                break;
            }
            (end, has_escapes) = (end + 2, true);
        }
        let content = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Some(if has_escapes { Value::Escaped(content) } else { Value::Text(content) })
    }
}

/// Both syslog and web servers write `-` where there is no value.
#[inline]
pub fn unless_dash(text: &[u8]) -> Option<Value<'_>> {
    (text != b"-").then_some(Value::Text(text))
}

#[inline]
pub fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}
