//! A log is a path, and the files that have been there. They are read in order, as one stream.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoint::LogRecord;
use super::content::{FileId, Stamp};
use super::generation::Generation;
use super::names::family_of;
use super::tail::{Location, Tail};
use super::warnings::Warnings;
use crate::event::{Decoding, Framed};

/// How long a rotated file's writer gets to end its half line there, once the next file has text.
const HALF_LINE_WAIT: Duration = Duration::from_secs(1);

pub struct FollowedLog {
    /// The path that a glob matched.
    pub name: Arc<Path>,
    /// The same with links resolved.
    pub home: Arc<Path>,
    pub family: PathBuf,
    /// Rotated files that were last written before this are no part of the log.
    pub since: u64,
    /// Oldest first. A file stays for as long as it exists, so that it is never taken for a new one.
    pub files: Vec<Generation>,
    /// Whether what is at its home now is to be skipped.
    pub starts_at_end: bool,
    /// What the last scan found at its home, if a glob still matches.
    pub last_match: Option<(FileId, Stamp)>,
    decoding: Decoding,
    max_line_bytes: usize,
}

/// The result of a log's turn.
pub enum Turn {
    Framed(Framed),
    /// There is nothing to read until the file changes, or this time.
    Idle(Option<Instant>),
}

impl FollowedLog {
    pub fn new(record: &LogRecord, decoding: Decoding, max_line_bytes: usize) -> Self {
        let mut log = Self {
            name: record.name.clone(),
            home: record.home.clone(),
            family: family_of(&record.home),
            since: record.since,
            files: Vec::new(),
            starts_at_end: false,
            last_match: None,
            decoding,
            max_line_bytes,
        };
        log.add(record.files.iter().cloned().map(Tail::resume));
        log
    }

    pub fn add(&mut self, newer: impl IntoIterator<Item = Tail>) {
        self.files.extend(newer.into_iter().map(|tail| Generation::new(tail, self.decoding.max_silence())));
    }

    pub fn record(&self) -> LogRecord {
        let files = self.files.iter().map(Generation::record).collect();
        LogRecord { name: self.name.clone(), home: self.home.clone(), since: self.since, files }
    }

    pub fn tails(&self) -> impl Iterator<Item = &Tail> {
        self.files.iter().map(|file| &file.tail)
    }

    pub fn tails_mut(&mut self) -> impl Iterator<Item = &mut Tail> {
        self.files.iter_mut().map(|file| &mut file.tail)
    }

    pub fn has_missing_file(&self) -> bool {
        self.tails().any(|tail| tail.location == Location::Missing)
    }

    pub fn has_file_at_home(&self) -> bool {
        self.tails().any(|tail| tail.is_at(&self.home))
    }

    /// Frames at most one block.
    pub fn take_turn(&mut self, warnings: &mut Warnings) -> Turn {
        let turn = self.advance(warnings);
        self.forget_finished();
        turn
    }

    fn advance(&mut self, warnings: &mut Warnings) -> Turn {
        let (now, mut deadline) = (Instant::now(), None);
        for index in 0..self.files.len() {
            if let Some(turn) = self.join_to_previous(index, now) {
                return turn;
            }
            let is_continued = self.files.get(index + 1).is_some_and(Generation::is_unread);
            let file = &mut self.files[index];
            // Silence is not believed without a look, since a change may not have been reported yet.
            if is_continued || file.deadline(&self.home).is_some_and(|deadline| deadline <= now) {
                file.tail.check();
            }
            if let Some(framed) = self.read(index, warnings) {
                return Turn::Framed(framed);
            }

            let file = &mut self.files[index];
            if file.tail.location == Location::Missing {
                break;
            }
            if (!is_continued || file.has_ended())
                && let Some(framed) = file.expire(&self.home, now)
            {
                return Turn::Framed(framed);
            }
            deadline = deadline.into_iter().chain(file.deadline(&self.home)).min();
        }
        Turn::Idle(deadline)
    }

    /// Before a file's first read, deals with an event that the file before left unfinished.
    fn join_to_previous(&mut self, index: usize, now: Instant) -> Option<Turn> {
        let [previous, file] = self.files.get_disjoint_mut([index.checked_sub(1)?, index]).ok()?;
        if !file.is_unread() || previous.unfinished_bytes() == 0 {
            return None;
        }
        let deadline = previous.tail.active_at + HALF_LINE_WAIT;
        if previous.has_half_line() && now < deadline {
            return Some(Turn::Idle(Some(deadline)));
        }
        if previous.tail.location == Location::Gone || file.begins_like(previous) {
            return previous.finish().map(Turn::Framed);
        }
        file.continue_from(previous);
        None
    }

    fn read(&mut self, index: usize, warnings: &mut Warnings) -> Option<Framed> {
        let file = Some(&mut self.files[index]).filter(|file| file.tail.has_news)?;
        let read = file.read(&self.decoding, self.max_line_bytes);
        read.inspect_err(|error| warnings.unreadable(&file.tail.record.path, error)).ok()?
    }

    /// Frames what a restart could not: the rest of a deleted file. Then an event that is only waiting
    /// for silence. A half line stays in its file.
    pub fn take_last_turn(&mut self, warnings: &mut Warnings) -> Turn {
        let framed = (0..self.files.len()).find_map(|index| {
            if self.files[index].tail.location == Location::Gone {
                return self.read(index, warnings).or_else(|| {
                    self.files[index].tail.close();
                    self.files[index].finish()
                });
            }
            let is_at_end = self.files[index..].iter().all(|file| !file.tail.has_news);
            is_at_end.then(|| self.files[index].flush())?
        });
        self.forget_finished();
        framed.map_or(Turn::Idle(None), Turn::Framed)
    }

    fn forget_finished(&mut self) {
        if !self.files.iter().any(Generation::holds_earlier_bytes) {
            self.files.iter_mut().for_each(|file| file.handed_over_at = None);
        }
        self.files.retain(|file| !file.has_ended() || file.unfinished_bytes() > 0);
    }
}
