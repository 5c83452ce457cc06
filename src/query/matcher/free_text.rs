//! Searches a message for any of several terms, ignoring letter case.
//!
//! The message is folded once, so that every search after that is for plain bytes.

use std::cell::RefCell;
use std::ops::Range;

use super::fold::{fold_char, fold_into, fold_str};
use super::needles::Needles;
use super::values::test_text;
use super::wildcard::Wildcard;
use crate::event::Value;
use crate::query::tree::{Piece, Test, is_word_char};

thread_local! {
    static FOLDED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static SPACED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
pub struct TextSearch {
    phrases: Phrases,
    substrings: Needles,
    wildcards: Vec<Wildcard>,
}

impl TextSearch {
    /// Takes the tests that ignore letter case, if there are any.
    pub fn of(tests: &[&Test]) -> Option<Self> {
        let (mut phrases, mut substrings, mut wildcards) = (Vec::new(), Vec::new(), Vec::new());
        let fold_piece = |&piece| if let Piece::Char(c) = piece { Piece::Char(fold_char(c)) } else { piece };
        for test in tests {
            match test {
                Test::HasWords(words) => phrases.push(Phrase::new(words)),
                Test::Contains(text) => substrings.push(fold_str(text)),
                Test::FitsInAnyCase(pattern) => {
                    wildcards.push(Wildcard::new(&pattern.0.iter().map(fold_piece).collect::<Vec<_>>()));
                }
                _ => {}
            }
        }
        (phrases.len() + substrings.len() + wildcards.len() > 0).then(|| Self {
            phrases: Phrases::new(phrases),
            substrings: Needles::new(&substrings),
            wildcards,
        })
    }

    pub fn finds(&self, value: Value) -> bool {
        test_text(value, |text| {
            FOLDED.with_borrow_mut(|folded| {
                fold_into(text, folded);
                self.phrases.occur_in(folded)
                    || self.substrings.find(folded).is_some()
                    || self.wildcards.iter().any(|wildcard| wildcard.fits(folded))
            })
        })
    }
}

/// One or more words, folded, with a space between each two.
#[derive(Debug)]
struct Phrase {
    text: String,
    /// Where its longest word lies.
    clue: Range<usize>,
}

impl Phrase {
    fn new(words: &[String]) -> Self {
        let text = fold_str(&words.join(" "));
        let longest = text.split(' ').max_by_key(|word| word.len()).unwrap_or_default();
        let start = text.find(longest).unwrap_or_default();
        Self { clue: start..start + longest.len(), text }
    }

    /// The longest of its other words, or the clue again if it has none.
    fn second_clue(&self) -> &str {
        let clue = &self.text[self.clue.clone()];
        self.text.split(' ').filter(|&word| word != clue).max_by_key(|word| word.len()).unwrap_or(clue)
    }

    /// Whether the phrase stands around its clue just as it is written, which is the usual way.
    fn is_plainly_at(&self, text: &[u8], clue_start: usize) -> bool {
        let is_gap = |byte: Option<&u8>| byte.copied().is_none_or(is_ascii_gap);
        clue_start.checked_sub(self.clue.start).is_some_and(|start| {
            let after = text[start..].strip_prefix(self.text.as_bytes());
            after.is_some_and(|after| is_gap(after.first())) && is_gap(text[..start].last())
        })
    }
}

#[derive(Debug)]
struct Phrases {
    phrases: Vec<Phrase>,
    /// A word of each phrase. Most messages hold none, and are done with after one quick search.
    clues: Needles,
    /// Another word of each, which spares the slow search where a clue is a common word.
    second_clues: Needles,
    /// Each phrase with a space at both ends, to be found in what [`space_words`] writes.
    spaced: Needles,
}

impl Phrases {
    fn new(phrases: Vec<Phrase>) -> Self {
        let clues: Vec<_> = phrases.iter().map(|phrase| &phrase.text[phrase.clue.clone()]).collect();
        let second_clues: Vec<_> = phrases.iter().map(Phrase::second_clue).collect();
        let spaced: Vec<_> = phrases.iter().map(|phrase| format!(" {} ", phrase.text)).collect();
        Self {
            clues: Needles::new(&clues),
            second_clues: Needles::new(&second_clues),
            spaced: Needles::new(&spaced),
            phrases,
        }
    }

    #[inline]
    fn occur_in(&self, folded: &[u8]) -> bool {
        self.clues.find(folded).is_some_and(|(index, start)| {
            self.phrases[index].is_plainly_at(folded, start)
                || self.second_clues.find(folded).is_some()
                    && SPACED.with_borrow_mut(|spaced| {
                        space_words(folded, spaced);
                        self.spaced.find(spaced).is_some()
                    })
        })
    }
}

/// Writes only the words of folded text, with one space before, between and after them.
fn space_words(text: &[u8], spaced: &mut Vec<u8>) {
    spaced.clear();
    spaced.push(b' ');
    spaced.extend(text.iter().map(|&byte| if is_ascii_gap(byte) { b' ' } else { byte }));
    spaced.push(b' ');
    if !text.is_ascii() {
        for (start, c) in String::from_utf8_lossy(text).char_indices() {
            if !c.is_ascii() && !is_word_char(c) {
                spaced[start + 1..][..c.len_utf8()].fill(b' ');
            }
        }
    }
    // `Vec::dedup_by` would branch at every space, and guess wrong at many.
    let (mut kept, mut follows_space) = (0, false);
    let bytes = spaced.as_mut_slice();
    for index in 0..bytes.len() {
        let byte = bytes[index];
        bytes[kept] = byte;
        kept += usize::from(!(follows_space & (byte == b' ')));
        follows_space = byte == b' ';
    }
    spaced.truncate(kept);
}

fn is_ascii_gap(byte: u8) -> bool {
    byte.is_ascii() & !byte.is_ascii_alphanumeric() & (byte != b'_')
}
