//! One source as a run of outlines, which a pool of threads makes ahead of need.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use parking_lot::Mutex;

use super::Inputs;
use crate::config::Source;
use crate::engine::{BatchKeys, Scratch};
use crate::event::{Batch, Framed, Reader};
use crate::source::{LocalStream, OVERLONG_LINES_NAMED, name_of, overlong_message};

pub struct Feed {
    order: Order,
    orders: Sender<Order>,
    /// Each block's outline comes by a channel of its own, and these come in the blocks' order.
    blocks: Receiver<Option<Receiver<BatchKeys>>>,
}

/// Asks for the next block of a stream.
#[derive(Clone)]
pub struct Order(Arc<Mutex<Stream>>);

struct Stream {
    name: String,
    stream: LocalStream,
    blocks: Sender<Option<Receiver<BatchKeys>>>,
}

impl Feed {
    pub fn open(
        source: &Source,
        max_line_bytes: usize,
        orders: Sender<Order>,
        blocks_ahead: usize,
    ) -> Result<Self, String> {
        let name = name_of(&source.kind);
        let stream = LocalStream::open(&source.kind, source.format.clone(), max_line_bytes, None)
            .map_err(|error| format!("cannot read {name}: {error}"))?;
        let (sender, blocks) = channel();
        let order = Order(Arc::new(Mutex::new(Stream { name, stream, blocks: sender })));
        (0..blocks_ahead).for_each(|_| _ = orders.send(order.clone()));
        Ok(Self { order, orders, blocks })
    }
}

impl Iterator for Feed {
    type Item = BatchKeys;

    fn next(&mut self) -> Option<BatchKeys> {
        self.orders.send(self.order.clone()).ok()?;
        self.blocks.recv().ok()??.recv().ok()
    }
}

/// A thread of the pool. It classifies the block that it read, while that is still in its core's cache.
pub fn work(reading: &Inputs, backlog: &Mutex<Receiver<Order>>) {
    let (mut scratch, mut reader) = (Scratch::default(), Reader::default());
    while let Ok(Order(stream)) = { backlog.lock().recv() } {
        let Some((batch, sender)) = stream.lock().take_turn(reading) else { continue };
        (reading.progress)(batch.bytes().len() as u64);
        let bytes: usize = (0..batch.len()).map(|event| batch.span(event).len()).sum();
        reading.field_watch.watch(&batch, &mut reader);
        let batch_keys = BatchKeys::from(reading.plan.classify(Arc::new(batch), reading.now, &mut scratch));
        let mut read = reading.read.lock();
        read.bytes += bytes as u64;
        read.unreadable_time =
            read.unreadable_time.take().or(batch_keys.unreadable_time().map(str::to_owned));
        _ = sender.send(batch_keys);
    }
}

impl Stream {
    fn take_turn(&mut self, reading: &Inputs) -> Option<(Batch, Sender<BatchKeys>)> {
        let (batch, (sender, batch_keys)) = (self.next_batch(reading), channel());
        self.blocks.send(batch.is_some().then_some(batch_keys)).ok()?;
        Some((batch?, sender))
    }

    fn next_batch(&mut self, reading: &Inputs) -> Option<Batch> {
        loop {
            let framed = self.stream.next()?;
            let mut read = reading.read.lock();
            let Framed { batch, overlong } = match framed {
                Ok(framed) => framed,
                Err(error) => {
                    log::error!("cannot read {}: {error}", self.name);
                    read.refused += u64::from(self.stream.cut_off());
                    read.has_failed = true;
                    return None;
                }
            };
            for line in overlong {
                (read.refused, read.has_failed) = (read.refused + 1, true);
                if read.refused <= OVERLONG_LINES_NAMED as u64 {
                    log::error!("{}", overlong_message(&self.name, line, reading.pipeline.max_line_bytes));
                }
            }
            if !batch.is_empty() {
                return Some(batch);
            }
        }
    }
}
