//! Searches a message for any of several terms, ignoring letter case.
//!
//! The message is case-folded once, so that every search after that compares plain bytes.

use std::cell::RefCell;
use std::ops::Range;

use super::fold::{fold_char, fold_into, fold_str};
use super::needles::Needles;
use super::values::test_text;
use super::wildcard::Wildcard;
use crate::event::Value;
use crate::query::tree::{Symbol, Test, is_word_char};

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
        let fold_symbol =
            |&symbol| if let Symbol::Char(c) = symbol { Symbol::Char(fold_char(c)) } else { symbol };
        for test in tests {
            match test {
                Test::HasWords(words) => phrases.push(Phrase::new(words)),
                Test::Contains(text) => substrings.push(fold_str(text)),
                Test::MatchesInAnyCase(pattern) => {
                    wildcards.push(Wildcard::new(&pattern.0.iter().map(fold_symbol).collect::<Vec<_>>()));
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

    pub fn is_match(&self, value: Value) -> bool {
        test_text(value, |text| {
            FOLDED.with_borrow_mut(|folded| {
                fold_into(text, folded);
                self.phrases.occur_in(folded)
                    || self.substrings.find(folded).is_some()
                    || self.wildcards.iter().any(|wildcard| wildcard.is_match(folded))
            })
        })
    }
}

/// One or more words, folded, with a space between each two.
#[derive(Debug)]
struct Phrase {
    text: String,
    /// The position in `text` of the longest word, which is searched for first.
    anchor: Range<usize>,
}

impl Phrase {
    fn new(words: &[String]) -> Self {
        let text = fold_str(&words.join(" "));
        let longest = text.split(' ').max_by_key(|word| word.len()).unwrap_or_default();
        let start = text.find(longest).unwrap_or_default();
        Self { anchor: start..start + longest.len(), text }
    }

    /// The longest of the other words, or the anchor again if there is none.
    fn second_anchor(&self) -> &str {
        let anchor = &self.text[self.anchor.clone()];
        self.text.split(' ').filter(|&word| word != anchor).max_by_key(|word| word.len()).unwrap_or(anchor)
    }

    /// The fast path: whether the phrase appears, with single spaces, around its anchor.
    fn is_verbatim_at(&self, text: &[u8], anchor_start: usize) -> bool {
        let is_gap = |byte: Option<&u8>| byte.copied().is_none_or(is_ascii_gap);
        anchor_start.checked_sub(self.anchor.start).is_some_and(|start| {
            let after = text[start..].strip_prefix(self.text.as_bytes());
            after.is_some_and(|after| is_gap(after.first())) && is_gap(text[..start].last())
        })
    }
}

#[derive(Debug)]
struct Phrases {
    phrases: Vec<Phrase>,
    /// The anchor of each phrase. Most messages contain none, and one search rules them out.
    anchors: Needles,
    /// Another word of each phrase, which avoids the slow search where an anchor is a common word.
    second_anchors: Needles,
    /// Each phrase with a space at both ends, to be found in what [`space_words`] writes.
    spaced: Needles,
}

impl Phrases {
    fn new(phrases: Vec<Phrase>) -> Self {
        let anchors: Vec<_> = phrases.iter().map(|phrase| &phrase.text[phrase.anchor.clone()]).collect();
        let second_anchors: Vec<_> = phrases.iter().map(Phrase::second_anchor).collect();
        let spaced: Vec<_> = phrases.iter().map(|phrase| format!(" {} ", phrase.text)).collect();
        Self {
            anchors: Needles::new(&anchors),
            second_anchors: Needles::new(&second_anchors),
            spaced: Needles::new(&spaced),
            phrases,
        }
    }

    #[inline]
    fn occur_in(&self, folded: &[u8]) -> bool {
        self.anchors.find(folded).is_some_and(|(index, start)| {
            self.phrases[index].is_verbatim_at(folded, start)
                || self.second_anchors.find(folded).is_some()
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
    // Collapses runs of spaces without a branch. `Vec::dedup_by` would mispredict at many of them.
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
