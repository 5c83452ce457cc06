//! What a protocol costs: storm sent over loopback, against storm on stdin.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use rmp::encode;
use serde_json::json;

use crate::harness::Target::AtMost;
use crate::harness::{Bench, Job, Result, Table, free_address};
use crate::requests::{msgpack, post};
use crate::workload::STORM;

/// About what Fluent Bit puts in a chunk.
const REQUEST_BYTES: usize = 1 << 20;

struct Case {
    name: &'static str,
    source: &'static str,
    /// Makes one request of these lines.
    encode: fn(&[u8]) -> Result<Vec<u8>>,
    /// The most CPU it may take, as a multiple of stdin's.
    most: f64,
}

const CASES: [Case; 3] = [
    Case { name: "http lines", source: "http", encode: |lines| Ok(post(lines)), most: 1.5 },
    Case { name: "http array", source: "http", encode: post_as_array, most: 1.5 },
    Case { name: "forward", source: "forward", encode: forward, most: 3.0 },
];

pub fn run(bench: &Bench) -> Result {
    let mut table = Table::of_runs("Network", &["CPU against stdin"]);
    for case in CASES.iter().filter(|case| bench.wants(case.name)) {
        let results = bench.measure([&bench.workload(&STORM), &case.job(bench)?])?;
        let ratio = results[1].usage.cpu / results[0].usage.cpu;
        table.run(case.name, results[1], &[bench.judge(ratio, AtMost(case.most))]);
    }
    Ok(())
}

impl Case {
    fn job(&self, bench: &Bench) -> Result<Job> {
        let (mut requests, mut sizes) = (bench.file(".bin", |_| Ok(()))?, Vec::new());
        let mut corpus = BufReader::new(File::open(&bench.corpus.path)?);
        while !corpus.fill_buf()?.is_empty() {
            let mut lines = Vec::new();
            while lines.len() < REQUEST_BYTES && corpus.read_until(b'\n', &mut lines)? > 0 {}
            let request = (self.encode)(&lines)?;
            requests.write_all(&request)?;
            sizes.push(request.len() as u64);
        }
        requests.as_file().sync_all()?;

        let address = free_address();
        let job = bench.pipeline(&json!({
            "sources": [{"type": self.source, "address": address}],
            "processors": [STORM.throttle()],
        }))?;
        let await_ack = if self.source == "http" { await_200 } else { await_ack };
        Ok(job.serving(move || {
            let pause = |_: &_| sleep(Duration::from_millis(2));
            let stream = (0..5000).find_map(|_| TcpStream::connect(&address).inspect_err(pause).ok());
            let (stream, requests) = (stream.ok_or("logweir did not listen")?, requests.reopen()?);
            stream.set_nodelay(true)?;
            let (mut answers, mut request) = (BufReader::new(&stream), Vec::new());
            sizes.iter().try_for_each(|size| {
                request.clear();
                (&requests).take(*size).read_to_end(&mut request)?;
                (&stream).write_all(&request)?;
                await_ack(&mut answers)
            })
        }))
    }
}

fn post_as_array(lines: &[u8]) -> Result<Vec<u8>> {
    Ok(post(format!("[{}]", str::from_utf8(lines)?.trim_end().replace('\n', ",")).as_bytes()))
}

fn await_200(answers: &mut dyn BufRead) -> Result {
    // The body is a JSON object, and the head has no brace.
    let mut answer = Vec::new();
    answers.read_until(b'}', &mut answer)?;
    let answer = String::from_utf8(answer)?;
    if answer.trim_start().starts_with("HTTP/1.1 200") { Ok(()) } else { Err(answer.into()) }
}

/// Forward mode, with `[[time, metadata], record]` entries as Fluent Bit writes them.
fn forward(lines: &[u8]) -> Result<Vec<u8>> {
    let (lines, mut out) = (str::from_utf8(lines)?.lines(), Vec::new());
    encode::write_array_len(&mut out, 3)?;
    encode::write_str(&mut out, "app.logs")?;
    encode::write_array_len(&mut out, lines.clone().count() as u32)?;
    for (nanos, line) in (0_u32..).zip(lines) {
        out.extend(b"\x92\x92\xd7\x00");
        out.extend([1_740_819_600, nanos].map(u32::to_be_bytes).concat());
        encode::write_map_len(&mut out, 0)?;
        out.extend(msgpack(serde_json::from_str(line)?));
    }
    out.extend(msgpack(json!({"chunk": "id"})));
    Ok(out)
}

fn await_ack(mut answers: &mut dyn BufRead) -> Result {
    rmpv::decode::read_value(&mut answers)?;
    Ok(())
}
