//! Lets a line that is redrawn with carriage returns reach a terminal before its newline.
//!
//! What has come of such a line is judged as an event. If that is shown, the rest of the line follows it
//! straight to the terminal, so a bar is one event however often it is drawn. If not, what comes next is
//! judged in the same way. The CR of a CRLF that is split between reads does no harm: the event is whole,
//! and its LF follows it.

use std::io;
use std::sync::mpsc::Receiver;

use crate::config::{Pipeline, SinkKind, WhenDown};
use crate::event::{Framed, Framer, Stream};
use crate::terminal::{self, OpenLine};

/// The default leaves lines alone.
#[derive(Default)]
pub struct ProgressBars {
    /// The terminal that the lines go to.
    stream: Option<Stream>,
    /// Tells whether the start of a line, which is on its way through the pipeline, was shown.
    verdict: Option<Receiver<bool>>,
    is_line_open: bool,
}

impl ProgressBars {
    /// For lines that the stdout sink writes to `stream`. Any other sink would miss the rest of a line, and a
    /// mark needs all of it.
    pub fn new(pipeline: &Pipeline, stream: Stream) -> Self {
        let is_only_stdout = matches!(&pipeline.sinks[..], [sink]
            if sink.kind == SinkKind::Stdout && sink.delivery.when_down == WhenDown::Wait);
        let applies = is_only_stdout && !pipeline.marks_events() && terminal::is_terminal(stream);
        Self { stream: applies.then_some(stream), verdict: None, is_line_open: false }
    }

    /// Takes the place of the framer's own `read`. The batch that it returned last must have been sent on.
    pub fn read(
        &mut self,
        framer: &mut (dyn Framer + 'static),
        mut read: impl FnMut(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<Option<Framed>> {
        let Some(stream) = self.stream else { return framer.read(read) };
        if let Some(batch) = framer.take_redrawn_line() {
            let (line, verdict) = OpenLine::new();
            self.verdict = Some(verdict);
            return Ok(Some(Framed { batch: batch.with_payload(line), overlong: Vec::new() }));
        }
        if let Some(verdict) = self.verdict.take() {
            self.is_line_open = verdict.recv().unwrap_or(false);
        }
        framer.read(|buffer| match self.is_line_open {
            true => self.finish_line(stream, buffer, read),
            false => read(buffer),
        })
    }

    /// Copies the input to the terminal up to its next newline. Leaves that newline, which the framer counts,
    /// and what follows it in `buffer`.
    fn finish_line(
        &mut self,
        stream: Stream,
        buffer: &mut [u8],
        mut read: impl FnMut(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let length = read(buffer)?;
            let newline = memchr::memchr(b'\n', &buffer[..length]);
            let part = &buffer[..newline.map_or(length, |newline| newline + 1)];
            // What cannot be written becomes an event, so that the sink reports and counts the failure.
            if length == 0 || terminal::continue_line(stream, part).is_err() {
                return Ok(length);
            }
            if let Some(newline) = newline {
                self.is_line_open = false;
                buffer.copy_within(newline..length, 0);
                return Ok(length - newline);
            }
        }
    }
}

impl Drop for ProgressBars {
    /// A last line gets its newline.
    fn drop(&mut self) {
        self.stream
            .filter(|_| self.is_line_open)
            .inspect(|&stream| _ = terminal::continue_line(stream, b"\n"));
    }
}
