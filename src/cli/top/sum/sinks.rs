//! The sinks of all workers.

use std::collections::BTreeMap;

use crate::cli::top::answers::Buffer;
use crate::cli::top::fleet::Fleet;

#[derive(Default)]
pub struct SinkSum<'a> {
    pub id: &'a str,
    pub kind: &'a str,
    pub is_overflow: bool,
    pub workers: usize,
    /// On how many workers it is down.
    pub down: usize,
    pub buffer: Option<Buffer>,
    pub last_error: Option<LastError<'a>>,
}

pub struct LastError<'a> {
    pub address: &'a str,
    pub message: &'a str,
    pub seconds_ago: f64,
    is_down: bool,
}

pub fn sum(fleet: &Fleet) -> Vec<SinkSum<'_>> {
    let mut sums = BTreeMap::new();
    for (address, reading) in fleet.readings() {
        for sink in &reading.overview.sinks {
            let (id, kind, is_overflow) = (sink.id.as_str(), sink.kind.as_str(), sink.is_overflow);
            let new = SinkSum { id, kind, is_overflow, ..SinkSum::default() };
            let sum = sums.entry((is_overflow, id, kind)).or_insert(new);
            sum.workers += 1;
            sum.down += usize::from(!sink.up);
            if let Some(buffer) = &sink.buffer {
                add_buffer(sum.buffer.get_or_insert_default(), buffer);
            }
            let error = sink.last_error.as_ref().map(|error| LastError {
                address,
                message: &error.message,
                seconds_ago: -reading.seconds_until(error.time),
                is_down: !sink.up,
            });
            // An error that explains an outage matters more than a later one that has passed.
            sum.last_error = (sum.last_error.take().into_iter().chain(error))
                .max_by(|a, b| a.is_down.cmp(&b.is_down).then(b.seconds_ago.total_cmp(&a.seconds_ago)));
        }
    }
    sums.into_values().collect()
}

fn add_buffer(sum: &mut Buffer, each: &Buffer) {
    sum.bytes += each.bytes;
    sum.events += each.events;
    sum.max_bytes = sum.max_bytes.into_iter().chain(each.max_bytes).reduce(|a, b| a + b);
    sum.oldest_age_seconds =
        sum.oldest_age_seconds.into_iter().chain(each.oldest_age_seconds).reduce(f64::max);
}
