//! Searches text for any of several patterns, each of which must begin and end at a word boundary.

use memchr::memmem::Finder;

use super::needles::Needles;
use crate::query::tree::{Pattern, Piece, Test, is_word_char, plain_text};

#[derive(Debug)]
pub struct BoundedSearch {
    /// The longest part of each pattern. Most texts hold none, and take one search for them all.
    clues: Needles,
    /// The parts between each one's stars.
    patterns: Vec<Vec<Finder<'static>>>,
}

impl BoundedSearch {
    pub fn of(tests: &[&Test]) -> Option<Self> {
        let parts = |Pattern(pieces): &Pattern| -> Vec<_> {
            let texts = pieces.split(|&piece| piece == Piece::AnyRun).filter_map(plain_text);
            texts.map(|text| Finder::new(&text).into_owned()).collect()
        };
        let patterns: Vec<_> = (tests.iter())
            .filter_map(|test| if let Test::HasBounded(pattern) = test { Some(parts(pattern)) } else { None })
            .collect();
        let longest = patterns
            .iter()
            .filter_map(|parts| parts.iter().map(Finder::needle).max_by_key(|part| part.len()));
        let clues = Needles::new(&longest.collect::<Vec<_>>());
        (!patterns.is_empty()).then_some(Self { clues, patterns })
    }

    pub fn finds(&self, text: &[u8]) -> bool {
        self.clues.find(text).is_some()
            && self.patterns.iter().any(|parts| match &parts[..] {
                [whole] => {
                    find(whole, text, 0, |start, end| is_boundary(text, start) && is_boundary(text, end))
                        .is_some()
                }
                // A star stops at a line break.
                [first, middle @ .., last] => text.split(|&byte| byte == b'\n').any(|line| {
                    find(first, line, 0, |start, _| is_boundary(line, start))
                        .and_then(|from| {
                            middle.iter().try_fold(from, |from, part| find(part, line, from, |_, _| true))
                        })
                        .and_then(|from| find(last, line, from, |_, end| is_boundary(line, end)))
                        .is_some()
                }),
                [] => false,
            })
    }
}

/// The end of the part's first occurrence, at or after `from`, whose place `suits`.
fn find(part: &Finder, text: &[u8], mut from: usize, suits: impl Fn(usize, usize) -> bool) -> Option<usize> {
    loop {
        let start = from + part.find(text.get(from..)?)?;
        let end = start + part.needle().len();
        if suits(start, end) {
            return Some(end);
        }
        from = start + 1;
    }
}

/// Whether there is a word on just one side.
fn is_boundary(text: &[u8], at: usize) -> bool {
    let before =
        text[at.saturating_sub(4)..at].utf8_chunks().last().filter(|chunk| chunk.invalid().is_empty());
    let after = text[at..text.len().min(at + 4)].utf8_chunks().next();
    before.is_some_and(|chunk| chunk.valid().ends_with(is_word_char))
        != after.is_some_and(|chunk| chunk.valid().starts_with(is_word_char))
}
