//! Patterns with `*` and `?`, matched in one pass without backtracking.
//!
//! The stars cut a pattern into parts. The first must begin the text and the last must end it. Each
//! of the others is taken at its earliest place, which leaves the most room for those after it.

use memchr::memmem::Finder;
use smallvec::{SmallVec, smallvec};

use crate::query::tree::Symbol;

/// A byte of the pattern, or `None` for a `?`.
type PatternByte = Option<u8>;

#[derive(Debug)]
pub struct Wildcard {
    first: Vec<PatternByte>,
    middle: Vec<PartFinder>,
    /// `None` if the pattern has no star.
    last: Option<Vec<PatternByte>>,
    counts_chars: bool,
}

impl Wildcard {
    pub fn new(symbols: &[Symbol]) -> Self {
        let mut parts = symbols.split(|&symbol| symbol == Symbol::AnyRun).map(pattern_bytes);
        let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
        let middle = parts.filter(|part| !part.is_empty()).map(|part| PartFinder::new(&part)).collect();
        Self { first, middle, last, counts_chars: symbols.contains(&Symbol::AnyChar) }
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        if self.counts_chars && !text.is_ascii() {
            // To a `?`, each piece of invalid UTF-8 is one character.
            return self.matches_bytes(String::from_utf8_lossy(text).as_bytes());
        }
        self.matches_bytes(text)
    }

    fn matches_bytes(&self, text: &[u8]) -> bool {
        let Some(rest) = strip_start(&self.first, text) else { return false };
        let Some(last) = &self.last else { return rest.is_empty() };
        let Some(rest) = strip_end(last, rest) else { return false };
        self.middle.iter().try_fold(rest, |rest, part| part.skip_past(rest)).is_some()
    }
}

fn pattern_bytes(part: &[Symbol]) -> Vec<PatternByte> {
    let mut pattern = Vec::new();
    for symbol in part {
        match symbol {
            Symbol::Char(c) => pattern.extend(c.encode_utf8(&mut [0; 4]).bytes().map(Some)),
            _ => pattern.push(None),
        }
    }
    pattern
}

fn starts_char(byte: &u8) -> bool {
    byte & 0xC0 != 0x80
}

fn skip_rest_of_char(text: &[u8]) -> &[u8] {
    &text[text.iter().position(starts_char).unwrap_or(text.len())..]
}

fn strip_start<'a>(pattern: &[PatternByte], text: &'a [u8]) -> Option<&'a [u8]> {
    pattern.iter().try_fold(text, |text, element| match element {
        Some(byte) => text.strip_prefix(&[*byte]),
        None => text.get(1..).map(skip_rest_of_char),
    })
}

fn strip_end<'a>(pattern: &[PatternByte], text: &'a [u8]) -> Option<&'a [u8]> {
    pattern.iter().try_rfold(text, |text, element| match element {
        Some(byte) => text.strip_suffix(&[*byte]),
        None => text.iter().rposition(starts_char).map(|start| &text[..start]),
    })
}

/// Finds a part that stands between two stars.
#[derive(Debug)]
struct PartFinder {
    /// The part's bytes up to its first `?`.
    prefix: Finder<'static>,
    /// `None` if the part has no `?`, so that `prefix` is all of it.
    whole: Option<ShiftAnd>,
}

impl PartFinder {
    fn new(pattern: &[PatternByte]) -> Self {
        let prefix: Vec<u8> = pattern.iter().map_while(|&element| element).collect();
        let whole = (prefix.len() < pattern.len()).then(|| ShiftAnd::new(pattern));
        Self { prefix: Finder::new(&prefix).into_owned(), whole }
    }

    fn skip_past<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let from_prefix = &text[self.prefix.find(text)?..];
        match &self.whole {
            Some(whole) => whole.skip_past(from_prefix),
            None => Some(&from_prefix[self.prefix.needle().len()..]),
        }
    }
}

/// The shift-and search: bit `n` of its state says that the part's first `n + 1` bytes match the last input.
#[derive(Debug)]
struct ShiftAnd {
    len: usize,
    /// A bit is set for each `?` in the part.
    any_char: Vec<u64>,
    /// Each byte's row in `bits_of_byte`. Row 0 is for the bytes that the part lacks.
    rows: Box<[u8; 256]>,
    bits_of_byte: Vec<Vec<u64>>,
}

impl ShiftAnd {
    fn new(pattern: &[PatternByte]) -> Self {
        let no_bits = vec![0; pattern.len().div_ceil(64)];
        let (mut any_char, mut bits_of_byte) = (no_bits.clone(), vec![no_bits.clone()]);
        let mut rows = Box::new([0; 256]);
        for (index, element) in pattern.iter().enumerate() {
            let bits = match element.map(|byte| &mut rows[usize::from(byte)]) {
                None => &mut any_char,
                Some(row) => {
                    if *row == 0 {
                        // This fits, since UTF-8 uses fewer than 255 different bytes.
                        *row = bits_of_byte.len() as u8;
                        bits_of_byte.push(no_bits.clone());
                    }
                    &mut bits_of_byte[usize::from(*row)]
                }
            };
            bits[index / 64] |= 1 << (index % 64);
        }
        Self { len: pattern.len(), any_char, rows, bits_of_byte }
    }

    fn skip_past<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let mut state: SmallVec<[u64; 4]> = smallvec![0; self.any_char.len()];
        let (state, last) = (&mut state[..], self.len - 1);
        let end = text.iter().position(|byte| {
            let bits_of_byte = &self.bits_of_byte[usize::from(self.rows[usize::from(*byte)])];
            let mut carry = 1;
            for ((word, literal), any_char) in state.iter_mut().zip(bits_of_byte).zip(&self.any_char) {
                let advanced = *word << 1 | carry;
                carry = *word >> 63;
                // A `?` is entered at a character's first byte, and stays through the others.
                *word = advanced & literal | any_char & if starts_char(byte) { advanced } else { *word };
            }
            state[last / 64] >> (last % 64) & 1 == 1
        })?;
        Some(skip_rest_of_char(&text[end + 1..]))
    }
}
