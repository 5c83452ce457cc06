//! The `stdin` and `file` sources.
//!
//! The threads take turns to read a block. Each classifies the block that it read, while it is still in
//! that core's cache, and queues it once the block before it has been queued.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use bytesize::ByteSize;
use parking_lot::Mutex;
use rustix::fs::{FileType, fstat};
use tokio::runtime::Handle;

use super::context::InputStream;
use super::draining::is_stopped;
use super::progress_bars::ProgressBars;
use super::stream::Block;
use super::{LocalStream, SourceContext, name_of};
use crate::config::{Pipeline, Source, SourceKind};
use crate::engine::ClassifiedBatch;
use crate::event::{Batch, Stream};

/// How many of a stream's overlong lines are logged. The rest are only counted.
pub const OVERLONG_LINES_NAMED: usize = 10;

pub fn start(
    sources: Vec<Source>,
    pipeline: Arc<Pipeline>,
    threads: usize,
    context: SourceContext,
) -> io::Result<()> {
    // A thread that waits in `poll` cannot watch a token, but it can watch a pipe.
    let (stop_reader, stop_writer) = io::pipe()?;
    let stop = context.stop.clone();
    tokio::spawn(async move {
        stop.cancelled().await;
        drop(stop_writer);
    });
    // All files share one stream, since a file's events come after those of the file before.
    let (runtime, input_stream) = (Handle::current(), InputStream::new());
    thread::Builder::new().name("read".into()).spawn(move || {
        let send = |classified| runtime.block_on(context.send(&input_stream, classified));
        for source in &sources {
            if let Err(error) = read(source, &pipeline, threads, &context, &stop_reader, send) {
                log::error!("cannot read {}: {error}", name_of(&source.kind));
                context.counters.fail();
            }
        }
    })?;
    Ok(())
}

fn read(
    source: &Source,
    pipeline: &Pipeline,
    threads: usize,
    context: &SourceContext,
    stop: &PipeReader,
    send: impl Fn(ClassifiedBatch) -> bool + Sync,
) -> io::Result<()> {
    let mut stream = LocalStream::open(
        &source.kind,
        source.decoding.clone(),
        context.max_line_bytes,
        Some(stop.try_clone()?),
    )?;
    if source.kind == SourceKind::Stdin && !is_regular_file(io::stdin()) {
        stream.show(ProgressBars::new(pipeline, Stream::Stdout));
    }
    let input =
        Mutex::new(SharedInput { source, context, stream, previous: channel().1, overlong: 0, error: None });
    let work = || {
        while let Some(OrderedBatch { batch, previous, _done }) = { input.lock().next_batch() } {
            let classified = context.receive(batch, None);
            let _ = previous.recv();
            if !send(classified) {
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
    input.into_inner().finish()
}

fn is_regular_file(file: impl AsFd) -> bool {
    fstat(file).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file())
}

/// The stream that the reader threads take turns at.
struct SharedInput<'a> {
    source: &'a Source,
    context: &'a SourceContext,
    stream: LocalStream,
    previous: Receiver<()>,
    overlong: usize,
    error: Option<io::Error>,
}

struct OrderedBatch {
    batch: Batch,
    /// Closes once the batch before this one is queued.
    previous: Receiver<()>,
    /// Dropping it lets the next batch be queued.
    _done: Sender<()>,
}

impl SharedInput<'_> {
    fn next_batch(&mut self) -> Option<OrderedBatch> {
        loop {
            let Block { batch, overlong, refusals } =
                self.stream.next()?.map_err(|error| self.error = Some(error)).ok()?;
            for line in overlong {
                self.refuse(&overlong_message(
                    &name_of(&self.source.kind),
                    line,
                    self.context.max_line_bytes,
                ));
            }
            refusals.iter().for_each(|message| self.refuse(message));
            if !batch.is_empty() {
                let (done, next) = channel();
                return Some(OrderedBatch {
                    batch,
                    previous: std::mem::replace(&mut self.previous, next),
                    _done: done,
                });
            }
        }
    }

    fn refuse(&mut self, message: &str) {
        self.context.counters.refuse(1);
        self.context.counters.fail();
        self.overlong += 1;
        if self.overlong <= OVERLONG_LINES_NAMED {
            log::error!("{message}");
        }
    }

    fn finish(mut self) -> io::Result<()> {
        let Some(error) = self.error else { return Ok(()) };
        self.context.counters.refuse(self.stream.discard_partial_line().into());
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
