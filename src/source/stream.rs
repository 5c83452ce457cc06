//! A file or stdin as a stream of UTF-8 that a signal can interrupt.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, PipeReader, Read};
use std::os::fd::AsFd;

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, Mode, OFlags, fstat};

use super::draining::stopped;
use crate::config::SourceKind;
use crate::event::{Format, Framed, Framer};

pub struct LocalStream {
    input: Box<dyn Read + Send>,
    framer: Framer,
    has_ended: bool,
}

impl LocalStream {
    /// Once the other end of `stop` closes, the stream gives what has arrived and then an error.
    pub fn open(
        kind: &SourceKind,
        format: Format,
        max_line_bytes: usize,
        stop: Option<PipeReader>,
    ) -> io::Result<Self> {
        let file = File::from(match kind {
            // Without NONBLOCK, opening a named pipe would wait for a writer, deaf to signals.
            SourceKind::File { path } => {
                rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?
            }
            _ => io::stdin().as_fd().try_clone_to_owned()?,
        });
        if is_stdout(&file) {
            return Err(io::Error::other("it is also stdout, so it might never end; write to another file"));
        }
        // A larger pipe gives larger batches. This fails, harmlessly, on anything else.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
        let input = Interruptible { file, stop, left_after_stop: None };
        Ok(Self { input: as_utf8(input), framer: Framer::new(format, max_line_bytes), has_ended: false })
    }

    /// Throws away a line that an error left unfinished. Returns whether there was one.
    pub fn cut_off(&mut self) -> bool {
        self.framer.cut_off()
    }
}

impl Iterator for LocalStream {
    type Item = io::Result<Framed>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let read = self.framer.read(|buffer| self.input.read(buffer));
        self.has_ended = !matches!(read, Ok(Some(_)));
        Some(read.map(|framed| framed.unwrap_or_else(|| self.framer.finish())))
    }
}

/// Drops a byte-order mark, and turns UTF-16 into UTF-8.
fn as_utf8(input: Interruptible) -> Box<dyn Read + Send> {
    let mut input = BufReader::with_capacity(1, input);
    // The decoder waits for three bytes, which would hold back a first line of two.
    match input.fill_buf() {
        Ok([]) => Box::new(io::empty()),
        Ok([first, ..]) if first.is_ascii() => Box::new(input),
        _ => Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)),
    }
}

/// As after `logweir *.log >> all.log`.
fn is_stdout(file: &File) -> bool {
    let (Ok(input), Ok(output)) = (fstat(file), fstat(io::stdout())) else { return false };
    FileType::from_raw_mode(input.st_mode).is_file()
        && (input.st_dev, input.st_ino) == (output.st_dev, output.st_ino)
}

pub fn name_of(kind: &SourceKind) -> String {
    match kind {
        SourceKind::File { path } => path.display().to_string(),
        _ => "stdin".to_owned(),
    }
}

struct Interruptible {
    file: File,
    stop: Option<PipeReader>,
    left_after_stop: Option<u64>,
}

impl Interruptible {
    fn wait(&mut self) -> io::Result<()> {
        let mut watched = vec![PollFd::new(&self.file, PollFlags::IN)];
        watched.extend(self.stop.iter().map(|stop| PollFd::new(stop, PollFlags::IN)));
        poll(&mut watched, None)?;
        if watched.get(1).is_some_and(|stop| !stop.revents().is_empty()) {
            // What is in a pipe would be lost with it. The rest of a file stays where it is.
            let is_file = self.file.metadata()?.is_file();
            self.left_after_stop =
                Some(if is_file { 0 } else { rustix::io::ioctl_fionread(&self.file).unwrap_or(0) });
        }
        Ok(())
    }

    fn try_read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left_after_stop.is_none() {
            self.wait()?;
        }
        if self.left_after_stop == Some(0) {
            return Err(stopped());
        }
        let read = self.file.read(buffer)?;
        self.left_after_stop = self.left_after_stop.map(|left| left.saturating_sub(read as u64));
        Ok(read)
    }
}

impl Read for Interruptible {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.try_read(buffer) {
                Err(error) if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                result => return result,
            }
        }
    }
}
