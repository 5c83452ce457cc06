//! The `stdout` and `file` sinks. Each has a thread, and writes straight from the input's blocks.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::spawn_blocking;

use super::link::Link;
use super::parcel::Consignment;

pub fn start_stdout(mut link: Link) -> Result<(), String> {
    let file = stdout().map_err(|error| format!("cannot use stdout: {error}"))?;
    if file.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        // The next write may be an hour away, so watch for the reader's going instead.
        let stop = link.stop.clone();
        thread::spawn(move || {
            while poll(&mut [PollFd::new(&io::stdout(), PollFlags::empty())], None).is_err() {}
            stop.cancel();
        });
    }
    thread::spawn(move || {
        while let Some(consignment) = link.consignments.blocking_recv() {
            // The lock keeps lines whole when stdout is an overflow sink too.
            let _whole_lines = io::stdout().lock();
            match write(&file, consignment) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return link.stop.cancel(),
                Err(error) => return fail(&link, "stdout", &error),
            }
        }
    });
    Ok(())
}

pub fn start_file(path: &Path, mut link: Link) -> Result<(), String> {
    let name = path.display().to_string();
    let file = open(path).map_err(|error| format!("cannot open {name} for writing: {error}"))?;
    let file = Arc::new(Mutex::new(file));
    tokio::spawn(reopen_on(rotations()?, path.to_owned(), Arc::downgrade(&file)));
    thread::spawn(move || {
        while let Some(consignment) = link.consignments.blocking_recv() {
            if let Err(error) = write(&file.lock(), consignment) {
                return fail(&link, &name, &error);
            }
        }
    });
    Ok(())
}

/// `Stdout` itself would buffer, and hide how much was written.
pub fn stdout() -> io::Result<File> {
    io::stdout().as_fd().try_clone_to_owned().map(File::from)
}

pub fn rotations() -> Result<Signal, String> {
    signal(SignalKind::user_defined1()).map_err(|error| format!("cannot watch for SIGUSR1: {error}"))
}

async fn reopen_on(mut rotations: Signal, path: PathBuf, file: Weak<Mutex<File>>) {
    while rotations.recv().await.is_some()
        && let Some(file) = file.upgrade()
    {
        let path = path.clone();
        let reopening = spawn_blocking(move || {
            // Locked first, or `open` would take a write in progress for half a line.
            let mut file = file.lock();
            match open(&path) {
                Ok(new) => *file = new,
                Err(error) => {
                    log::error!("cannot reopen {}: {error}. Still writing to the old file", path.display())
                }
            }
        });
        let _ = reopening.await;
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    let mut file = File::options().append(true).create(true).open(path)?;
    // A crash or a full disk may have left half a line, which must not swallow the next one.
    let mut last = [b'\n'];
    if let Some(place) = file.metadata()?.len().checked_sub(1)
        && File::open(path).and_then(|reader| reader.read_exact_at(&mut last, place)).is_ok()
        && last != [b'\n']
    {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

fn fail(link: &Link, name: &str, error: &io::Error) {
    log::error!("cannot write to {name}: {error}. Its events count as undelivered from here on");
    link.state.set_up(false);
    link.ledger.fail();
}

fn write(file: &File, mut consignment: Consignment) -> io::Result<()> {
    let mut written = 0;
    let outcome =
        write_all(file, &mut consignment.slices().map(IoSlice::new).collect::<Vec<_>>(), &mut written);
    match outcome {
        Ok(()) => consignment.deliver(consignment.left()),
        Err(_) => consignment.deliver_bytes(written),
    }
    outcome
}

pub fn write_all(mut file: &File, mut rest: &mut [IoSlice], written: &mut usize) -> io::Result<()> {
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(bytes) => {
                IoSlice::advance_slices(&mut rest, bytes);
                *written += bytes;
            }
            // Our parent may have left the descriptor non-blocking.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                let _ = poll(&mut [PollFd::new(file, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
