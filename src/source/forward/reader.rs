//! Reads one connection's messages into the pipeline.

use std::net::SocketAddr;
use std::pin::pin;
use std::task::{Context, Poll};
use std::{io, mem};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::mpsc::Sender;

use super::Server;
use super::acks::Owed;
use crate::event::{Batch, Buffer};
use crate::flow::{Memory, Run};
use crate::source::overlong_lines;
use crate::source::reading::{Interruption, Reading, SMALL_MESSAGE_BYTES};
use crate::source::tab::OpenTab;
use crate::wire::Fault;
use crate::wire::forward::{Decoder, Message, MessageScanner, write_ack};

const FIRST_READ_BYTES: usize = 256 << 10;

pub struct Reader<'a> {
    server: &'a Server,
    peer: SocketAddr,
    reading: Reading,
    scanner: MessageScanner,
    decoder: Decoder,
    /// The messages of one read share their batches, and so a tab. These are their acks.
    group: Option<(OpenTab, Vec<u8>)>,
    owed: Sender<Owed>,
}

impl<'a> Reader<'a> {
    pub fn new(server: &'a Server, run: Run, peer: SocketAddr, owed: Sender<Owed>) -> Self {
        let reading = Reading::new(run, &server.intake.memory);
        let decoder = Decoder::new(server.intake.max_line_bytes, server.keeps_records);
        Self { server, peer, reading, scanner: MessageScanner::default(), decoder, group: None, owed }
    }

    /// A refusal ends the connection: nothing marks where the next message would start.
    pub async fn read_all(mut self, input: &mut (impl AsyncRead + Unpin)) {
        let (mut buffer, memory) = (Buffer::default(), &self.server.intake.memory);
        let why = loop {
            let read = tokio::select! {
                biased;
                () = self.owed.closed() => return,
                read = self.reading.next(|context| poll_more(input, &mut buffer, memory, context)) => read,
            };
            match read {
                Ok(0) | Err(Interruption::Broken(_)) if buffer.is_empty() => return,
                Ok(0) => break Interruption::Broken(io::ErrorKind::UnexpectedEof.into()),
                Ok(_) => {}
                Err(why) => break why,
            }
            let taken = self.take_whole_messages(&buffer).await;
            self.finish_group().await;
            match taken {
                Ok(0) => {}
                Ok(bytes) => {
                    buffer.drain(..bytes);
                    self.reading.finish_message();
                }
                Err(why) => break why,
            }
            buffer.trim();
            self.reading.hold(buffer.footprint());
        };
        self.server.entrance.refuse(self.peer, 1, format_args!("a Forward message that {why}"));
    }

    /// Returns how many bytes they took.
    async fn take_whole_messages(&mut self, buffer: &Buffer) -> Result<usize, Interruption> {
        let mut taken = 0;
        while let Some(scanned) = self.scanner.next(&buffer[taken..])? {
            if taken == 0 {
                self.reading.hold_whole(buffer.footprint());
            }
            taken += scanned.size;
            if let Some(message) = scanned.message()? {
                self.take(&message, buffer.footprint()).await?;
            }
        }
        Ok(taken)
    }

    async fn take(&mut self, message: &Message<'_>, held: usize) -> Result<(), Interruption> {
        if message.is_other_signal {
            let why = "holds metrics or traces (`fluent_signal`); match only logs in the sender's output";
            // A sender that waits for an ack has to be told, and a close is the only way.
            if message.chunk.is_some() {
                return Err(Fault::Malformed(why.into()).into());
            }
            self.server.entrance.refuse(self.peer, 1, format_args!("a Forward message that {why}"));
            return Ok(());
        }
        let mut inflated = None;
        if let Some(compression) = message.compression {
            let plain = inflated.insert(self.reading.inflate(compression, message.payload, held).await?);
            self.reading.hold_whole(held + plain.footprint());
        }
        let mut entries = message.entries(inflated.as_ref().map_or(message.payload, Buffer::as_ref))?;
        if let Some(chunk) = message.chunk
            && !self.owe(message.tag, chunk).await
        {
            self.server.intake.ledger.count_repeat();
            return Ok(());
        }
        while let Some(batch) = self.decoder.fill(&mut entries) {
            self.submit(batch).await;
        }
        Ok(())
    }

    /// Puts the chunk's ack on the tab. False if the chunk is a repeat, and needs no more than that.
    async fn owe(&mut self, tag: &[u8], chunk: &[u8]) -> bool {
        let mut is_new = true;
        if let Some(repeats) = &self.server.repeats {
            // The original may be in this very group.
            self.finish_group().await;
            let claim = repeats.claim(&[self.peer.ip().to_string().as_bytes(), tag, chunk]).await;
            is_new = claim.is_some();
            self.group = Some((OpenTab::new(claim), Vec::new()));
        }
        let (_, acks) = self.group.get_or_insert_with(|| (OpenTab::new(None), Vec::new()));
        write_ack(acks, chunk);
        is_new
    }

    async fn submit(&mut self, batch: Batch) {
        let intake = &self.server.intake;
        if !batch.is_empty() {
            let sifted = intake.receive_on(self.group.as_ref().map(|(tab, _)| tab), batch);
            let _ = intake.queue.send(sifted).await;
        }
    }

    async fn finish_group(&mut self) {
        let Server { entrance, intake, .. } = self.server;
        let batch = self.decoder.flush();
        self.submit(batch).await;
        if self.decoder.overlong > 0 {
            entrance.refuse(
                self.peer,
                mem::take(&mut self.decoder.overlong),
                overlong_lines(intake.max_line_bytes),
            );
        }
        if self.decoder.misshapen > 0 {
            let what = "a Forward entry that is not [time, record], with a map for a record";
            entrance.refuse(self.peer, mem::take(&mut self.decoder.misshapen), what);
        }
        if let Some((tab, acks)) = self.group.take() {
            let _charge = intake.memory.charge(acks.capacity());
            let _ = self.owed.send(Owed { acks, settled: tab.close(), _charge }).await;
        }
    }
}

/// A connection that has to wait keeps no more memory than its bytes need.
fn poll_more(
    input: &mut (impl AsyncRead + Unpin),
    buffer: &mut Buffer,
    memory: &Memory,
    context: &mut Context,
) -> Poll<io::Result<usize>> {
    let wanted = if memory.is_crowded() { 0 } else { FIRST_READ_BYTES.saturating_sub(buffer.len()) };
    memory.make_room(buffer, wanted.max(SMALL_MESSAGE_BYTES), 0);
    let read = pin!(input.read_buf(&mut **buffer)).poll(context);
    if read.is_pending() {
        buffer.trim();
    }
    read
}
