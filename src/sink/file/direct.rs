//! A file sink that the sources wait for. It has a thread, and writes straight from the input's blocks.

use std::io::{self, ErrorKind, IoSlice};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::log_file::LogFile;
use crate::config::WhenDown;
use crate::fixed_limits::STALLED_SINK;
use crate::sink::context::SinkContext;
use crate::sink::health::Health;
use crate::sink::slice::Slice;
use crate::status::SinkStatus;
use crate::terminal::OpenLine;

struct Progress {
    health: Health,
    writing_since: Option<Instant>,
}

pub fn start(file: Arc<LogFile>, context: SinkContext) -> io::Result<()> {
    file.open()?;
    let pipeline = context.pipeline.borrow().clone();
    // A command's source watches both pipes itself, and closes only the stream whose reader has left.
    let has_command = pipeline.sources.iter().any(|source| source.kind.command().is_some());
    if file.is_standard_pipe() && !has_command {
        stop_when_reader_leaves(context.stop.clone());
    }
    let health = Health::new(&context.id, file.name(), WhenDown::Wait, context.state.clone());
    let progress = Arc::new(Mutex::new(Progress { health, writing_since: None }));
    // In a plain shell pipe, a reader such as `less` may take as long as it likes.
    if pipeline.has_listener() || pipeline.api.is_some() {
        tokio::spawn(report_stalls(Arc::downgrade(&progress)));
    }
    thread::spawn(move || write_all(&file, context, &progress, has_command));
    Ok(())
}

fn write_all(file: &Arc<LogFile>, mut context: SinkContext, progress: &Mutex<Progress>, has_command: bool) {
    while let Some(slice) = context.queue.slices.blocking_recv() {
        // What is replayed of a command's stderr goes to stdout with the rest.
        let (file, footprint) = (file.for_stream(slice.stream().filter(|_| has_command)), slice.footprint);
        progress.lock().writing_since = Some(Instant::now());
        match write(file, slice) {
            Ok(()) => progress.lock().finish_write(),
            Err(error) if error.kind() == ErrorKind::BrokenPipe && file.is_standard() => {
                if !(has_command && file.is_standard_pipe()) {
                    return context.stop.cancel();
                }
            }
            Err(error) => {
                let name = file.name();
                log::error!("cannot write to {name}: {error}. Its events count as undelivered from here on");
                context.state.set_error(format_args!("cannot write to {name}: {error}"));
                context.state.set(SinkStatus::Down);
                return context.counters.fail();
            }
        }
        context.queue.release(footprint);
    }
}

impl Progress {
    fn finish_write(&mut self) {
        self.writing_since = None;
        self.health.set_up();
    }
}

async fn report_stalls(progress: Weak<Mutex<Progress>>) {
    loop {
        sleep(Duration::from_secs(1)).await;
        let Some(progress) = progress.upgrade() else { return };
        let Progress { health, writing_since } = &mut *progress.lock();
        if writing_since.is_some_and(|since| since.elapsed() >= STALLED_SINK) {
            health.set_down(SinkStatus::Down, &format!("a write has taken over {STALLED_SINK:?}"), false);
        }
    }
}

/// The next write may be an hour away, so a pipe's reader is watched instead.
fn stop_when_reader_leaves(stop: CancellationToken) {
    thread::spawn(move || {
        while poll(&mut [PollFd::new(&io::stdout(), PollFlags::empty())], None).is_err() {}
        stop.cancel();
    });
}

/// After an error, the lines that were written whole are delivered, and the rest are abandoned.
fn write(file: &LogFile, mut slice: Slice) -> io::Result<()> {
    let (mut written, batch) = (0, slice.places().0);
    // In an overflow file, the start of a line is a whole one.
    if let Some(line) = batch.payload::<OpenLine>().filter(|_| file.is_terminal()) {
        file.open_line(batch.record(0))?;
        line.report(true);
        slice.deliver();
        return Ok(());
    }
    let outcome = file.append(&mut slice.line_runs().map(IoSlice::new).collect::<Vec<_>>(), &mut written);
    if outcome.is_ok() {
        slice.deliver();
        return outcome;
    }
    let ends = slice.iter().scan(0, |end, event| {
        *end += event.line_with_ending().len();
        Some(*end)
    });
    let whole_lines = ends.take_while(|end| *end <= written).count();
    slice.split_to(whole_lines).deliver();
    outcome
}
