//! The bytes in a block at which a JSON string may end or go wrong.

use crate::event::marks::Marks;

/// Quotes, backslashes and control bytes.
pub type Stops = Marks<b'"', b'\\', b' '>;

impl Stops {
    /// The closing quote of the string whose content begins at `at`, unless the string is damaged.
    #[inline(always)]
    pub fn closing_quote(&self, block: &[u8], mut at: usize) -> Option<usize> {
        loop {
            at = self.next(at);
            match block.get(at)? {
                b'"' => return Some(at),
                b'\\' => at += escape_len(&block[at..])?,
                _ => return None,
            }
        }
    }
}

#[cold]
fn escape_len(text: &[u8]) -> Option<usize> {
    match text.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' => text.get(2..6)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        _ => None,
    }
}
