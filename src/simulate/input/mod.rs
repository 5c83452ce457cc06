//! Reads and classifies the sources on several threads, and merges their events by time.

mod cursor;
mod feed;
mod field_watch;
mod merge;

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread;

use cursor::MergeHead;
pub use cursor::UNTIMED;
use feed::Feed;
use field_watch::FieldWatch;
use jiff::Timestamp;
pub use merge::Stretch;
use parking_lot::Mutex;

use crate::config::Pipeline;
use crate::engine::{Plan, horizon};

/// What the reading threads share.
pub struct Inputs<'a> {
    pipeline: &'a Pipeline,
    plan: &'a Arc<Plan>,
    now: Timestamp,
    progress: &'a (dyn Fn(u64) + Sync),
    field_watch: FieldWatch,
    read: Mutex<Read>,
}

/// How the reading went.
#[derive(Default)]
pub struct Read {
    /// Of the events, without their line endings.
    pub bytes: u64,
    pub refused: u64,
    pub has_failed: bool,
    pub unreadable_time: Option<String>,
    pub warnings: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(
        pipeline: &'a Pipeline,
        plan: &'a Arc<Plan>,
        now: Timestamp,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        Self { pipeline, plan, now, progress, field_watch: FieldWatch::new(pipeline), read: Mutex::default() }
    }

    /// Gives `take` every event. An error means that a source could not be opened, and none was read.
    pub fn merge(self, threads: usize, take: impl FnMut(Stretch)) -> Result<Read, String> {
        let (orders, backlog) = channel();
        let backlog = Mutex::new(backlog);
        let Pipeline { sources, max_line_bytes, .. } = self.pipeline;
        let blocks_ahead = (2 * threads).div_ceil(sources.len());
        let open = |source| Feed::open(source, *max_line_bytes, orders.clone(), blocks_ahead);
        let feeds = sources.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        // The threads end once the feeds, which hold the other senders, have.
        drop(orders);
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| feed::work(&self, &backlog));
            }
            merge::merge(
                feeds.into_iter().map(|feed| MergeHead::new(feed, horizon(self.now))).collect(),
                take,
            );
        });
        Ok(Read { warnings: self.field_watch.warnings(), ..self.read.into_inner() })
    }
}
