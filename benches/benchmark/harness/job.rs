//! A command that reads a file to its end.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use super::{Process, Result, Usage};
use crate::corpus::count_lines;

pub struct Job {
    program: PathBuf,
    args: Vec<OsString>,
    input: PathBuf,
    through_pipe: bool,
    preparation: Option<Box<dyn Fn() -> Result>>,
    client: Option<Box<dyn Fn() -> Result>>,
}

#[derive(Clone, Copy)]
pub struct Measured {
    pub usage: Usage,
    /// Lines written to stdout.
    pub lines: u64,
}

impl Job {
    pub(super) fn new(program: PathBuf, input: PathBuf) -> Self {
        Self { program, args: Vec::new(), input, through_pipe: false, preparation: None, client: None }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn reading(self, input: impl AsRef<Path>) -> Self {
        Self { input: input.as_ref().to_owned(), ..self }
    }

    /// For a program whose stdin cannot be a file.
    pub fn through_pipe(self) -> Self {
        Self { through_pipe: true, ..self }
    }

    /// Each run comes after `preparation`, which is not timed.
    pub fn after(self, preparation: impl Fn() -> Result + 'static) -> Self {
        Self { preparation: Some(Box::new(preparation)), ..self }
    }

    /// For a server. It is stopped once `client` has sent it its input.
    pub fn serving(self, client: impl Fn() -> Result + 'static) -> Self {
        Self { client: Some(Box::new(client)), ..self }
    }

    /// Starts the command and leaves its input to the caller.
    pub fn start(&self, stdin: impl Into<Stdio>, stdout: impl Into<Stdio>) -> Result<Process> {
        Process::start(Command::new(&self.program).args(&self.args).stdin(stdin).stdout(stdout))
    }

    pub(super) fn time(&self) -> Result<Usage> {
        self.run(Stdio::null())
    }

    pub(super) fn count_output(&self) -> Result<u64> {
        let (reader, writer) = io::pipe()?;
        let counter = thread::spawn(|| count_lines(reader));
        self.run(writer.into())?;
        Ok(counter.join().expect("counting does not panic")?)
    }

    fn run(&self, stdout: Stdio) -> Result<Usage> {
        self.preparation.as_ref().map_or(Ok(()), |prepare| prepare())?;
        if let Some(client) = &self.client {
            let server = self.start(Stdio::null(), stdout)?;
            let sent = client();
            return server.stop().and_then(|usage| sent.map(|()| usage));
        }
        let mut input = File::open(&self.input)?;
        if !self.through_pipe {
            return self.start(input, stdout)?.wait();
        }
        let (reader, mut writer) = io::pipe()?;
        let worker = self.start(reader, stdout)?;
        let fed = io::copy(&mut input, &mut writer);
        drop(writer);
        // The program's own error says more than the broken pipe that it causes.
        let usage = worker.wait()?;
        fed?;
        Ok(usage)
    }
}
