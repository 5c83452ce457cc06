//! Delivery to receivers that are far, slow, limited or wrong.

mod answers;
mod concurrency;
mod hostile;
mod isolation;
mod proxy;
mod receiver;
mod stalls;
mod tcp;

use std::ops::Range;

use crate::harness::{Sandbox, Worker};
use crate::network::start;

const IS_UP: &str = "logweir_sink_up{sink=\"out\"}";

/// A pipeline that sends this input from a file, and ends.
fn send_file(sandbox: &Sandbox, input: &str, sinks: &str) -> Worker {
    start(sandbox.write("in", input), &format!("sources: [{{type: file, path: in}}]\nsinks: [{sinks}]"))
}

/// Numbered lines with this much padding.
fn padded(numbers: Range<usize>, padding: usize) -> String {
    let padding = "x".repeat(padding);
    numbers.map(|n| format!("{{\"n\":{n},\"padding\":\"{padding}\"}}\n")).collect()
}

fn all(numbers: Range<u64>) -> Vec<u64> {
    numbers.collect()
}
