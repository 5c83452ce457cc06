//! JSON as HTTP bodies hold it: arrays to lines, and lines to the elements of an array.

mod text;
mod walker;

pub use text::{TextWriter, write_text};
use walker::trim;
pub use walker::{Piece, Walker};

use crate::event::Buffer;

/// One line for each element, if all of `body` is one JSON array.
pub fn array_as_lines(body: &[u8]) -> Option<Buffer> {
    let elements = trim(trim(body).strip_prefix(b"[")?.strip_suffix(b"]")?);
    let (mut walker, mut lines, mut start) = (Walker::default(), Buffer::default(), 0);
    walker.prepare(elements);
    lines.make_room(elements.len() + 1);
    let has_breaks = memchr::memchr2(b'\n', b'\r', elements).is_some();
    while !elements.is_empty() {
        let end = walker.value(elements, start, |_| {})?;
        match &elements[start..end] {
            element if has_breaks => write_on_one_line(&mut lines, element),
            element => lines.extend_from_slice(trim(element)),
        }
        lines.push(b'\n');
        match trim(&elements[end..]) {
            [] => break,
            [b',', rest @ ..] => start = elements.len() - rest.len(),
            _ => return None,
        }
    }
    Some(lines)
}

/// No string holds a raw line break, so the space around one is only layout.
fn write_on_one_line(out: &mut Vec<u8>, element: &[u8]) {
    let mut start = 0;
    for end in memchr::memchr2_iter(b'\n', b'\r', element).chain([element.len()]) {
        out.extend_from_slice(trim(&element[start..end]));
        start = end;
    }
}

/// Writes a JSON object as it is, and any other line as the message of one.
pub fn write_object(out: &mut Vec<u8>, line: &[u8], is_json: bool, walker: &mut Walker) {
    if is_json && walker.is_object(line, |_| {}) {
        out.extend_from_slice(String::from_utf8_lossy(line).as_bytes());
    } else {
        out.extend_from_slice(b"{\"message\":");
        write_text(out, line);
        out.push(b'}');
    }
}
