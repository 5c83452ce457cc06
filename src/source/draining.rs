//! Wraps a connection so that at shutdown it reads what is already on its way, and then fails.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

/// A sender's last writes may still be in its own buffer, so wait this long, in all, for more.
const READ_GRACE: Duration = Duration::from_millis(250);
/// More than the buffers at both ends hold, so only a sender that keeps writing is cut off.
const DRAIN_BYTES: usize = 32 << 20;
/// A sender that does not read its last acknowledgements must not hold up the exit.
const WRITE_GRACE: Duration = Duration::from_secs(1);

pub struct DrainingStream {
    stream: TcpStream,
    /// `None` once the shutdown has begun.
    stop: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
    /// What is left of [`READ_GRACE`].
    grace: Duration,
    bytes_left: usize,
    timer: Option<Pin<Box<Sleep>>>,
    write_timer: Option<Pin<Box<Sleep>>>,
}

impl DrainingStream {
    pub fn new(stream: TcpStream, stop: CancellationToken) -> Self {
        let stop = Some(Box::pin(stop.cancelled_owned()));
        Self { stream, stop, grace: READ_GRACE, bytes_left: DRAIN_BYTES, timer: None, write_timer: None }
    }
}

impl AsyncRead for DrainingStream {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        this.stop.take_if(|stop| stop.as_mut().poll(cx).is_ready());
        if this.bytes_left == 0 {
            return Poll::Ready(Err(stopped()));
        }
        let before = buffer.filled().len();
        let read = Pin::new(&mut this.stream).poll_read(cx, buffer);
        if this.stop.is_some() {
            return read;
        }
        if read.is_pending() {
            let timer = this.timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(this.grace)));
            ready!(timer.as_mut().poll(cx));
            return Poll::Ready(Err(stopped()));
        }
        if let Some(timer) = this.timer.take() {
            this.grace = timer.deadline().saturating_duration_since(Instant::now());
        }
        this.bytes_left = this.bytes_left.saturating_sub(buffer.filled().len() - before);
        read
    }
}

impl AsyncWrite for DrainingStream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let written = Pin::new(&mut this.stream).poll_write(cx, bytes);
        if written.is_pending() {
            this.stop.take_if(|stop| stop.as_mut().poll(cx).is_ready());
            if this.stop.is_none() {
                let timer = this.write_timer.get_or_insert_with(|| Box::pin(tokio::time::sleep(WRITE_GRACE)));
                return timer.as_mut().poll(cx).map(|()| Err(stopped()));
            }
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("logweir is shutting down")]
struct Stopped;

/// The error of a read at shutdown. An end of input would make half a line pass for a whole one.
pub fn stopped() -> io::Error {
    io::Error::other(Stopped)
}

pub fn is_stopped(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Stopped>())
}
