//! A bitmap of the bytes in a block at which a JSON string may end or go wrong.

use std::sync::LazyLock;

use super::vector::{self, Marker};

static MARKER: LazyLock<Marker> =
    LazyLock::new(|| vector::markers().next().expect("the portable marker runs anywhere"));

#[derive(Default)]
pub struct Stops {
    words: Vec<[u8; 8]>,
}

impl Stops {
    pub fn mark(&mut self, block: &[u8]) {
        let (chunks, rest) = block.as_chunks::<64>();
        // The padding is marked throughout, so a search always ends.
        let mut last = [[0; 64]; 2];
        last[0][..rest.len()].copy_from_slice(rest);
        self.words.resize(chunks.len() + last.len(), [0; 8]);
        MARKER(chunks, &mut self.words);
        MARKER(&last, &mut self.words[chunks.len()..]);
    }

    /// The first quote, backslash or control byte at or after `at`.
    #[inline(always)]
    pub fn next(&self, mut at: usize) -> usize {
        let bits = self.words.as_flattened();
        while let Some(word) = bits.get(at / 8..at / 8 + 8).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*word) >> (at % 8);
            if word != 0 {
                return at + word.trailing_zeros() as usize;
            }
            at = at / 8 * 8 + 64;
        }
        at
    }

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

fn escape_len(text: &[u8]) -> Option<usize> {
    match text.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' => text.get(2..6)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        _ => None,
    }
}
