//! Reads a request's body, and turns it into lines.

use std::io::{self, Read};
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hyper::body::{Body, Incoming};

use crate::event::Buffer;
use crate::fixed_limits::MESSAGE_BYTES;
use crate::memory::{Charge, Memory};
use crate::source::bounded_reader::{BoundedReader, Interruption};
use crate::wire::{Compression, DecodeError, json};

pub async fn read(
    mut incoming: Incoming,
    compression: Option<Compression>,
    bounded: &mut BoundedReader,
) -> Result<Buffer, Interruption> {
    let (mut body, promised) = (Buffer::default(), incoming.size_hint().lower() as usize);
    // Starts the time limit, which must also cover a body that never begins.
    bounded.hold(1);
    while let Some(frame) = bounded
        .next(|cx| Pin::new(&mut incoming).poll_frame(cx).map(|frame| frame.transpose().map_err(cause)))
        .await?
    {
        let Some(data) = frame.data_ref() else { continue };
        if body.len() + data.len() > MESSAGE_BYTES {
            return Err(DecodeError::TooLarge.into());
        }
        bounded.append(&mut body, data, promised);
    }
    match compression {
        Some(compression) if !body.is_empty() => bounded.inflate(compression, &body, body.footprint()).await,
        _ => Ok(body),
    }
}

fn cause(error: hyper::Error) -> io::Error {
    io::Error::other(std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string))
}

/// Converts a body to UTF-8 lines, which count against `memory` for as long as any batch holds them.
pub fn as_lines(mut body: Buffer, memory: &Arc<Memory>) -> Bytes {
    if matches!(body.first(), Some(0xef | 0xfe | 0xff)) {
        let mut decoded = Buffer::default();
        let mut decoder =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&body[..]);
        decoder.read_to_end(&mut decoded).expect("reading from memory cannot fail");
        body = decoded;
    }
    let lines = json::array_to_lines(&mut body).unwrap_or_else(|| {
        if !body.ends_with(b"\n") {
            body.append(b"\n");
        }
        0..body.len()
    });
    Bytes::from_owner(Charged { _charge: memory.charge(body.footprint()), body }).slice(lines)
}

struct Charged {
    body: Buffer,
    _charge: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
