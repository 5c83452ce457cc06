//! The terminal that stdout and stderr may share: its styles, and the line that a progress bar leaves open.

use std::cell::Cell;
use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{Receiver, Sender, channel};

use parking_lot::ReentrantMutex;

use crate::event::{Payload, Stream};

/// The stream that last wrote half a line. It is locked for each write, and a write may log.
static OPEN_LINE: ReentrantMutex<Cell<Option<Stream>>> = ReentrantMutex::new(Cell::new(None));

pub fn is_terminal(stream: Stream) -> bool {
    match stream {
        Stream::Stdout => io::stdout().is_terminal(),
        Stream::Stderr => io::stderr().is_terminal(),
    }
}

pub fn dim(text: &str) -> String {
    let is_plain = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|term| term == "dumb");
    if is_plain { text.into() } else { format!("\x1b[2m{text}\x1b[0m") }
}

/// Calls `write` at the start of a line. `leaves_open` names its stream if it writes no final newline.
pub fn on_new_line<T>(leaves_open: Option<Stream>, write: impl FnOnce() -> T) -> T {
    let open = OPEN_LINE.lock();
    // If the terminal has gone, `write` finds that out too.
    open.take().inspect(|&stream| _ = write_to(stream, b"\n"));
    let outcome = write();
    open.set(leaves_open);
    outcome
}

/// Writes more of an open line, which may end with these bytes.
pub fn continue_line(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    let (open, is_end) = (OPEN_LINE.lock(), bytes.ends_with(b"\n"));
    // Something else has been written meanwhile, and has ended the line.
    if open.get().is_none() && bytes.trim_ascii().is_empty() {
        return Ok(());
    }
    open.set((!is_end).then_some(stream));
    write_to(stream, bytes)
}

fn write_to(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}

/// Marks a batch whose one event is the start of a line, so that a terminal gets it without a newline.
#[derive(Default)]
pub struct OpenLine(Option<Sender<bool>>);

impl OpenLine {
    /// The receiver learns whether the event was shown. It is closed if the event was lost.
    pub fn new() -> (Self, Receiver<bool>) {
        let (sender, receiver) = channel();
        (Self(Some(sender)), receiver)
    }

    pub fn report(&self, is_shown: bool) {
        self.0.iter().for_each(|sender| _ = sender.send(is_shown));
    }
}

impl Payload for OpenLine {
    fn push_from(&mut self, other: &Self, _: usize) {
        self.0.clone_from(&other.0);
    }

    fn event_size(&self, _: usize) -> usize {
        0
    }

    fn footprint(&self) -> usize {
        0
    }
}
