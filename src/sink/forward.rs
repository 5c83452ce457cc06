//! The `forward` sink.

use std::io::{self, ErrorKind};

use hashbrown::HashSet;
use jiff::Timestamp;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::backlog::Backlog;
use super::dial::{Dialer, Socket, within};
use super::transport::{Failure, Message, Transport, unique_id};
use crate::config::ForwardSink;
use crate::limits::{ANSWER_BYTES, ANSWER_TIME, SINK_MESSAGE_BYTES};
use crate::wire::forward::{Encoder, read_ack};

pub fn pack(settings: &ForwardSink, backlog: &Backlog) -> Message {
    let first_id = settings.require_ack.then(unique_id);
    let mut encoder = Encoder::new(&settings.tag, settings.retain_metadata, Timestamp::now(), first_id);
    let events = backlog
        .events()
        .take_while(|event| encoder.push(event.line(), event.is_json(), event.record(), SINK_MESSAGE_BYTES))
        .count();
    let (bytes, ids) = encoder.finish();
    Message { events, bytes: bytes.into(), ids }
}

/// With `require_ack`.
pub struct Forward {
    pub dialer: Dialer,
    pub settings: ForwardSink,
}

impl Transport for Forward {
    type Connection = Socket;

    fn target(&self) -> &str {
        &self.dialer.address
    }

    fn pack(&mut self, backlog: &Backlog) -> Message {
        pack(&self.settings, backlog)
    }

    async fn connect(&mut self) -> io::Result<Socket> {
        self.dialer.dial().await
    }

    async fn send(&mut self, socket: &mut Socket, message: &Message) -> Result<(), Failure> {
        // With many tags there are many acks, and a receiver that cannot write them stops reading.
        let (input, mut output) = tokio::io::split(socket);
        let write = async { output.write_all(&message.bytes).await.and(output.flush().await) };
        within(ANSWER_TIME, "ack", async { tokio::try_join!(read_acks(input, &message.ids), write) }).await?;
        Ok(())
    }

    async fn ended(&mut self, socket: &mut Socket) {
        let _ = socket.read(&mut [0]).await;
    }
}

async fn read_acks(mut input: impl AsyncRead + Unpin, chunks: &[Vec<u8>]) -> io::Result<()> {
    let mut awaited: HashSet<&[u8]> = chunks.iter().map(Vec::as_slice).collect();
    let (mut answers, mut start) = (Vec::with_capacity(4096), 0);
    let wrong = |how: &str| io::Error::new(ErrorKind::InvalidData, format!("its answer {how}"));
    while !awaited.is_empty() {
        match read_ack(&answers[start..]).map_err(|fault| wrong(&fault.to_string()))? {
            Some((chunk, size)) if awaited.remove(chunk) => start += size,
            Some(_) => return Err(wrong("acknowledges a chunk that was not sent")),
            None if answers.len() - start > ANSWER_BYTES => return Err(wrong("is too long for an ack")),
            None => {
                answers.drain(..std::mem::take(&mut start));
                if input.read_buf(&mut answers).await? == 0 {
                    return Err(io::Error::new(
                        ErrorKind::UnexpectedEof,
                        "it closed the connection without an ack",
                    ));
                }
            }
        }
    }
    Ok(())
}
