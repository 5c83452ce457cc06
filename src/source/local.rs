//! The `stdin` and `file` sources.
//!
//! The threads take turns to read a block. Each sifts the block that it read, while it is still in
//! that core's cache, and queues it once the block before it has been queued.

use std::io::{self, PipeReader};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use bytesize::ByteSize;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::draining::is_stopped;
use super::intake::InputStream;
use super::{Intake, LocalStream, name_of};
use crate::config::{Source, SourceKind};
use crate::engine::Sifted;
use crate::event::{Batch, Framed};

/// Past this many, a stream's overlong lines are only counted.
pub const OVERLONG_LINES_NAMED: usize = 10;

pub fn start(sources: Vec<Source>, threads: usize, intake: Intake) -> io::Result<()> {
    // A thread that waits in `poll` cannot watch a token, but it can watch a pipe.
    let (stop_reader, stop_writer) = io::pipe()?;
    let stop = intake.stop.clone();
    tokio::spawn(async move {
        stop.cancelled().await;
        drop(stop_writer);
    });
    // One stream for them all, since a file's events come after those of the file before.
    let (runtime, order) = (Handle::current(), InputStream::new());
    thread::Builder::new().name("read".into()).spawn(move || {
        let send = |sifted| runtime.block_on(intake.send(&order, sifted));
        for source in &sources {
            if let Err(error) = read(source, threads, &intake, &stop_reader, send) {
                log::error!("cannot read {}: {error}", name_of(&source.kind));
                intake.ledger.fail();
            }
        }
    })?;
    Ok(())
}

fn read(
    source: &Source,
    threads: usize,
    intake: &Intake,
    stop: &PipeReader,
    send: impl Fn(Sifted) -> bool + Sync,
) -> io::Result<()> {
    let stream = LocalStream::open(
        &source.kind,
        source.format.clone(),
        intake.max_line_bytes,
        Some(stop.try_clone()?),
    )?;
    let reading =
        Mutex::new(Reading { source, intake, stream, previous: channel().1, overlong: 0, error: None });
    let work = || {
        while let Some(Turn { batch, previous, _done }) = { reading.lock().next_turn() } {
            let sifted = intake.receive(batch, None);
            let _ = previous.recv();
            if !send(sifted) {
                return;
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(work);
        }
        work();
    });
    reading.into_inner().finish()
}

struct Reading<'a> {
    source: &'a Source,
    intake: &'a Intake,
    stream: LocalStream,
    previous: Receiver<()>,
    overlong: usize,
    error: Option<io::Error>,
}

struct Turn {
    batch: Batch,
    /// Closes once the batch before this one is queued.
    previous: Receiver<()>,
    _done: Sender<()>,
}

impl Reading<'_> {
    fn next_turn(&mut self) -> Option<Turn> {
        loop {
            let Framed { batch, overlong } =
                self.stream.next()?.map_err(|error| self.error = Some(error)).ok()?;
            overlong.into_iter().for_each(|line| self.refuse(line));
            if !batch.is_empty() {
                let (done, next) = channel();
                return Some(Turn {
                    batch,
                    previous: std::mem::replace(&mut self.previous, next),
                    _done: done,
                });
            }
        }
    }

    fn refuse(&mut self, line: u64) {
        self.intake.ledger.refuse(1);
        self.intake.ledger.fail();
        self.overlong += 1;
        if self.overlong <= OVERLONG_LINES_NAMED {
            log::error!(
                "{}",
                overlong_message(&name_of(&self.source.kind), line, self.intake.max_line_bytes)
            );
        }
    }

    fn finish(mut self) -> io::Result<()> {
        let Some(error) = self.error else { return Ok(()) };
        self.intake.ledger.refuse(self.stream.cut_off().into());
        if !is_stopped(&error) {
            return Err(error);
        }
        if let SourceKind::File { path } = &self.source.kind {
            log::info!("stopped before the end of {}", path.display());
        }
        Ok(())
    }
}

pub fn overlong_message(origin: &str, line: u64, max_line_bytes: usize) -> String {
    let limit = ByteSize(max_line_bytes as u64);
    format!(
        "{origin}: line {line} is longer than max_line_bytes ({limit}) and was refused; raise it with --max-line-bytes"
    )
}
