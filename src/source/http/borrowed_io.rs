//! Lets hyper borrow a connection for a while. hyper holds large buffers as long as it has a connection,
//! so an idle one is taken back.

use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::source::acceptor::Connection;

pub struct BorrowedIo<'a, 'b> {
    pub connection: &'a Mutex<&'b mut Connection>,
    /// Bytes that were already taken from the connection, and are read first.
    pub unread: &'a [u8],
    /// The most bytes that one read may return.
    pub max_read: usize,
    /// Whether hyper holds output that the connection has not taken yet.
    pub is_blocked: &'a AtomicBool,
}

impl BorrowedIo<'_, '_> {
    fn track_blocking<T>(&self, written: Poll<T>) -> Poll<T> {
        self.is_blocked.store(written.is_pending(), Ordering::Relaxed);
        written
    }
}

impl AsyncRead for BorrowedIo<'_, '_> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        match self.unread {
            [] if self.max_read < buffer.remaining() => {
                let mut part = ReadBuf::new(buffer.initialize_unfilled_to(self.max_read));
                ready!(Pin::new(&mut **self.connection.lock()).poll_read(cx, &mut part))?;
                let read = part.filled().len();
                buffer.advance(read);
                Poll::Ready(Ok(()))
            }
            [] => Pin::new(&mut **self.connection.lock()).poll_read(cx, buffer),
            _ => Pin::new(&mut self.unread).poll_read(cx, buffer),
        }
    }
}

impl AsyncWrite for BorrowedIo<'_, '_> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut **self.connection.lock()).poll_write(cx, bytes);
        self.track_blocking(written)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let flushed = Pin::new(&mut **self.connection.lock()).poll_flush(cx);
        self.track_blocking(flushed)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let closed = Pin::new(&mut **self.connection.lock()).poll_shutdown(cx);
        self.track_blocking(closed)
    }
}
