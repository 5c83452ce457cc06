//! Buffers a connection's input while a chunk waits for admission, because the only way to see that the
//! sender has closed is to read everything that it sent before.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::time::{sleep, timeout};

use crate::memory::{Charge, Memory};
use crate::source::abandoned::{HALF_CLOSE, has_left};

const PIECE_BYTES: usize = 64 << 10;

pub struct ReadAhead<Input> {
    pub input: Input,
    memory: Arc<Memory>,
    pieces: VecDeque<(Bytes, Charge)>,
    /// How the connection ended, if that was found while reading ahead.
    end: Option<io::Result<()>>,
}

impl<Input: AsyncRead + Unpin> ReadAhead<Input> {
    pub fn new(input: Input, memory: Arc<Memory>) -> Self {
        Self { input, memory, pieces: VecDeque::new(), end: None }
    }

    /// Cancel-safe. It never returns if the sender stays, or if memory runs short first.
    pub async fn until_sender_leaves(&mut self) {
        sleep(HALF_CLOSE).await;
        let mut is_after_silence = false;
        while self.end.is_none() && self.memory.can_read_ahead() {
            let mut piece = Vec::with_capacity(PIECE_BYTES);
            match timeout(HALF_CLOSE, self.input.read_buf(&mut piece)).await {
                Err(_) => is_after_silence = true,
                Ok(Ok(1..)) => {
                    piece.shrink_to_fit();
                    let charge = self.memory.charge(piece.len());
                    self.pieces.push_back((piece.into(), charge));
                    is_after_silence = false;
                }
                Ok(end) => {
                    if has_left(self.end.insert(end.map(drop)), is_after_silence) {
                        return;
                    }
                }
            }
        }
        std::future::pending().await
    }
}

impl<Input: AsyncRead + Unpin> AsyncRead for ReadAhead<Input> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let Some((piece, _)) = self.pieces.front_mut() else {
            return self
                .end
                .take()
                .map_or_else(|| Pin::new(&mut self.input).poll_read(cx, buffer), Poll::Ready);
        };
        let size = piece.len().min(buffer.remaining());
        buffer.put_slice(&piece[..size]);
        piece.advance(size);
        if piece.is_empty() {
            self.pieces.pop_front();
        }
        Poll::Ready(Ok(()))
    }
}
