//! A search for any of several strings, in time that does not grow with their number.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind, packed};
use memchr::memmem::Finder;

/// Longer needles skip the fast searches, whose build and search times grow with a needle's length.
const SHORT_NEEDLE_BYTES: usize = 64;
/// A DFA takes up to 1 KiB for each byte of its needles.
const DFA_NEEDLE_BYTES: usize = 8 << 10;

#[derive(Debug)]
pub enum Needles {
    None,
    One(Box<Finder<'static>>),
    /// A SIMD search. It beats the automaton, which would stop at every needle's first letter.
    Few(Box<packed::Searcher>),
    Many(AhoCorasick),
}

impl Needles {
    pub fn new(needles: &[impl AsRef<[u8]>]) -> Self {
        match needles {
            [] => return Self::None,
            [needle] => return Self::One(Finder::new(needle).into_owned().into()),
            _ => {}
        }
        let lengths = || needles.iter().map(|needle| needle.as_ref().len());
        let are_short = lengths().all(|length| length <= SHORT_NEEDLE_BYTES);
        if are_short && let Some(searcher) = packed::Searcher::new(needles) {
            return Self::Few(searcher.into());
        }
        let suits_dfa = are_short && lengths().sum::<usize>() <= DFA_NEEDLE_BYTES;
        let kind = if suits_dfa { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        // The standard kind would list, in every state, every needle that ends there.
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(kind))
            .prefilter(are_short)
            .build(needles);
        Self::Many(automaton.expect("a query is far smaller than an automaton may be"))
    }

    /// The index of a needle that the text contains, and where it starts.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<(usize, usize)> {
        let hit = match self {
            Self::None => return None,
            Self::One(finder) => return finder.find(text).map(|start| (0, start)),
            Self::Few(searcher) => searcher.find(text),
            Self::Many(automaton) => automaton.find(text),
        };
        hit.map(|hit| (hit.pattern().as_usize(), hit.start()))
    }
}
