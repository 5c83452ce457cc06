//! How long a lone line takes from stdin to stdout, beside `cat`.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::harness::Target::AtMost;
use crate::harness::{Bench, Job, Process, Result, Table};
use crate::workload::CALM;

const LINES_PER_RUN: u32 = 300;
/// Long enough for the program to block, so that each line has to wake it.
const PAUSE: Duration = Duration::from_millis(1);
const TIMEOUT: Timespec = Timespec { tv_sec: 10, tv_nsec: 0 };

pub fn run(bench: &Bench) -> Result {
    if !bench.wants("lone line") {
        return Ok(());
    }
    let mut line = Vec::new();
    bench.corpus.copy_lines(1, &mut line)?;
    let (mut cat, mut calm) = (Echo::start(&bench.job("cat"))?, Echo::start(&bench.workload(&CALM))?);
    for _ in 0..bench.options.runs * LINES_PER_RUN {
        cat.time(&line)?;
        calm.time(&line)?;
    }
    let verdict = bench.judge(calm.median_micros() / cat.median_micros(), AtMost(10.0));
    let mut table = Table::new("A lone line", &["", "Median µs", "CPU s", "Peak MiB", "Times cat's median"]);
    for (name, mut echo, verdict) in [("`cat`", cat, String::new()), (CALM.name, calm, verdict)] {
        let median = format!("{:.1}", echo.median_micros());
        let usage = echo.worker.stop()?;
        table.row(name, &[median, format!("{:.3}", usage.cpu), format!("{:.1}", usage.peak_mib), verdict]);
    }
    Ok(())
}

/// A program that gives back each line it is sent.
struct Echo {
    worker: Process,
    stdin: PipeWriter,
    stdout: PipeReader,
    times: Vec<Duration>,
}

impl Echo {
    fn start(job: &Job) -> Result<Self> {
        let ((its_stdin, stdin), (stdout, its_stdout)) = (io::pipe()?, io::pipe()?);
        Ok(Self { worker: job.start(its_stdin, its_stdout)?, stdin, stdout, times: Vec::new() })
    }

    fn time(&mut self, line: &[u8]) -> Result {
        let mut reply = vec![0; line.len()];
        thread::sleep(PAUSE);
        let sent = Instant::now();
        self.stdin.write_all(line)?;
        if poll(&mut [PollFd::new(&self.stdout, PollFlags::IN)], Some(&TIMEOUT))? == 0 {
            return Err("a lone line did not come back".into());
        }
        self.stdout.read_exact(&mut reply)?;
        self.times.push(sent.elapsed());
        if reply == line { Ok(()) } else { Err("a lone line came back changed".into()) }
    }

    fn median_micros(&mut self) -> f64 {
        self.times.sort();
        self.times[self.times.len() / 2].as_secs_f64() * 1e6
    }
}
