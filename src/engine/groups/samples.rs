//! A few of a group's recent excess events, of as many kinds as possible.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::event::{Batch, BatchBuilder, Format};
use crate::fixed_limits::{GROUP_SAMPLES, SAMPLE_BYTES};

const SAMPLES_OF_A_KIND: usize = 3;
const MAX_AGE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Serialize)]
pub struct Sample {
    #[serde(serialize_with = "in_milliseconds")]
    time: Timestamp,
    text: String,
    is_cut: bool,
    /// Equal for events that differ only in numbers and ids.
    #[serde(skip)]
    kind: u64,
}

impl Sample {
    pub fn new(batch: &Batch, event: u32, time: Timestamp) -> Self {
        let Format::Records(codec) = batch.layout().format else {
            return Self::of_line(&batch.bytes()[batch.span(event as usize)], time);
        };
        let mut lines = BatchBuilder::default();
        codec.write_lines(batch, &[event], &mut lines);
        Self::of_line(lines.finish(batch.layout().clone()).bytes().trim_ascii_end(), time)
    }

    fn of_line(line: &[u8], time: Timestamp) -> Self {
        // With room for the rest of a character that begins before the limit.
        let start = &line[..line.len().min(SAMPLE_BYTES + 3)];
        let text = str::from_utf8(start).map_or_else(|_| String::from_utf8_lossy(start), Cow::from);
        let end = (0..=SAMPLE_BYTES.min(text.len())).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        let words = start.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        let words = words.filter(|word| !word.is_empty() && !word.iter().any(u8::is_ascii_digit));
        let kind = words.fold(0, |hash, word| xxh3_64_with_seed(word, hash));
        Self { time, text: text[..end].into(), is_cut: end < text.len(), kind }
    }
}

fn in_milliseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.3}"))
}

/// Newest first.
#[derive(Default)]
pub struct Samples(Vec<Sample>);

impl Samples {
    pub fn add(&mut self, sample: Sample) {
        self.0.retain(|earlier| earlier.text != sample.text);
        self.0.insert(0, sample);
        let newer_of_its_kind =
            |at: usize| self.0[..at].iter().filter(|it| it.kind == self.0[at].kind).count();
        // The oldest of the most repeated kind.
        let Some(spare) = (0..self.0.len()).max_by_key(|&at| newer_of_its_kind(at)) else { return };
        if self.0.len() > GROUP_SAMPLES || newer_of_its_kind(spare) >= SAMPLES_OF_A_KIND {
            self.0.remove(spare);
        }
    }

    pub fn expire(&mut self, now: Timestamp) {
        self.0.retain(|sample| now.duration_since(sample.time) < MAX_AGE);
    }

    pub fn to_vec(&self) -> Vec<Sample> {
        self.0.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(line: impl AsRef<[u8]>) -> Sample {
        Sample::of_line(line.as_ref(), Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn a_common_line_does_not_push_out_a_rare_one() {
        let mut samples = Samples::default();
        ["disk full", "disk full"].into_iter().for_each(|line| samples.add(sample(line)));
        (0..100).for_each(|number| samples.add(sample(format!("retry {number} of job a{number}f"))));
        let texts: Vec<_> = samples.0.iter().map(|sample| &sample.text).collect();
        assert_eq!(
            texts,
            ["retry 99 of job a99f", "retry 98 of job a98f", "retry 97 of job a97f", "disk full"]
        );
        ('a'..='z').for_each(|letter| samples.add(sample(letter.to_string())));
        assert_eq!(samples.0.len(), GROUP_SAMPLES);
        samples.expire(Timestamp::UNIX_EPOCH + MAX_AGE);
        assert!(samples.0.is_empty());
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let cut = |line: &[u8]| (sample(line).text.len(), sample(line).is_cut);
        assert_eq!(cut(&[b'a'; SAMPLE_BYTES]), (SAMPLE_BYTES, false));
        assert_eq!(cut(&[b'a'; SAMPLE_BYTES + 1]), (SAMPLE_BYTES, true));
        assert_eq!(cut(format!("a{}", "🔥".repeat(SAMPLE_BYTES)).as_bytes()), (SAMPLE_BYTES - 3, true));
        assert_eq!(cut(&[0xff; SAMPLE_BYTES]), (SAMPLE_BYTES / 3 * 3, true));
    }
}
