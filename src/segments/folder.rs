//! The folder of a log, which its one writer keeps locked.

use std::fs::{File, Metadata, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::error::{SegmentError, failed};
use crate::state_files;

/// The folder under `data_dir` in which each buffer has its own.
pub const BUFFERS: &str = "buffers";

/// Creates the folder if it is missing. The lock lasts as long as the handle.
pub fn lock(folder: &Path) -> Result<File, SegmentError> {
    state_files::create_folder(folder).map_err(failed("create", folder))?;
    let handle = File::open(folder).map_err(failed("open", folder))?;
    state_files::lock(handle)
        .map_err(failed("lock", folder))?
        .ok_or_else(|| SegmentError::Locked(folder.into()))
}

/// Whether a process has the folder open for writing, so that its last record may be unfinished.
pub fn is_being_written(folder: &Path) -> bool {
    File::open(folder).is_ok_and(|handle| matches!(handle.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Whether the path no longer leads to the open file or folder.
pub fn is_gone(open: &File, path: &Path) -> io::Result<bool> {
    let identity = |file: Metadata| (file.dev(), file.ino());
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
        named => Ok(identity(named?) != identity(open.metadata()?)),
    }
}
