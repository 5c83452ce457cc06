//! Patterns with `*` and `?`, matched in one pass with no going back.
//!
//! The stars cut a pattern into parts. The first must begin the text and the last must end it. Each
//! of the others is taken at its earliest place, which leaves the most room for those after it.

use memchr::memmem::Finder;
use smallvec::{SmallVec, smallvec};

use crate::query::tree::Piece;

/// A byte of the pattern, or `None` for a `?`.
type Step = Option<u8>;

#[derive(Debug)]
pub struct Wildcard {
    first: Vec<Step>,
    middle: Vec<Search>,
    /// `None` if the pattern has no star.
    last: Option<Vec<Step>>,
    counts_chars: bool,
}

impl Wildcard {
    pub fn new(pieces: &[Piece]) -> Self {
        let mut parts = pieces.split(|&piece| piece == Piece::AnyRun).map(steps);
        let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
        let middle = parts.filter(|part| !part.is_empty()).map(|part| Search::new(&part)).collect();
        Self { first, middle, last, counts_chars: pieces.contains(&Piece::AnyChar) }
    }

    pub fn fits(&self, text: &[u8]) -> bool {
        if self.counts_chars && !text.is_ascii() {
            // To a `?`, each piece of invalid UTF-8 is one character.
            return self.fit(String::from_utf8_lossy(text).as_bytes()).is_some();
        }
        self.fit(text).is_some()
    }

    fn fit(&self, text: &[u8]) -> Option<()> {
        let rest = strip_start(&self.first, text)?;
        let Some(last) = &self.last else {
            return rest.is_empty().then_some(());
        };
        self.middle.iter().try_fold(strip_end(last, rest)?, |rest, search| search.skip_past(rest)).map(drop)
    }
}

fn steps(part: &[Piece]) -> Vec<Step> {
    let mut steps = Vec::new();
    for piece in part {
        match piece {
            Piece::Char(c) => steps.extend(c.encode_utf8(&mut [0; 4]).bytes().map(Some)),
            _ => steps.push(None),
        }
    }
    steps
}

fn starts_char(byte: &u8) -> bool {
    byte & 0xC0 != 0x80
}

fn skip_rest_of_char(text: &[u8]) -> &[u8] {
    &text[text.iter().position(starts_char).unwrap_or(text.len())..]
}

fn strip_start<'a>(steps: &[Step], text: &'a [u8]) -> Option<&'a [u8]> {
    steps.iter().try_fold(text, |text, step| match step {
        Some(byte) => text.strip_prefix(&[*byte]),
        None => text.get(1..).map(skip_rest_of_char),
    })
}

fn strip_end<'a>(steps: &[Step], text: &'a [u8]) -> Option<&'a [u8]> {
    steps.iter().try_rfold(text, |text, step| match step {
        Some(byte) => text.strip_suffix(&[*byte]),
        None => text.iter().rposition(starts_char).map(|start| &text[..start]),
    })
}

/// Finds a part that stands between two stars.
#[derive(Debug)]
struct Search {
    /// The part's bytes up to its first `?`.
    lead: Finder<'static>,
    /// `None` if that is all of it.
    whole: Option<ShiftAnd>,
}

impl Search {
    fn new(steps: &[Step]) -> Self {
        let lead: Vec<u8> = steps.iter().map_while(|&step| step).collect();
        let whole = (lead.len() < steps.len()).then(|| ShiftAnd::new(steps));
        Self { lead: Finder::new(&lead).into_owned(), whole }
    }

    fn skip_past<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let from_lead = &text[self.lead.find(text)?..];
        match &self.whole {
            Some(whole) => whole.skip_past(from_lead),
            None => Some(&from_lead[self.lead.needle().len()..]),
        }
    }
}

/// The shift-and search: bit `n` of its state says that the first `n + 1` steps fit what was just read.
#[derive(Debug)]
struct ShiftAnd {
    steps: usize,
    /// The bits of the `?` steps.
    any_char: Vec<u64>,
    /// Each byte's place in `bits_of_byte`. Place 0 is for the bytes that the part lacks.
    places: Box<[u8; 256]>,
    bits_of_byte: Vec<Vec<u64>>,
}

impl ShiftAnd {
    fn new(steps: &[Step]) -> Self {
        let no_bits = vec![0; steps.len().div_ceil(64)];
        let (mut any_char, mut bits_of_byte) = (no_bits.clone(), vec![no_bits.clone()]);
        let mut places = Box::new([0; 256]);
        for (index, step) in steps.iter().enumerate() {
            let bits = match step.map(|byte| &mut places[usize::from(byte)]) {
                None => &mut any_char,
                Some(place) => {
                    if *place == 0 {
                        // This fits, since UTF-8 uses fewer than 255 different bytes.
                        *place = bits_of_byte.len() as u8;
                        bits_of_byte.push(no_bits.clone());
                    }
                    &mut bits_of_byte[usize::from(*place)]
                }
            };
            bits[index / 64] |= 1 << (index % 64);
        }
        Self { steps: steps.len(), any_char, places, bits_of_byte }
    }

    fn skip_past<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let mut state: SmallVec<[u64; 4]> = smallvec![0; self.any_char.len()];
        let (state, last) = (&mut state[..], self.steps - 1);
        let end = text.iter().position(|byte| {
            let bits_of_byte = &self.bits_of_byte[usize::from(self.places[usize::from(*byte)])];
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
