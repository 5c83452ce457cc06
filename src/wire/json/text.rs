//! Writes bytes as a JSON string.

const STRIDE: usize = 16;

/// Bytes that are not UTF-8 become U+FFFD.
#[cold]
pub fn write_text(out: &mut Vec<u8>, text: &[u8]) {
    serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("a vector takes any write");
}

/// The same for the first `length` bytes of `source`, but quicker: plain ASCII is checked and copied
/// in whole strides, which may run past the text's end.
#[inline(always)]
pub fn write_text_within(out: &mut Vec<u8>, source: &[u8], length: usize) {
    let start = out.len();
    out.push(b'"');
    let mut done = 0;
    while let Some(stride) = source[done..].first_chunk::<STRIDE>() {
        out.extend_from_slice(stride);
        let plain = plain_prefix(stride);
        if done + plain >= length {
            out.truncate(start + 1 + length);
            return out.push(b'"');
        } else if plain < STRIDE {
            break;
        }
        done += STRIDE;
    }
    out.truncate(start);
    write_text(out, &source[..length]);
}

#[inline(always)]
fn plain_prefix(stride: &[u8; STRIDE]) -> usize {
    // Compilers turn this map into vector compares. As signed bytes, all but ASCII are below the space.
    let marks =
        stride.map(|byte| u8::from(((byte as i8) < 0x20) | (byte == b'"') | (byte == b'\\')).wrapping_neg());
    u128::from_le_bytes(marks).trailing_zeros() as usize / 8
}
