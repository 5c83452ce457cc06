//! Writes bytes as a JSON string.

use crate::event::Stops;

/// A copy of a fixed size takes no call. Most strings fit in this, with the two bytes after them.
const SHORT: usize = 48;

/// Bytes that are not UTF-8 become U+FFFD.
#[cold]
pub fn write_text(out: &mut Vec<u8>, text: &[u8]) {
    serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("a vector takes any write");
}

/// Quickly writes the strings that lie in one input, in their order. It may leave bytes that are not UTF-8.
pub struct TextWriter {
    stops: Stops,
    input_bytes: usize,
    /// Nothing needs an escape from the last string's start up to here.
    plain_until: usize,
}

impl TextWriter {
    pub fn new(input: &[u8]) -> Self {
        let mut stops = Stops::default();
        stops.mark(input);
        Self { stops, input_bytes: input.len(), plain_until: 0 }
    }

    /// Writes the first `length` bytes of `rest`, which runs to the input's end, and then `separator`.
    #[inline(always)]
    pub fn write(&mut self, out: &mut Vec<u8>, rest: &[u8], length: usize, separator: u8) {
        let start = self.input_bytes - rest.len();
        if start + length > self.plain_until {
            self.plain_until = self.stops.next(start);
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
}
