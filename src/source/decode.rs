//! Decompresses a file or stdin, and converts it to UTF-8.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub type Input = Box<dyn Read + Send>;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// Unpacks gzip, drops a byte-order mark, and turns UTF-16 into UTF-8.
pub fn decoded(input: impl Read + Send + 'static, is_named_gz: bool) -> io::Result<Input> {
    let mut input = BufReader::with_capacity(GZIP_MAGIC.len(), input);
    match input.fill_buf()? {
        start if is_named_gz || start == GZIP_MAGIC => {
            as_utf8(BufReader::new(Gunzip(MultiGzDecoder::new(input))))
        }
        [] => Ok(Box::new(io::empty())),
        _ => as_utf8(input),
    }
}

fn as_utf8(mut input: impl BufRead + Send + 'static) -> io::Result<Input> {
    // The decoder waits for three bytes, which would delay a first line of two bytes.
    Ok(match input.fill_buf()? {
        start if start.first().is_none_or(u8::is_ascii) => Box::new(input),
        _ => Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)),
    })
}

/// Rewords the gzip decoder's errors for users.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => {
                io::Error::other("the gzip data is cut short; is it still being written?")
            }
            ErrorKind::InvalidInput => io::Error::other(format!("the gzip data is damaged ({error})")),
            _ => error,
        })
    }
}
