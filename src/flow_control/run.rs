//! A run's side of the gate.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{FlowController, Id};
use crate::fixed_limits::SILENCE;

/// Holds a place, in the queue or past it, until the last clone is dropped.
#[derive(Clone)]
pub struct Run(Arc<Place>);

struct Place {
    flow_control: FlowController,
    id: Id,
    peer: SocketAddr,
}

impl Drop for Place {
    fn drop(&mut self) {
        let warning = self.flow_control.update(|state, now| {
            state.wakers.remove(&self.id);
            let was_closed = state.rules.must_close(self.id);
            state.rules.leave(self.id);
            was_closed.then(|| state.rejections.record_closing(self.peer, now))?
        });
        warning.inspect(|warning| log::warn!("{warning}"));
    }
}

impl Run {
    pub(super) fn new(flow_control: FlowController, id: Id, peer: SocketAddr) -> Self {
        Self(Arc::new(Place { flow_control, id, peer }))
    }

    /// Waits while the run is queued.
    pub async fn started(&self) {
        let Place { flow_control, id, .. } = &*self.0;
        poll_fn(|cx| {
            flow_control.update(|state, _| {
                if !state.rules.is_queued(*id) {
                    return Poll::Ready(());
                }
                state.wakers.insert(*id, cx.waker().clone());
                Poll::Pending
            })
        })
        .await;
    }

    /// The first data has come. Only the protocol knows: a handshake or a request's head is not data.
    pub fn launched(&self) {
        self.0.flow_control.update(|state, _| state.rules.launched(self.0.id));
    }

    /// Bytes have come, or it is the worker that keeps the sender waiting.
    pub fn end_silence(&self) {
        self.0.flow_control.update(|state, _| state.rules.end_silence(self.0.id));
    }

    /// Call this when a read finds nothing. It is ready when the run must close to make room.
    pub fn poll_silence(&self, cx: &Context) -> Poll<io::Error> {
        let Place { flow_control, id, .. } = &*self.0;
        flow_control.update(|state, now| {
            if state.rules.must_close(*id) {
                let reason = format!("closed after {SILENCE:?} of silence, to make room for a queued run");
                return Poll::Ready(io::Error::new(io::ErrorKind::TimedOut, reason));
            }
            state.rules.fall_silent(*id, now);
            state.wakers.insert(*id, cx.waker().clone());
            Poll::Pending
        })
    }

    /// Wraps a connection, below any TLS, so that its reads tell the gate of silence.
    pub fn watch<S>(&self, stream: S) -> Watched<S> {
        Watched { stream, run: self.clone() }
    }
}

/// A read fails with `TimedOut` when the run must close.
pub struct Watched<S> {
    // Dropped first, so that the descriptor is free before the place is.
    stream: S,
    run: Run,
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if read.is_ready() {
            self.run.end_silence();
            return read;
        }
        self.run.poll_silence(cx).map(Err)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
