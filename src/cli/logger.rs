//! The `log` backend, which writes diagnostics to stderr.

use std::io::Write;
use std::sync::OnceLock;

use indicatif::ProgressBar;
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::event::Stream;
use crate::printable::{one_line, printable};
use crate::terminal;

/// The live line at the bottom, which diagnostics are written above.
static STATUS_LINE: OnceLock<ProgressBar> = OnceLock::new();

pub fn install() {
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Leaves only warnings and errors.
pub fn set_quiet() {
    log::set_max_level(LevelFilter::Warn);
}

pub fn write_above(status_line: &ProgressBar) {
    let _ = STATUS_LINE.set(status_line.clone());
}

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let prefix = match record.level() {
            Level::Error => "logweir: error: ",
            Level::Warn => "logweir: warning: ",
            _ => "logweir: ",
        };
        // Messages quote log text, which must neither drive the terminal nor pass for a message of its own.
        // Only an error may have several lines, to show a place in a file.
        let text = match (record.level(), record.args().to_string()) {
            (Level::Error, text) => printable(&text).replace("\nlogweir", r"\nlogweir"),
            (_, text) => one_line(&text),
        };
        let line = format!("{prefix}{text}\n");
        let write = || _ = std::io::stderr().write_all(line.as_bytes());
        match STATUS_LINE.get() {
            Some(status_line) => status_line.suspend(write),
            None if terminal::is_terminal(Stream::Stderr) => terminal::on_new_line(None, write),
            None => write(),
        }
    }

    fn flush(&self) {}
}
