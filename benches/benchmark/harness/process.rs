//! A running process, and what it has used when it ends.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};
use wait4::Wait4;

use super::Result;

const STDERR_BYTES_SHOWN: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Usage {
    /// Seconds.
    pub wall: f64,
    /// Seconds, user plus system, over all threads.
    pub cpu: f64,
    /// The kernel starts a child's peak at its parent's, so the benchmark must stay small itself:
    /// it streams its files and never holds one.
    pub peak_mib: f64,
}

impl Usage {
    pub(super) const UNMEASURED: Self = Self { wall: f64::INFINITY, cpu: f64::INFINITY, peak_mib: 0.0 };

    /// Keeps the best times, since noise only adds to them, and the worst memory.
    pub(super) fn merge(&mut self, run: Self) {
        self.wall = self.wall.min(run.wall);
        self.cpu = self.cpu.min(run.cpu);
        self.peak_mib = self.peak_mib.max(run.peak_mib);
    }
}

/// Runs while a section drives it. Dropping it kills it, so an error leaves nothing behind.
pub struct Process {
    /// `None` once reaped, when its id may belong to another process.
    child: Option<Child>,
    program: String,
    stderr: File,
    started: Instant,
}

impl Process {
    pub(super) fn start(command: &mut Command) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let stderr = tempfile::tempfile()?;
        command.stderr(stderr.try_clone()?);
        let started = Instant::now();
        let child = command.spawn().map_err(|error| format!("cannot run {program}: {error}"))?;
        Ok(Self { child: Some(child), program, stderr, started })
    }

    pub fn id(&self) -> u32 {
        self.child().id()
    }

    pub fn signal(&self, signal: Signal) -> Result {
        Ok(kill_process(Pid::from_child(self.child()), signal)?)
    }

    fn child(&self) -> &Child {
        self.child.as_ref().expect("reaping consumes the process")
    }

    /// Waits for it to end by itself.
    pub fn wait(self) -> Result<Usage> {
        self.reap(|status| status.success())
    }

    /// Ends it with SIGTERM.
    pub fn stop(self) -> Result<Usage> {
        self.signal(Signal::TERM)?;
        self.reap(|status| status.success() || status.signal() == Some(Signal::TERM.as_raw()))
    }

    fn reap(mut self, is_clean: fn(ExitStatus) -> bool) -> Result<Usage> {
        let ended = self.child.take().expect("reaping consumes the process").wait4()?;
        let wall = self.started.elapsed().as_secs_f64();
        if !is_clean(ended.status) {
            let mut output = Vec::new();
            self.stderr.rewind()?;
            (&self.stderr).take(STDERR_BYTES_SHOWN).read_to_end(&mut output)?;
            let output = String::from_utf8_lossy(&output);
            return Err(format!("{} failed ({}):\n{output}", self.program, ended.status).into());
        }
        let used = ended.rusage;
        let peak_mib = used.maxrss as f64 / f64::from(1 << 20);
        Ok(Usage { wall, cpu: (used.utime + used.stime).as_secs_f64(), peak_mib })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
