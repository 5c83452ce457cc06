//! Goes through a whole JSON value, and checks it on the way.

use std::ops::Range;

use crate::event::{Stops, scalar_end};

/// Keys and text are without their quotes, but still escaped.
pub enum Piece<'a> {
    OpenObject,
    OpenArray,
    Close,
    Key(&'a [u8]),
    Text(&'a [u8]),
    Scalar(&'a [u8]),
}

#[derive(Default)]
pub struct Walker {
    stops: Stops,
    /// The bracket that each open level waits for.
    closers: Vec<u8>,
}

impl Walker {
    /// Must come before the first [`value`](Self::value) of each text.
    pub fn prepare(&mut self, text: &[u8]) {
        self.stops.mark(text);
    }

    pub fn is_object<'a>(&mut self, line: &'a [u8], visit: impl FnMut(Piece<'a>)) -> bool {
        let line = &line[trimmed(line, 0..line.len())];
        line.starts_with(b"{") && {
            self.prepare(line);
            self.value(line, 0, visit) == Some(line.len())
        }
    }

    /// The end of the value at `at`, if a valid one is there.
    pub fn value<'a>(
        &mut self,
        text: &'a [u8],
        mut at: usize,
        mut visit: impl FnMut(Piece<'a>),
    ) -> Option<usize> {
        self.closers.clear();
        let mut closer = 0;
        loop {
            if closer == b'}' {
                (next(text, &mut at)? == b'"').then_some(())?;
                visit(Piece::Key(self.string(text, &mut at)?));
                (next(text, &mut at)? == b':').then_some(())?;
            }
            match next(text, &mut at)? {
                b'"' => visit(Piece::Text(self.string(text, &mut at)?)),
                opener @ (b'{' | b'[') => {
                    visit(if opener == b'{' { Piece::OpenObject } else { Piece::OpenArray });
                    self.closers.push(closer);
                    closer = if opener == b'{' { b'}' } else { b']' };
                    if next(text, &mut { at })? != closer {
                        continue;
                    }
                }
                _ => {
                    let start = at - 1;
                    at = scalar_end(text, start)?;
                    visit(Piece::Scalar(&text[start..at]));
                }
            }
            loop {
                if closer == 0 {
                    return Some(at);
                }
                match next(text, &mut at)? {
                    b',' => break,
                    byte if byte == closer => visit(Piece::Close),
                    _ => return None,
                }
                closer = self.closers.pop()?;
            }
        }
    }

    #[inline(always)]
    fn string<'a>(&self, text: &'a [u8], at: &mut usize) -> Option<&'a [u8]> {
        let end = self.stops.closing_quote(text, *at)?;
        text.get(std::mem::replace(at, end + 1)..end)
    }
}

/// Takes the next byte that is not white space.
#[inline(always)]
fn next(text: &[u8], at: &mut usize) -> Option<u8> {
    loop {
        let byte = *text.get(*at)?;
        *at += 1;
        if byte > b' ' || !is_space(&byte) {
            return Some(byte);
        }
    }
}

/// Unlike `trim_ascii`, this leaves a form feed, which JSON does not allow.
pub fn trimmed(text: &[u8], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    start += text[start..end].iter().take_while(|byte| is_space(byte)).count();
    end -= text[start..end].iter().rev().take_while(|byte| is_space(byte)).count();
    start..end
}

#[inline(always)]
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}
