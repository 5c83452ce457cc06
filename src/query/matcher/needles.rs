//! A search for any of several strings, in time that does not grow with their number.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::memmem::Finder;

/// Past this many bytes of needles, the fastest automaton is slow to build.
const MAX_DFA_BYTES: usize = 512;

#[derive(Debug)]
pub enum Needles {
    None,
    One(Box<Finder<'static>>),
    Many(AhoCorasick),
}

impl Needles {
    pub fn new(needles: &[impl AsRef<[u8]>]) -> Self {
        match needles {
            [] => Self::None,
            [needle] => Self::One(Finder::new(needle).into_owned().into()),
            _ => {
                let bytes: usize = needles.iter().map(|needle| needle.as_ref().len()).sum();
                let kind = (bytes > MAX_DFA_BYTES).then_some(AhoCorasickKind::ContiguousNFA);
                // Only the leftmost kinds search with vector instructions.
                let built =
                    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).kind(kind).build(needles);
                Self::Many(built.expect("a query is far smaller than an automaton may be"))
            }
        }
    }

    /// Which needle comes first, and where it starts.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<(usize, usize)> {
        match self {
            Self::None => None,
            Self::One(finder) => finder.find(text).map(|start| (0, start)),
            Self::Many(automaton) => automaton.find(text).map(|hit| (hit.pattern().as_usize(), hit.start())),
        }
    }
}
