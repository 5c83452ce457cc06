//! What the unit tests share.

use std::cell::RefCell;
use std::sync::Arc;

use proptest::test_runner::{Config, RngSeed};

use crate::config::{Pipeline, PipelineFile, read};
use crate::event::{Batch, BatchBuilder, Format};

/// For tests that draw at random. It is fixed, unless `LOGWEIR_TEST_SEED` gives another.
pub fn seed() -> u64 {
    std::env::var("LOGWEIR_TEST_SEED").map_or(1, |seed| seed.parse().expect("the seed is a whole number"))
}

/// Settings for a property test whose cases are drawn from [`seed`].
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(seed()), failure_persistence: None, ..Config::default() }
}

/// A pipeline with these top-level YAML keys, and one throttle.
pub fn pipeline_with(keys: &str) -> Arc<Pipeline> {
    let yaml = format!("processors: [{{type: throttle, threshold: 1, window: 1s}}]\n{keys}");
    read::pipeline(&PipelineFile::parse("test", &yaml, &|_| None).unwrap().tree).unwrap().into()
}

/// A batch with an event for each word.
pub fn batch(words: &str) -> Batch {
    let mut builder = BatchBuilder::default();
    words.split(' ').for_each(|word| builder.push(word.as_bytes()));
    builder.finish(Format::Json)
}

/// Returns what this thread has logged since its last call. Logging starts with the first call.
pub fn take_log() -> String {
    thread_local!(static LOG: RefCell<String> = RefCell::default());
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            LOG.with_borrow_mut(|log| *log += &format!("{}\n", record.args()));
        }
        fn flush(&self) {}
    }
    let _ = log::set_logger(&Logger);
    log::set_max_level(log::LevelFilter::Info);
    LOG.take()
}
