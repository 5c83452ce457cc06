//! The input: a given file, or made-up logs that are the same on every run.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use crate::harness::Result;

const TEAMS: [&str; 8] = ["checkout", "search", "billing", "media", "identity", "shipping", "ads", "catalog"];
const SERVICES_PER_TEAM: u32 = 25;

/// Weight in a hundred, status, logger and message. `#` becomes a number and `%` a hexadecimal id.
const MESSAGES: [(u32, &str, &str, &str); 20] = [
    (16, "info", "http.access", "GET /api/v2/orders/# answered in # ms"),
    (10, "info", "queue.consumer.OffsetCommitter", "Committed offset # of partition #"),
    (9, "info", "storage.segment.Compactor", "Merged # segments into /data/segments/%.seg, freeing # kB"),
    (8, "info", "auth.session", "Session % opened for account #"),
    (8, "info", "scheduler.Dispatcher", "Job # handed to worker # after # ms in the queue"),
    (7, "info", "net.pool.ConnectionPool", "Connection # goes back to the pool; # are idle"),
    (5, "info", "http.client", r#"Upstream replied {\"id\":\"%\",\"state\":\"accepted\"}"#),
    (4, "info", "health", "ready"),
    (2, "info", "geo.Resolver", "Parcel % routed from Zürich to Kraków"),
    (1, "info", "retry.Policy", "Ignored an expected exception on attempt #"),
    (9, "debug", "cache.TieredCache", "Miss for key item:%, loading it from the second tier"),
    (6, "debug", "db.Statement", "SELECT id, total FROM invoices WHERE account = # LIMIT # took # us"),
    (4, "warn", "db.SlowQueryLog", "Statement % held its lock for # ms"),
    (3, "warn", "queue.consumer.LagMonitor", "Partition # is # records behind its leader"),
    (2, "warn", "cluster.PeerLink", "Connection broken to peer #, next try in # ms"),
    (2, "warn", "tls.Certificates", "Certificate % runs out in # hours"),
    (1, "warn", "sync.Importer", r"Skipped C:\\exports\\batch-#.csv: no header row"),
    (1, "error", "payments.Gateway", "Charge % was declined with code #"),
    (1, "error", "storage.Uploader", "Gave up on object % after a TimeoutException"),
    (1, "error", "http.Router", r"Unhandled exception: no basket\n\tat Cart.sum(Cart.java:#)\n\tat Pay.run"),
];

pub struct Corpus {
    pub path: PathBuf,
    pub lines: u64,
    pub bytes: u64,
}

impl Corpus {
    pub fn open(path: &Path) -> Result<Self> {
        let in_file = |error| format!("{}: {error}", path.display());
        let lines = File::open(path).and_then(count_lines).map_err(in_file)?;
        if lines == 0 {
            return Err(format!("{} has no complete line", path.display()).into());
        }
        Ok(Self { path: path.to_owned(), lines, bytes: path.metadata()?.len() })
    }

    pub fn generate(path: &Path, lines: u64) -> Result<Self> {
        let mut out = BufWriter::new(File::create(path)?);
        let mut rng = Rng::with_seed(1);
        let mut time: Timestamp = "2025-03-01T09:00:00Z".parse()?;
        for _ in 0..lines {
            write_event(&mut out, &mut rng, time)?;
            time += SignedDuration::from_micros(100);
        }
        // Otherwise the kernel writes it back during the first measurements.
        out.into_inner()?.sync_all()?;
        Self::open(path)
    }

    pub fn copy_lines(&self, count: u64, out: &mut impl Write) -> io::Result<()> {
        for line in BufReader::new(File::open(&self.path)?).split(b'\n').take(count as usize) {
            out.write_all(&line?)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}

pub fn count_lines(mut input: impl Read) -> io::Result<u64> {
    let (mut block, mut lines) = (vec![0; 64 << 10], 0);
    loop {
        match input.read(&mut block)? {
            0 => return Ok(lines),
            read => lines += memchr::memchr_iter(b'\n', &block[..read]).count() as u64,
        }
    }
}

fn write_event(out: &mut impl Write, rng: &mut Rng, time: Timestamp) -> io::Result<()> {
    let (status, logger, message) = pick_message(rng);
    write!(out, r#"{{"timestamp":"{time:.6}","status":"{status}","message":""#)?;
    for piece in message.split_inclusive(['#', '%']) {
        match (piece.strip_suffix('#'), piece.strip_suffix('%')) {
            (Some(text), _) => write!(out, "{text}{}", rng.u32(..100_000) >> rng.u32(..12))?,
            (_, Some(text)) => write!(out, "{text}{:016x}", rng.u64(..))?,
            _ => write!(out, "{piece}")?,
        }
    }
    let (node, trace) = (rng.u32(..64), rng.u128(..));
    write!(out, r#"","logger":"com.example.{logger}","host":"node-{node:02}","trace_id":"{trace:032x}","#)?;
    let code = [404, 429, 503].get(rng.u32(..20) as usize).unwrap_or(&200);
    write!(out, r#""http":{{"status_code":{code},"duration":0.{:04}}},"#, rng.u32(..2000))?;
    // The least of three draws makes a few services busy and many quiet.
    let rank = (0..3).fold(SERVICES_PER_TEAM, |least, _| least.min(rng.u32(..SERVICES_PER_TEAM)));
    let team = TEAMS[rng.u32(..TEAMS.len() as u32) as usize];
    let (service, pod) = (format!("{team}-{rank}"), rng.u32(..4096));
    write!(out, r#""kubernetes":{{"namespace":"{team}","pod":"{service}-{pod:03x}","#)?;
    write!(out, r#""labels":{{"app":"{service}","tier":"backend"}}}},"#)?;
    writeln!(out, r#""tags":["env:prod","team:{team}"],"service":"{service}"}}"#)
}

fn pick_message(rng: &mut Rng) -> (&'static str, &'static str, &'static str) {
    let draw = rng.u32(..MESSAGES.iter().map(|(weight, ..)| weight).sum::<u32>());
    let mut weighted = MESSAGES.iter().flat_map(|row| std::iter::repeat_n(row, row.0 as usize));
    let &(_, status, logger, message) = weighted.nth(draw as usize).expect("the draw is below the sum");
    (status, logger, message)
}
