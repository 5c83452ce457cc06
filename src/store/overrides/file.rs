//! The file of emergency overrides under `data_dir`.
//!
//! It is locked only while it is written, and a write merges, because processes may share a `data_dir`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::format::{self, FormatError};
use crate::control::Records;
use crate::state_files;

#[derive(Debug, thiserror::Error)]
#[error("the file of emergency overrides, {}, {problem}", path.display())]
pub struct OverrideFileError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("cannot be used: {0}. Make room, or set data_dir to a directory that logweir may write")]
    Io(#[from] io::Error),
    #[error("is locked by another process. Stop that one, or give this one its own data_dir")]
    Locked,
    #[error(transparent)]
    Format(#[from] FormatError),
}

pub struct OverrideFile {
    path: PathBuf,
    /// What this process last read or wrote.
    saved: Records,
}

impl OverrideFile {
    /// Changes nothing on disk.
    pub fn open(directory: &Path, now: Duration) -> Result<(Self, Records), OverrideFileError> {
        let path = directory.join("emergency-overrides.state");
        let (mut records, offset) =
            read(&path).map_err(|problem| OverrideFileError { path: path.clone(), problem })?;
        records.start_clock(Timestamp::now().as_millisecond().saturating_add(offset), now);
        Ok((Self { path, saved: records.clone() }, records))
    }

    /// They are on disk when this returns. A worker that never has an override writes no file.
    pub async fn save(&mut self, records: &Records, now: Duration) -> Result<(), OverrideFileError> {
        if *records == self.saved || records.iter().next().is_none() {
            return Ok(());
        }
        let (path, copy) = (self.path.clone(), records.clone());
        let wall = Timestamp::now().as_millisecond();
        let written = tokio::task::spawn_blocking(move || write(&path, &copy, wall, now)).await;
        (written.unwrap_or_else(|error| Err(io::Error::from(error).into())))
            .map_err(|problem| OverrideFileError { path: self.path.clone(), problem })?;
        self.saved = records.clone();
        Ok(())
    }
}

fn read(path: &Path) -> Result<(Records, i64), Problem> {
    match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Default::default())
        }
        bytes => Ok(format::decode(&bytes?)?),
    }
}

fn write(path: &Path, records: &Records, wall: i64, now: Duration) -> Result<(), Problem> {
    let _lock = state_files::lock_beside(path)?.ok_or(Problem::Locked)?;
    let (mut merged, offset) = read(path)?;
    // The file's unsent changes must be on the same clock as ours before they are compared.
    merged.start_clock(wall.saturating_add(offset), now);
    merged.correct_clock(records.time(now), now);
    merged.merge(records);
    merged.forget_unshared(now);
    state_files::replace(path, format::encode(&merged, records.time(now).saturating_sub(wall)).as_bytes())?;
    Ok(state_files::sync_name(path)?)
}
