//! Writes a record as one line of JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::time::{Time, TimeWriter};
use crate::limits::NESTING_LEVELS;
use crate::wire::json::{write_text, write_text_within};
use crate::wire::msgpack::{Cursor, Token};

pub struct LineWriter<'a, 'b> {
    pub rest: Cursor<'a>,
    pub out: &'b mut Vec<u8>,
    pub times: &'b mut TimeWriter,
    /// Writing stops once `out` is longer than this.
    pub limit: usize,
}

impl LineWriter<'_, '_> {
    /// Writes the map that comes next, with `tag`, which is JSON, and `time` unless it has its own.
    pub fn record(&mut self, tag: &[u8], time: Time) -> Option<()> {
        let Token::Map(pairs) = self.rest.token()? else { return None };
        let (mut has_tag, mut has_time) = (false, false);
        self.out.push(b'{');
        for _ in 0..pairs {
            if let Some(Token::Text(key)) = self.rest.peek() {
                has_tag |= key == b"tag";
                has_time |= key == b"timestamp";
            }
            self.pair(1)?;
        }
        if !has_tag {
            self.out.extend_from_slice(b"\"tag\":");
            self.out.extend_from_slice(tag);
            self.out.push(b',');
        }
        if !has_time {
            self.out.extend_from_slice(b"\"timestamp\":");
            self.times.write(self.out, time);
            self.out.push(b',');
        }
        self.close(b'}')
    }

    /// Writes a comma after it.
    #[inline(always)]
    fn pair(&mut self, depth: usize) -> Option<()> {
        if !self.text()? {
            self.odd_key()?;
        }
        self.out.push(b':');
        self.item(depth)
    }

    /// Writes a comma after it.
    #[inline(always)]
    fn item(&mut self, depth: usize) -> Option<()> {
        if !self.text()? {
            self.value(depth)?;
        }
        self.out.push(b',');
        Some(())
    }

    /// Most tokens are strings, so they take no call. False if something else comes next.
    #[inline(always)]
    fn text(&mut self) -> Option<bool> {
        let (length, source) = match self.rest.0 {
            [head @ 0xa0..=0xbf, source @ ..] => (head & 0x1f, source),
            [0xd9, length, source @ ..] => (*length, source),
            _ => return Some(false),
        };
        self.rest = Cursor(source.get(length.into()..)?);
        write_text_within(self.out, source, length.into());
        (self.out.len() <= self.limit).then_some(true)
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        let start = self.rest;
        match self.rest.token()? {
            Token::Nil => self.out.extend_from_slice(b"null"),
            Token::Bool(truth) => self.scalar(truth),
            Token::Unsigned(number) => self.scalar(number),
            Token::Signed(number) => self.scalar(number),
            Token::Single(number) => self.scalar(number),
            Token::Double(number) => self.scalar(number),
            Token::Text(text) if self.out.len() + text.len() > self.limit => return None,
            Token::Text(text) => {
                let source = &start.0[start.0.len() - self.rest.0.len() - text.len()..];
                write_text_within(self.out, source, text.len());
            }
            Token::Array(items) if depth < NESTING_LEVELS => {
                self.out.push(b'[');
                (0..items).try_for_each(|_| self.item(depth + 1))?;
                self.close(b']')?;
            }
            Token::Map(pairs) if depth < NESTING_LEVELS => {
                self.out.push(b'{');
                (0..pairs).try_for_each(|_| self.pair(depth + 1))?;
                self.close(b'}')?;
            }
            token => match Time::read(token) {
                Some(time) => self.times.write(self.out, time),
                None => self.opaque(start)?,
            },
        }
        (self.out.len() <= self.limit).then_some(())
    }

    /// JSON's keys are strings, so anything else is quoted.
    #[cold]
    fn odd_key(&mut self) -> Option<()> {
        let start = self.out.len();
        self.value(NESTING_LEVELS)?;
        if self.out[start] != b'"' {
            self.out.insert(start, b'"');
            self.out.push(b'"');
        }
        Some(())
    }

    /// What JSON cannot say goes as its MessagePack, in Base64.
    #[cold]
    fn opaque(&mut self, start: Cursor<'_>) -> Option<()> {
        let value = { start }.value().filter(|value| self.out.len() + value.len() <= self.limit)?;
        write_text(self.out, BASE64_STANDARD.encode(value).as_bytes());
        let unread = start.0.len() - value.len();
        self.rest = Cursor(&self.rest.0[self.rest.0.len() - unread..]);
        Some(())
    }

    fn scalar(&mut self, scalar: impl Serialize) {
        serde_json::to_writer(&mut *self.out, &scalar).expect("a vector takes any write");
    }

    fn close(&mut self, bracket: u8) -> Option<()> {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
        (self.out.len() <= self.limit).then_some(())
    }
}
