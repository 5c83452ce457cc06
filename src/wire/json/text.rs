//! Writes bytes as a JSON string.

use std::ops::Range;

use crate::event::StringBitmap;

/// A copy of a fixed size needs no call to `memcpy`. Most strings fit, with their quote and separator.
const SHORT: usize = 48;
/// The bitmap takes an eighth of what it covers, so a large input is marked a part at a time.
const MARKED_BYTES: usize = 256 << 10;

/// Bytes that are not UTF-8 become U+FFFD.
#[cold]
pub fn write_text(out: &mut Vec<u8>, text: &[u8]) {
    serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("a vector takes any write");
}

/// Writes the strings of one input, in their order, with a bitmap to tell which need escapes.
/// It does not check for UTF-8, so the caller must.
pub struct TextWriter {
    strings: StringBitmap,
    marked: Range<usize>,
    input_bytes: usize,
    /// Nothing needs an escape from the last string's start up to here.
    plain_until: usize,
}

impl TextWriter {
    pub fn new(input: &[u8]) -> Self {
        Self { strings: StringBitmap::default(), marked: 0..0, input_bytes: input.len(), plain_until: 0 }
    }

    /// Writes the first `length` bytes of `rest`, which runs to the input's end, and then `separator`.
    #[inline(always)]
    pub fn write(&mut self, out: &mut Vec<u8>, rest: &[u8], length: usize, separator: u8) {
        let start = self.input_bytes - rest.len();
        if start + length > self.plain_until {
            if !self.marked.contains(&start) {
                self.mark(rest);
            }
            self.plain_until = self.marked.start + self.strings.next(start - self.marked.start);
            if start + length > self.plain_until {
                write_text(out, &rest[..length]);
                return out.push(separator);
            }
        }
        let end = out.len() + 1 + length;
        out.push(b'"');
        if let (Some(short), ..=SHORT) = (rest.first_chunk::<SHORT>(), length + 2) {
            out.extend_from_slice(short);
            (out[end], out[end + 1]) = (b'"', separator);
            out.truncate(end + 2);
        } else {
            out.extend_from_slice(&rest[..length]);
            out.extend_from_slice(&[b'"', separator]);
        }
    }

    #[cold]
    fn mark(&mut self, rest: &[u8]) {
        let (start, part) = (self.input_bytes - rest.len(), &rest[..rest.len().min(MARKED_BYTES)]);
        self.strings.mark(part);
        self.marked = start..start + part.len();
    }
}

#[test]
fn strings_are_escaped_on_both_sides_of_each_part_s_end() {
    let input = "plain text, and a \"quote\" now and then\n".repeat(3 * MARKED_BYTES / 40).into_bytes();
    for length in [1, 7, 60, MARKED_BYTES + 1] {
        let (mut writer, mut written, mut expected) = (TextWriter::new(&input), Vec::new(), Vec::new());
        for (index, text) in input.chunks(length).enumerate() {
            writer.write(&mut written, &input[index * length..], text.len(), b',');
            write_text(&mut expected, text);
            expected.push(b',');
        }
        assert!(written == expected, "{length}");
    }
}
