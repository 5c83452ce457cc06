//! The memory and file descriptors that a process holds, as Linux reports them.

use std::fs;

pub struct Sample {
    pub mib: f64,
    pub descriptors: f64,
}

impl Sample {
    /// `None` once the process has ended.
    pub fn of(process: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
        Some(Self {
            mib: resident.trim_end_matches("kB").trim().parse::<f64>().ok()? / 1024.0,
            descriptors: fs::read_dir(format!("/proc/{process}/fd")).ok()?.count() as f64,
        })
    }
}

/// The mean of the last quarter over that of the second. The first is left for buffers to fill.
pub fn growth(samples: &[Sample], figure: fn(&Sample) -> f64) -> f64 {
    let quarter = samples.len() / 4;
    let sum = |index: usize| samples[index * quarter..][..quarter].iter().map(figure).sum::<f64>();
    sum(3) / sum(1)
}
