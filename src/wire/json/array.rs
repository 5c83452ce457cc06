//! Turns a JSON array into lines where it lies, so that a large body is not held twice.

use std::ops::Range;

use memchr::{memchr3, memmem};

use super::walker::{Walker, trimmed};
use crate::event::{FieldSet, JsonReader};

/// Stands for a comma between elements. No JSON text holds it.
const SEPARATOR: u8 = 0;

/// If all of `body` is one JSON array, makes a line of each element and says where the lines are.
/// Any other body is left as it was.
pub fn array_to_lines(body: &mut [u8]) -> Option<Range<usize>> {
    let whole = trimmed(body, 0..body.len());
    let [b'[', .., b']'] = body[whole.clone()] else { return None };
    let Range { start, end } = trimmed(body, whole.start + 1..whole.end - 1);
    if start == end {
        return Some(0..0);
    }
    let middle = start + split_objects(&mut body[start..end]);
    if !separate_values(&mut body[middle..end]) {
        restore_commas(&mut body[start..middle], b'\n');
        return None;
    }
    body[end] = SEPARATOR;
    Some(start..middle + close_up(&mut body[middle..=end]))
}

/// The quick way, for what log shippers send: guesses that an object ends at the next `},{`, and
/// lets the reader, which knows the shapes of those before it, confirm that. Returns how far it got.
fn split_objects(elements: &mut [u8]) -> usize {
    let (joint, no_fields) = (memmem::Finder::new("},{"), FieldSet::new(&[]));
    let (mut reader, mut start) = (JsonReader::default(), 0);
    reader.prepare(elements);
    while let Some(comma) = joint.find(&elements[start..]).map(|brace| start + brace + 1)
        && reader.read(&no_fields, elements, start..comma, &mut [])
    {
        elements[comma] = b'\n';
        start = comma + 1;
    }
    start
}

/// Puts a separator between each two. If they are not all JSON, it changes nothing and returns false.
fn separate_values(elements: &mut [u8]) -> bool {
    let (mut walker, mut start) = (Walker::default(), 0);
    walker.prepare(elements);
    while let Some(end) = walker.value(elements, start, |_| {}) {
        let next = trimmed(elements, end..elements.len()).start;
        match elements.get_mut(next) {
            None => return true,
            Some(comma @ b',') => *comma = SEPARATOR,
            Some(_) => break,
        }
        start = next + 1;
    }
    restore_commas(&mut elements[..start], SEPARATOR);
    false
}

fn restore_commas(text: &mut [u8], stand_in: u8) {
    text.iter_mut().filter(|byte| **byte == stand_in).for_each(|byte| *byte = b',');
}

/// Moves the elements together, each on one line, and returns their size.
/// No string holds a raw line break, so the space around one is only layout.
fn close_up(text: &mut [u8]) -> usize {
    let (mut start, mut size) = (0, 0);
    while let Some(end) = memchr3(SEPARATOR, b'\n', b'\r', &text[start..]).map(|length| start + length) {
        let piece = trimmed(text, start..end);
        text.copy_within(piece.clone(), size);
        size += piece.len();
        if text[end] == SEPARATOR {
            text[size] = b'\n';
            size += 1;
        }
        start = end + 1;
    }
    size
}
