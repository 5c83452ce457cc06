//! One file of a log with its framer, which may hold the start of an event from the file before.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::checkpoint::FileRecord;
use super::tail::{Location, Tail};
use crate::event::{Decoding, Framed, Framer};
use crate::fixed_limits::{OLD_FILE_SILENCE, SPLIT_LINE_WAIT};

/// How much of two lines' starts is compared, to tell a new line from the rest of one.
const OPENING_BYTES: usize = 5;
/// How much of a resumed file's start is read again, to tell whether it is a JSON array.
const FILE_START_BYTES: u64 = 1024;

pub struct Generation {
    pub tail: Tail,
    framer: Option<Box<dyn Framer>>,
    /// The offset at which the framer began to read this file.
    framed_from: u64,
    /// The start of an unfinished event that the next file's framer has taken over.
    pub handed_over_at: Option<u64>,
    /// How the last line begins, if it has no end yet.
    half_line: Option<Vec<u8>>,
    /// How long a pending event waits for more.
    max_silence: Duration,
}

impl Generation {
    pub fn new(tail: Tail, max_silence: Duration) -> Self {
        Self {
            framed_from: tail.record.offset,
            tail,
            framer: None,
            handed_over_at: None,
            half_line: None,
            max_silence,
        }
    }

    /// Where a restart would go on, once the events framed so far are delivered.
    pub fn record(&self) -> FileRecord {
        let read = &self.tail.record;
        let own = read.offset.saturating_sub(self.unfinished_bytes()).max(self.framed_from);
        let offset = self.handed_over_at.unwrap_or(own);
        FileRecord { offset, is_complete: read.is_complete && offset == read.offset, ..read.clone() }
    }

    pub fn unfinished_bytes(&self) -> u64 {
        self.framer.as_ref().map_or(0, |framer| framer.unfinished_bytes())
    }

    /// Whether its unfinished event began in an earlier file.
    pub fn holds_earlier_bytes(&self) -> bool {
        self.unfinished_bytes() > self.tail.record.offset - self.framed_from
    }

    pub fn is_unread(&self) -> bool {
        self.tail.has_news && self.tail.record.offset == self.tail.record.mark.start
    }

    pub fn has_half_line(&self) -> bool {
        self.half_line.is_some()
    }

    /// Whether this file begins the way that `earlier`'s half line does, and so with a line of its own.
    pub fn begins_like(&mut self, earlier: &Self) -> bool {
        let shape = |bytes: &[u8]| -> Vec<u8> {
            bytes.iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect()
        };
        let Some(half_line) = &earlier.half_line else { return false };
        self.tail.peek(OPENING_BYTES).is_ok_and(|opening| shape(&opening) == shape(half_line))
    }

    /// Takes over the unfinished event at the end of the file before.
    pub fn continue_from(&mut self, earlier: &mut Self) {
        earlier.handed_over_at = Some(earlier.record().offset);
        earlier.framed_from = earlier.tail.record.offset;
        (self.framer, self.half_line) = (earlier.framer.take(), earlier.half_line.take());
    }

    pub fn read(&mut self, decoding: &Decoding, max_line_bytes: usize) -> io::Result<Option<Framed>> {
        let framer = match &mut self.framer {
            Some(framer) => framer,
            none => none.insert(decoding.resuming_framer(max_line_bytes, &self.tail.start(FILE_START_BYTES))),
        };
        framer.read(|buffer| {
            let length = self.tail.read(buffer)?;
            let rest = match memchr::memrchr(b'\n', &buffer[..length]) {
                Some(end) => {
                    self.half_line = None;
                    &buffer[end + 1..length]
                }
                None => &buffer[..length],
            };
            if !rest.is_empty() {
                let opening = self.half_line.get_or_insert_default();
                opening.extend(rest.iter().take(OPENING_BYTES - opening.len()));
            }
            Ok(length)
        })
    }

    /// Frames an event that was kept back in case the next line joins it.
    pub fn flush(&mut self) -> Option<Framed> {
        self.framer.as_mut().filter(|framer| framer.has_pending_event()).map(|framer| framer.flush())
    }

    /// Frames all that is unfinished, since its rest will not come.
    pub fn finish(&mut self) -> Option<Framed> {
        (self.framed_from, self.half_line) = (self.tail.record.offset, None);
        self.framer.take().filter(|framer| framer.unfinished_bytes() > 0).map(|mut framer| framer.finish())
    }

    /// Whether nothing more can be read from it.
    pub fn has_ended(&self) -> bool {
        self.tail.location == Location::Gone && !self.tail.is_open()
    }

    /// How long a silence must last before the file is flushed, closed and finished, where that applies.
    fn timeouts(&self, home: &Path) -> [Option<Duration>; 3] {
        let is_old = !self.tail.is_at(home) || self.tail.record.is_complete;
        let is_pending = self.framer.as_ref().is_some_and(|framer| framer.has_pending_event());
        // A scan has to say what became of a missing file first.
        let is_settled = is_old && self.tail.location != Location::Missing;
        [
            is_pending.then_some(self.max_silence),
            (is_settled && self.tail.is_open()).then_some(OLD_FILE_SILENCE),
            (is_settled && self.unfinished_bytes() > 0).then_some(SPLIT_LINE_WAIT),
        ]
    }

    pub fn deadline(&self, home: &Path) -> Option<Instant> {
        Some(self.tail.active_at + self.timeouts(home).into_iter().flatten().min()?)
    }

    /// Does what the file's silence calls for.
    pub fn expire(&mut self, home: &Path, now: Instant) -> Option<Framed> {
        let [flushes, closes, finishes] =
            self.timeouts(home).map(|timeout| timeout.is_some_and(|it| self.tail.active_at + it <= now));
        if closes {
            self.tail.close();
        }
        if finishes || self.has_ended() { self.finish() } else { flushes.then(|| self.flush())? }
    }
}
