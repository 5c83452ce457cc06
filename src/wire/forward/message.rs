//! Finds a message in a stream, and takes it apart.

use jiff::Timestamp;
use smallvec::SmallVec;

use super::Entries;
use crate::fixed_limits::FORWARD_NAME_BYTES;
use crate::wire::json::TextWriter;
use crate::wire::msgpack::{Cursor, Scanner, Token};
use crate::wire::{Compression, DecodeError};

const NOT_A_MESSAGE: &str = "is not [tag, time, record] or [tag, entries]; is the sender's output `forward`?";

/// Never reads a byte twice, however the message is cut up on its way.
#[derive(Default)]
pub struct MessageScanner {
    parts: usize,
    /// Where the first part starts, and where each that is whole ends.
    bounds: SmallVec<[usize; 5]>,
    part: Option<Scanner>,
    is_stray: bool,
}

/// A whole message's bytes.
pub struct Scanned<'a> {
    pub size: usize,
    /// It is no array. Fluentd passes over such a value, as the specification says to.
    pub is_stray: bool,
    parts: SmallVec<[&'a [u8]; 4]>,
}

impl MessageScanner {
    /// `bytes` must start where it did before, until a message is returned.
    pub fn next<'a>(&mut self, bytes: &'a [u8]) -> Result<Option<Scanned<'a>>, DecodeError> {
        if self.bounds.is_empty() {
            let mut cursor = Cursor(bytes);
            let is_array = matches!(bytes, [0x90..=0x9f | 0xdc | 0xdd, ..]);
            (self.parts, self.is_stray) = match (bytes, cursor.token()) {
                // A heartbeat.
                (_, Some(Token::Nil)) => (0, false),
                (_, Some(Token::Array(parts @ 2..=4))) => (parts, false),
                ([] | [0xdc | 0xdd, ..], None) => return Ok(None),
                _ if is_array => return Err(DecodeError::malformed(NOT_A_MESSAGE)),
                _ => (1, true),
            };
            self.bounds.push(if self.is_stray { 0 } else { bytes.len() - cursor.0.len() });
        }
        while let Some(&start) = self.bounds.last() {
            if self.bounds.len() > self.parts {
                let parts = self.bounds.windows(2).map(|part| &bytes[part[0]..part[1]]).collect();
                self.bounds.clear();
                return Ok(Some(Scanned { size: start, is_stray: self.is_stray, parts }));
            }
            let Some(end) = self.part.get_or_insert(Scanner::starting_at(start)).end(bytes)? else { break };
            self.part = None;
            self.bounds.push(end);
        }
        Ok(None)
    }
}

#[derive(Default)]
pub struct Message<'a> {
    pub tag: &'a [u8],
    /// The id to acknowledge, as a MessagePack value.
    pub chunk: Option<&'a [u8]>,
    /// Metrics or traces, which Fluent Bit marks with `fluent_signal`.
    pub is_other_signal: bool,
    pub compression: Option<Compression>,
    /// Entries, one after another, once decompressed. In Message mode, the record alone.
    pub payload: &'a [u8],
    /// Inside a string, where the scanner did not look.
    is_packed: bool,
    /// In Message mode.
    pub time: Option<&'a [u8]>,
    metadata: &'a [u8],
}

impl<'a> Scanned<'a> {
    /// `None` for a heartbeat or a stray value.
    pub fn message(&self) -> Result<Option<Message<'a>>, DecodeError> {
        let [tag, second, rest @ ..] = self.parts.as_slice() else { return Ok(None) };
        let Some(Token::Text(tag)) = Cursor(tag).peek() else {
            return Err(DecodeError::malformed(NOT_A_MESSAGE));
        };
        let (mut message, mut cursor) = (Message { tag, ..Message::default() }, Cursor(second));
        let options = match (cursor.token(), rest) {
            (Some(Token::Array(_)), [] | [_]) => {
                message.payload = cursor.0;
                rest
            }
            (Some(Token::Text(packed)), [] | [_]) => {
                (message.payload, message.is_packed) = (packed, true);
                rest
            }
            (
                Some(Token::Nil | Token::Unsigned(_) | Token::Signed(_) | Token::Double(_) | Token::Ext(_)),
                [record, options @ ..],
            ) if matches!(Cursor(record).peek(), Some(Token::Map(_) | Token::Nil)) => {
                (message.payload, message.time) = (*record, Some(*second));
                options
            }
            _ => return Err(DecodeError::malformed(NOT_A_MESSAGE)),
        };
        options.iter().try_for_each(|options| message.read_options(Cursor(options)))?;
        if tag.len().max(message.chunk.map_or(0, <[u8]>::len)) > FORWARD_NAME_BYTES {
            return Err(DecodeError::Malformed(format!(
                "has a tag or chunk id of more than {FORWARD_NAME_BYTES} bytes"
            )));
        }
        Ok(Some(message))
    }
}

impl<'a> Message<'a> {
    fn read_options(&mut self, mut options: Cursor<'a>) -> Result<(), DecodeError> {
        if !matches!(options.token(), Some(Token::Map(_) | Token::Nil)) {
            return Err(DecodeError::malformed("has options that are not a map"));
        }
        while let Some((key, value)) = options.value().zip(options.value()) {
            let Some(Token::Text(key)) = Cursor(key).peek() else { continue };
            match (key, Cursor(value).peek()) {
                (_, Some(Token::Nil)) => {}
                (b"chunk", _) => self.chunk = Some(value),
                (b"metadata", Some(Token::Map(_))) => self.metadata = value,
                (b"fluent_signal", signal) => {
                    self.is_other_signal = !matches!(signal, Some(Token::Unsigned(0) | Token::Signed(0)));
                }
                // The specification says to ignore a value that is not known.
                (b"compressed", Some(Token::Text(name))) if self.is_packed => {
                    self.compression = Compression::named(name).flatten();
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `plain` is the payload, decompressed if need be. `now` is asked for entries that have no time.
    pub fn entries<'b>(&self, plain: &'b [u8], now: fn() -> Timestamp) -> Result<Entries<'b>, DecodeError>
    where
        'a: 'b,
    {
        let mut rest = Cursor(plain);
        while self.is_packed && !rest.0.is_empty() {
            if !matches!(rest.peek(), Some(Token::Array(_))) || rest.value().is_none() {
                return Err(DecodeError::malformed("has packed entries that are damaged or cut short"));
            }
        }
        let shared_head = self.time.map(|time| (time, self.metadata));
        Ok(Entries { tag: self.tag, shared_head, rest: Cursor(plain), texts: TextWriter::new(plain), now })
    }
}
