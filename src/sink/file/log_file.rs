//! A file that lines are appended to, stdout or stderr. A file is opened again once it is deleted, or after
//! SIGUSR1, which tools such as logrotate send.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};
use rustix::stdio;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::spawn_blocking;

use crate::config::SinkKind;
use crate::event::Stream;
use crate::terminal;

pub struct LogFile {
    target: Target,
    /// Its stream, if that is a terminal.
    terminal: Option<Stream>,
    /// `None` until it is opened, and after a failed write.
    handle: Mutex<Option<Handle>>,
    /// For stdout: where the lines from a wrapped command's stderr go instead.
    stderr: Option<Arc<Self>>,
}

enum Target {
    Path(PathBuf),
    Standard(Stream),
}

struct Handle {
    file: File,
    /// True for a regular file that was still linked when it was opened.
    checks_for_deletion: bool,
    /// logweir's own messages go to the same place, as after `2>&1`.
    is_stderr: bool,
}

impl LogFile {
    /// For a `file` sink its file, and otherwise stdout.
    pub fn of(sink: &SinkKind) -> io::Result<Arc<Self>> {
        match sink {
            SinkKind::File { path } => Self::at(path),
            _ => {
                let stderr = Self::new(Target::Standard(Stream::Stderr), None);
                Ok(Self::new(Target::Standard(Stream::Stdout), Some(stderr)))
            }
        }
    }

    fn new(target: Target, stderr: Option<Arc<Self>>) -> Arc<Self> {
        let stream = if let Target::Standard(stream) = target { Some(stream) } else { None };
        let terminal = stream.filter(|&stream| terminal::is_terminal(stream));
        Arc::new(Self { target, terminal, handle: Mutex::default(), stderr })
    }

    /// Also starts the task that reopens it on SIGUSR1.
    pub fn at(path: &Path) -> io::Result<Arc<Self>> {
        let file = Self::new(Target::Path(path.to_owned()), None);
        tokio::spawn(reopen_on(signal(SignalKind::user_defined1())?, Arc::downgrade(&file)));
        Ok(file)
    }

    /// Where this sink writes the lines from that stream of a wrapped command.
    pub fn for_stream(self: &Arc<Self>, stream: Option<Stream>) -> &Arc<Self> {
        self.stderr.as_ref().filter(|_| stream == Some(Stream::Stderr)).unwrap_or(self)
    }

    /// Whether it is stdout or stderr.
    pub fn is_standard(&self) -> bool {
        matches!(self.target, Target::Standard(_))
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal.is_some()
    }

    pub fn is_standard_pipe(&self) -> bool {
        let Target::Standard(stream) = self.target else { return false };
        fstat(descriptor(stream)).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_fifo())
    }

    pub fn name(&self) -> String {
        match &self.target {
            Target::Path(path) => path.display().to_string(),
            Target::Standard(stream) => stream.name().into(),
        }
    }

    /// Opens it now, so that a path that cannot be written fails at the start.
    pub fn open(&self) -> io::Result<()> {
        let explain = |error| io::Error::other(format!("cannot open {} for writing: {error}", self.name()));
        *self.handle.lock() = Some(self.new_handle().map_err(explain)?);
        Ok(())
    }

    /// Adds to `bytes_written` as it goes, so that the caller knows how far a failed write got.
    pub fn append(&self, lines: &mut [IoSlice], bytes_written: &mut usize) -> io::Result<()> {
        match self.terminal {
            Some(_) => terminal::on_new_line(None, || self.write(lines, bytes_written)),
            None => self.write(lines, bytes_written),
        }
    }

    /// Writes the start of a line to a terminal.
    pub fn open_line(&self, start: &[u8]) -> io::Result<()> {
        terminal::on_new_line(self.terminal, || self.write(&mut [IoSlice::new(start)], &mut 0))
    }

    fn write(&self, lines: &mut [IoSlice], bytes_written: &mut usize) -> io::Result<()> {
        let mut slot = self.handle.lock();
        let handle = match slot.take() {
            Some(handle) if !handle.is_deleted() => handle,
            Some(_) if self.is_standard() => {
                let name = self.name();
                log::warn!(
                    "the file that {name} goes to has been deleted; a file sink would create it again"
                );
                self.new_handle()?
            }
            Some(_) => {
                log::warn!("{} has been deleted, so it is created again", self.name());
                self.new_handle()?
            }
            None => self.new_handle()?,
        };
        // A long write goes out in pieces, and the lock keeps a message from landing between two of them.
        let _messages = handle.is_stderr.then(|| io::stderr().lock());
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
        let file = match &self.target {
            Target::Path(path) => open_at_line_start(path)?,
            // `Stdout` itself would buffer, and hide how much was written.
            Target::Standard(stream) => descriptor(*stream).try_clone_to_owned()?.into(),
        };
        let metadata = file.metadata()?;
        let identity = |file| fstat(file).ok().map(|stat| (stat.st_dev, stat.st_ino));
        let is_stderr = identity(file.as_fd()) == identity(stdio::stderr());
        Ok(Handle { file, checks_for_deletion: metadata.is_file() && metadata.nlink() > 0, is_stderr })
    }
}

fn descriptor(stream: Stream) -> BorrowedFd<'static> {
    match stream {
        Stream::Stdout => stdio::stdout(),
        Stream::Stderr => stdio::stderr(),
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
