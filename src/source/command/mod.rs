//! The source of `logweir exec`: the command's stdout and stderr, each read on a thread of its own.

mod pipe;

use std::os::fd::{BorrowedFd, OwnedFd};
use std::{io, thread};

use pipe::{Cutoff, Pipe, SILENCE};
use rustix::fs::{FileType, fstat};
use rustix::stdio;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::context::{InputStream, SourceContext};
use super::local::{OVERLONG_LINES_NAMED, overlong_message};
use super::progress_bars::ProgressBars;
use crate::config::{Pipeline, SinkKind, WhenDown};
use crate::event::{Decoding, Framed, Stream};

pub struct CommandOutput {
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
    /// The command has ended, or no sink is left to take its lines.
    pub ended: CancellationToken,
}

pub fn start(
    CommandOutput { stdout, stderr, ended }: CommandOutput,
    pipeline: &Pipeline,
    decoding: &Decoding,
    context: SourceContext,
) -> io::Result<()> {
    let needs_readers = (pipeline.all_sinks())
        .any(|sink| sink.kind == SinkKind::Stdout && sink.delivery.when_down == WhenDown::Wait);
    let (ended_reader, ended_writer) = io::pipe()?;
    for (stream, pipe, destination) in
        [(Stream::Stdout, stdout, stdio::stdout()), (Stream::Stderr, stderr, stdio::stderr())]
    {
        let destination = Some(destination).filter(|&destination| needs_readers && is_pipe(destination));
        let pipe = Pipe::new(pipe, ended_reader.try_clone()?, destination);
        let reader = StreamReader {
            name: format!("the command's {}", stream.name()),
            context: context.clone(),
            runtime: Handle::current(),
            input_stream: InputStream::new(),
            progress_bars: ProgressBars::new(pipeline, stream),
            overlong: 0,
        };
        let decoding = decoding.for_stream(stream);
        thread::Builder::new().name(stream.name().into()).spawn(move || reader.read_all(pipe, &decoding))?;
    }
    // It holds the context, so that the API stays up for a command that has closed its output.
    tokio::spawn(async move {
        ended.cancelled().await;
        drop((ended_writer, context));
    });
    Ok(())
}

fn is_pipe(file: BorrowedFd) -> bool {
    fstat(file).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_fifo())
}

struct StreamReader {
    name: String,
    context: SourceContext,
    runtime: Handle,
    input_stream: InputStream,
    progress_bars: ProgressBars,
    overlong: usize,
}

impl StreamReader {
    fn read_all(mut self, mut pipe: Pipe, decoding: &Decoding) {
        let mut framer = decoding.framer(self.context.max_line_bytes);
        loop {
            let timeout = framer.has_pending_event().then(|| decoding.max_silence());
            let framed = match self.progress_bars.read(&mut *framer, |buffer| pipe.read(buffer, timeout)) {
                Ok(Some(framed)) => framed,
                Ok(None) => break,
                Err(error) if error.kind() == SILENCE => framer.flush(),
                Err(error) => {
                    log::error!("cannot read {}: {error}", self.name);
                    break self.context.counters.fail();
                }
            };
            if !self.submit(framed) {
                return;
            }
        }
        match pipe.cutoff() {
            Some(Cutoff::ReaderLeft) => self.context.counters.refuse(framer.discard_partial_line().into()),
            Some(Cutoff::CommandEnded) => {
                log::warn!("no longer reading {}, although a process still has it open", self.name);
            }
            None => {}
        }
        drop(pipe);
        self.submit(framer.finish());
    }

    /// Returns false if the engine has gone.
    fn submit(&mut self, Framed { batch, overlong, .. }: Framed) -> bool {
        let context = &self.context;
        for line in overlong {
            context.counters.refuse(1);
            context.counters.fail();
            self.overlong += 1;
            if self.overlong <= OVERLONG_LINES_NAMED {
                log::error!("{}", overlong_message(&self.name, line, context.max_line_bytes));
            }
        }
        batch.is_empty()
            || self.runtime.block_on(context.send(&self.input_stream, context.receive(batch, None)))
    }
}
