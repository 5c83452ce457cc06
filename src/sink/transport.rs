//! What the courier needs of a protocol.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::time::Duration;

use bytes::Bytes;

use super::backlog::Backlog;
use crate::event::Buffer;
use crate::limits::SINK_MESSAGE_BYTES;

/// The first events of a backlog, encoded. A retry sends the same bytes and ids.
#[derive(Default)]
pub struct Message {
    pub events: usize,
    pub bytes: Bytes,
    /// What the receiver knows it by.
    pub ids: Vec<Vec<u8>>,
}

pub enum Failure {
    /// The connection is of no more use.
    Broken(io::Error),
    /// The receiver wants the message later, and may have said when.
    Deferred(String, Option<Duration>),
    /// The receiver will never take the message.
    Rejected(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Broken(error)
    }
}

pub trait Transport: Send + 'static {
    type Connection: Send;

    /// Where it sends, for the log.
    fn target(&self) -> &str;

    fn pack(&mut self, backlog: &Backlog) -> Message {
        pack_lines(backlog)
    }

    fn connect(&mut self) -> impl Future<Output = io::Result<Self::Connection>> + Send;

    fn send(
        &mut self,
        connection: &mut Self::Connection,
        message: &Message,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Ends when a connection that is between messages should carry no more. It may be cancelled.
    fn ended(&mut self, connection: &mut Self::Connection) -> impl Future<Output = ()> + Send;

    fn hang_up(&mut self, _: Self::Connection) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Whether it has earlier messages to send again, and so needs a connection even without new ones.
    fn has_doubts(&self) -> bool {
        false
    }
}

pub fn pack_lines(backlog: &Backlog) -> Message {
    let (mut bytes, mut events) = (Buffer::default(), 0);
    for line in backlog.events().map(|event| event.line_with_ending()) {
        if events > 0 && bytes.len() + line.len() > SINK_MESSAGE_BYTES {
            break;
        }
        bytes.append(line);
        events += 1;
    }
    Message { events, bytes: Bytes::from_owner(bytes), ids: Vec::new() }
}

/// No other message, from this worker or another, has the same.
pub fn unique_id() -> u128 {
    let random = RandomState::new();
    u128::from(random.hash_one(0)) << 64 | u128::from(random.hash_one(1))
}
