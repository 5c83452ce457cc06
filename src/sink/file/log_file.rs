//! A file that lines are appended to, or stdout. A file is opened again once it is deleted, or after
//! SIGUSR1, which tools such as logrotate send.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::spawn_blocking;

use crate::config::SinkKind;

pub struct LogFile {
    /// `None` for stdout.
    path: Option<PathBuf>,
    /// `None` until it is opened, and after a failed write.
    handle: Mutex<Option<Handle>>,
}

struct Handle {
    file: File,
    /// True for a regular file that was still linked when it was opened.
    checks_for_deletion: bool,
}

impl LogFile {
    /// For a `file` sink its file, and otherwise stdout.
    pub fn of(sink: &SinkKind) -> io::Result<Arc<Self>> {
        match sink {
            SinkKind::File { path } => Self::at(path),
            _ => Ok(Arc::new(Self { path: None, handle: Mutex::default() })),
        }
    }

    /// Also starts the task that reopens it on SIGUSR1.
    pub fn at(path: &Path) -> io::Result<Arc<Self>> {
        let file = Arc::new(Self { path: Some(path.to_owned()), handle: Mutex::default() });
        tokio::spawn(reopen_on(signal(SignalKind::user_defined1())?, Arc::downgrade(&file)));
        Ok(file)
    }

    pub fn is_stdout(&self) -> bool {
        self.path.is_none()
    }

    pub fn name(&self) -> String {
        self.path.as_ref().map_or("stdout".into(), |path| path.display().to_string())
    }

    /// Opens it now, so that a path that cannot be written fails at the start.
    pub fn open(&self) -> io::Result<()> {
        let explain = |error| io::Error::other(format!("cannot open {} for writing: {error}", self.name()));
        *self.handle.lock() = Some(self.new_handle().map_err(explain)?);
        Ok(())
    }

    /// Adds to `bytes_written` as it goes, so that the caller knows how far a failed write got.
    pub fn append(&self, lines: &mut [IoSlice], bytes_written: &mut usize) -> io::Result<()> {
        let mut slot = self.handle.lock();
        let handle = match slot.take() {
            Some(handle) if !handle.is_deleted() => handle,
            Some(_) if self.is_stdout() => {
                log::warn!(
                    "the file that stdout goes to has been deleted; a file sink would create it again"
                );
                self.new_handle()?
            }
            Some(_) => {
                log::warn!("{} has been deleted, so it is created again", self.name());
                self.new_handle()?
            }
            None => self.new_handle()?,
        };
        write_all(&handle.file, lines, bytes_written)?;
        *slot = Some(handle);
        Ok(())
    }

    fn reopen(&self) {
        // Locked first, or opening could see an unfinished write, and add a newline in the middle of it.
        let mut slot = self.handle.lock();
        match self.new_handle() {
            Ok(handle) => *slot = Some(handle),
            Err(error) => {
                log::error!("cannot reopen {}: {error}. Still writing to the old file", self.name())
            }
        }
    }

    fn new_handle(&self) -> io::Result<Handle> {
        let file = match &self.path {
            Some(path) => open_at_line_start(path)?,
            // `Stdout` itself would buffer, and hide how much was written.
            None => io::stdout().as_fd().try_clone_to_owned()?.into(),
        };
        let metadata = file.metadata()?;
        Ok(Handle { file, checks_for_deletion: metadata.is_file() && metadata.nlink() > 0 })
    }
}

impl Handle {
    fn is_deleted(&self) -> bool {
        self.checks_for_deletion && self.file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
    }
}

async fn reopen_on(mut rotations: Signal, file: Weak<LogFile>) {
    while rotations.recv().await.is_some()
        && let Some(file) = file.upgrade()
    {
        let _ = spawn_blocking(move || file.reopen()).await;
    }
}

/// A crash or a full disk may have left half a line, which must not swallow the next one.
fn open_at_line_start(path: &Path) -> io::Result<File> {
    let mut file = File::options().append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    if let Some(place) = file.metadata()?.len().checked_sub(1)
        && File::open(path).and_then(|reader| reader.read_exact_at(&mut last, place)).is_ok()
        && last != [b'\n']
    {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

fn write_all(mut file: &File, mut rest: &mut [IoSlice], bytes_written: &mut usize) -> io::Result<()> {
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(bytes) => {
                IoSlice::advance_slices(&mut rest, bytes);
                *bytes_written += bytes;
            }
            // The parent process may have left the descriptor non-blocking.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                let _ = poll(&mut [PollFd::new(file, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
