//! Searches text for any of several patterns, each of which must begin and end at a word boundary.

use memchr::memmem::Finder;

use super::needles::Needles;
use crate::query::tree::{Pattern, Symbol, Test, is_word_char, plain_text};

#[derive(Debug)]
pub struct BoundedSearch {
    /// The longest literal part of each pattern. Most texts contain none, and one search rules them out.
    prefilter: Needles,
    /// For each pattern, the literal parts between its stars.
    patterns: Vec<Vec<Finder<'static>>>,
}

impl BoundedSearch {
    pub fn of(tests: &[&Test]) -> Option<Self> {
        let parts = |Pattern(symbols): &Pattern| -> Vec<_> {
            let texts = symbols.split(|&symbol| symbol == Symbol::AnyRun).filter_map(plain_text);
            texts.map(|text| Finder::new(&text).into_owned()).collect()
        };
        let patterns: Vec<_> = (tests.iter())
            .filter_map(|test| if let Test::HasBounded(pattern) = test { Some(parts(pattern)) } else { None })
            .collect();
        let longest = patterns
            .iter()
            .filter_map(|parts| parts.iter().map(Finder::needle).max_by_key(|part| part.len()));
        let prefilter = Needles::new(&longest.collect::<Vec<_>>());
        (!patterns.is_empty()).then_some(Self { prefilter, patterns })
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.prefilter.find(text).is_some()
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

/// The end of the part's first occurrence, at or after `from`, for which `accept(start, end)` holds.
fn find(part: &Finder, text: &[u8], mut from: usize, accept: impl Fn(usize, usize) -> bool) -> Option<usize> {
    loop {
        let start = from + part.find(text.get(from..)?)?;
        let end = start + part.needle().len();
        if accept(start, end) {
            return Some(end);
        }
        from = start + 1;
    }
}

/// Whether exactly one side of `at` has a word character, as with a regex's `\b`.
fn is_boundary(text: &[u8], at: usize) -> bool {
    let before =
        text[at.saturating_sub(4)..at].utf8_chunks().last().filter(|chunk| chunk.invalid().is_empty());
    let after = text[at..text.len().min(at + 4)].utf8_chunks().next();
    before.is_some_and(|chunk| chunk.valid().ends_with(is_word_char))
        != after.is_some_and(|chunk| chunk.valid().starts_with(is_word_char))
}
