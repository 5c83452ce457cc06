//! Recognises a line that differs from an earlier one only in its strings and numbers.
//!
//! A shape is the fixed text between those holes: `{"level":"` … `","took":` … `}`. Checking it
//! takes one compare and one bitmap lookup for each value, and no key is looked up. Shapes that
//! begin alike share their first steps, as in a trie.

use std::ops::Range;

use super::parser::{Hole, ParsedLine};
use super::stops::Stops;
use super::tokens;
use crate::event::fields::Slot;

/// Past either bound, all shapes are forgotten and learnt anew.
const MAX_STEPS: usize = 4096;
const MAX_FIXED_BYTES: usize = 256 << 10;
/// Bounds the compares that a line of an unknown shape wastes at each step.
const MAX_ALTERNATIVES: usize = 8;
/// Each lesson uses up this many lines' worth of credit, so lines that never repeat cost little.
const LINES_PER_LESSON: usize = 16;
const MAX_CREDIT: usize = 64 * LINES_PER_LESSON;

/// Nearly all fixed text is shorter, and is checked without a call.
const HEAD_BYTES: usize = 32;
const NONE: usize = usize::MAX;

/// Fixed text, then a hole or the end of the line.
struct Step {
    /// The start of the text, and a mask of the bytes that it has.
    head: [u8; HEAD_BYTES],
    mask: [u8; HEAD_BYTES],
    text: Box<[u8]>,
    hole: Option<Hole>,
    next: usize,
    /// The step to try if this one does not fit.
    alternative: usize,
    /// On a last step: where the wanted fields lie.
    fields: Vec<(Slot, Anchor, Anchor)>,
}

/// A place in a line, counted from the start of a step's text.
#[derive(Clone, Copy)]
struct Anchor {
    step: u8,
    offset: u32,
}

pub struct Shapes {
    steps: Vec<Step>,
    fixed_bytes: usize,
    spent_credit: usize,
    /// Where each step began in the line at hand.
    starts: [usize; ParsedLine::MAX_HOLES + 1],
}

impl Default for Shapes {
    fn default() -> Self {
        Self { steps: Vec::new(), fixed_bytes: 0, spent_credit: 0, starts: [0; _] }
    }
}

impl Shapes {
    /// If the line has a known shape, reports its fields and returns true.
    #[inline]
    pub fn recognise(
        &mut self,
        block: &[u8],
        stops: &Stops,
        line: Range<usize>,
        mut found: impl FnMut(Slot, Range<usize>),
    ) -> bool {
        let (mut index, mut depth, mut at) = (0, 0u8, line.start);
        while let Some(step) = self.steps.get(index) {
            self.starts[usize::from(depth)] = at;
            index = step.alternative;
            if !step.fits(block, at) {
                continue;
            }
            let hole_start = at + step.text.len();
            let hole_end = match step.hole {
                Some(Hole::String) => stops.closing_quote(block, hole_start),
                Some(Hole::Scalar) => tokens::scalar_end(block, hole_start),
                None if hole_start == line.end => {
                    let place =
                        |anchor: Anchor| self.starts[usize::from(anchor.step)] + anchor.offset as usize;
                    for &(slot, start, end) in &step.fields {
                        found(slot, place(start)..place(end));
                    }
                    return true;
                }
                None => None,
            };
            if let Some(hole_end) = hole_end {
                (index, depth, at) = (step.next, depth + 1, hole_end);
            }
        }
        false
    }

    /// Remembers the shape of a whole line that was not recognised.
    pub fn learn(&mut self, block: &[u8], line: Range<usize>, parsed: &ParsedLine) {
        self.spent_credit = self.spent_credit.saturating_sub(1);
        let fixed_bytes = line.len() - parsed.holes.iter().map(|(_, span)| span.len()).sum::<usize>();
        if self.spent_credit > MAX_CREDIT
            || parsed.holes.len() > ParsedLine::MAX_HOLES
            || fixed_bytes > MAX_FIXED_BYTES
        {
            return;
        }
        self.spent_credit += LINES_PER_LESSON;
        if self.steps.len() > MAX_STEPS || self.fixed_bytes > MAX_FIXED_BYTES {
            self.forget();
        }

        let holes = parsed.holes.iter().map(|(hole, span)| (Some(*hole), span.clone()));
        let (mut previous, mut at) = (NONE, line.start);
        for (depth, (hole, span)) in holes.chain([(None, line.end..line.end)]).enumerate() {
            self.starts[depth] = at;
            previous = self.step_after(previous, &block[at..span.start], hole);
            at = span.end;
        }
        let starts = &self.starts[..=parsed.holes.len()];
        let anchor = |place: usize| {
            let step = starts.partition_point(|&start| start <= place) - 1;
            Anchor { step: step as u8, offset: (place - starts[step]) as u32 }
        };
        self.steps[previous].fields =
            parsed.found().map(|(slot, span)| (slot, anchor(span.start), anchor(span.end))).collect();
    }

    /// Finds or adds the step that follows `previous`.
    fn step_after(&mut self, previous: usize, text: &[u8], hole: Option<Hole>) -> usize {
        let new = self.steps.len();
        let mut index = self.steps.get(previous).map_or(0, |step| step.next);
        let mut tried = Vec::new();
        while let Some(step) = self.steps.get(index) {
            if *step.text == *text && step.hole == hole {
                return index;
            }
            tried.push(index);
            index = step.alternative;
        }
        // With too many alternatives, the new one takes the place of the last.
        tried.truncate(MAX_ALTERNATIVES - 1);
        match tried.last() {
            Some(&last) => self.steps[last].alternative = new,
            None if previous != NONE => self.steps[previous].next = new,
            None => {}
        }
        self.fixed_bytes += text.len();
        self.steps.push(Step::new(text, hole));
        new
    }

    fn forget(&mut self) {
        self.steps.clear();
        self.fixed_bytes = 0;
    }
}

impl Step {
    fn new(text: &[u8], hole: Option<Hole>) -> Self {
        let (mut head, mut mask) = ([0; _], [0; _]);
        let len = text.len().min(HEAD_BYTES);
        head[..len].copy_from_slice(&text[..len]);
        mask[..len].fill(0xff);
        Self { head, mask, text: text.into(), hole, next: NONE, alternative: NONE, fields: Vec::new() }
    }

    #[inline(always)]
    fn fits(&self, block: &[u8], at: usize) -> bool {
        let Some(bytes) = block.get(at..at + HEAD_BYTES) else { return self.fits_in_full(block, at) };
        // Compilers turn this into vector compares.
        let starts_alike =
            (0..HEAD_BYTES).fold(true, |alike, i| alike & (bytes[i] & self.mask[i] == self.head[i]));
        starts_alike && (self.text.len() <= HEAD_BYTES || self.fits_in_full(block, at))
    }

    #[cold]
    #[inline(never)]
    fn fits_in_full(&self, block: &[u8], at: usize) -> bool {
        block[at..].starts_with(&self.text)
    }
}
