//! Writes a message a step at a time, so that the connection can be watched between the steps.

use std::io;

use bytes::Bytes;
use tokio::io::{AsyncWriteExt, WriteHalf};

use super::dialer::Socket;

pub struct Writer {
    pub socket: WriteHalf<Socket>,
    unwritten: Bytes,
    written: u64,
    /// The bytes that the kernel has. TLS holds the rest of those that were written.
    pub flushed: u64,
}

impl Writer {
    pub fn new(socket: WriteHalf<Socket>) -> Self {
        Self { socket, unwritten: Bytes::new(), written: 0, flushed: 0 }
    }

    pub fn is_idle(&self) -> bool {
        self.unwritten.is_empty() && self.flushed == self.written
    }

    /// Starts a message, and returns the stream offset of its end. The writer must be idle.
    pub fn start(&mut self, message: Bytes) -> u64 {
        self.unwritten = message;
        self.written + self.unwritten.len() as u64
    }

    /// Writes or flushes some of the message. Cancel safe.
    pub async fn step(&mut self) -> io::Result<()> {
        if self.flushed == self.written {
            self.written += self.socket.write_buf(&mut self.unwritten).await? as u64;
        }
        self.socket.flush().await?;
        self.flushed = self.written;
        Ok(())
    }
}
