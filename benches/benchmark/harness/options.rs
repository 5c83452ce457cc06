//! The command line.

use std::path::PathBuf;

use clap::{Parser, value_parser};

/// Measures logweir beside other tools, and prints the results as Markdown
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// Run only the cases whose `section/case` name holds one of these
    #[arg(value_name = "NAME")]
    pub filters: Vec<String>,
    /// Use this file of JSON lines in place of a generated corpus
    #[arg(long, value_name = "FILE")]
    pub corpus: Option<PathBuf>,
    /// Lines to generate
    #[arg(long, value_name = "N", default_value_t = 1_000_000, conflicts_with = "corpus")]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    pub lines: u64,
    /// Timed runs of each command
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub runs: u32,
    /// The logweir to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_logweir"))]
    pub binary: PathBuf,
    /// Leave out Vector and Fluent Bit
    #[arg(long)]
    pub no_peers: bool,
    /// Run the soak, and nothing else, for this long
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "600")]
    #[arg(value_parser = value_parser!(u64).range(20..))]
    pub soak: Option<u64>,
    /// Cargo adds this
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}
