//! The handle through which a connection or request waits to start, and reports its progress.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{FlowController, RunId};
use crate::fixed_limits::SILENCE;

/// Counts against the backlog or the thresholds until the last clone is dropped.
#[derive(Clone)]
pub struct Run(Arc<RunGuard>);

struct RunGuard {
    flow_control: FlowController,
    id: RunId,
    peer: SocketAddr,
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        let warning = self.flow_control.update(|state, _| {
            state.wakers.remove(&self.id);
            let was_closed = state.scheduler.must_close(self.id);
            state.scheduler.leave(self.id);
            if was_closed { state.rejections.record_closing(self.peer) } else { None }
        });
        warning.inspect(|warning| log::warn!("{warning}"));
    }
}

impl Run {
    pub(super) fn new(flow_control: FlowController, id: RunId, peer: SocketAddr) -> Self {
        Self(Arc::new(RunGuard { flow_control, id, peer }))
    }

    /// Waits while the run is queued.
    pub async fn started(&self) {
        let RunGuard { flow_control, id, .. } = &*self.0;
        poll_fn(|cx| {
            flow_control.update(|state, _| {
                if !state.scheduler.is_queued(*id) {
                    return Poll::Ready(());
                }
                state.wakers.insert(*id, cx.waker().clone());
                Poll::Pending
            })
        })
        .await;
    }

    /// Call this at the first log data. Only the protocol can tell: a handshake or a request's head is not data.
    pub fn launched(&self) {
        self.0.flow_control.update(|state, _| state.scheduler.launched(self.0.id));
    }

    /// Call this when bytes arrive, or when the run waits for the worker rather than for its sender.
    pub fn end_silence(&self) {
        self.0.flow_control.update(|state, _| state.scheduler.end_silence(self.0.id));
    }

    /// Call this when a read finds nothing. It is ready when the run must close to make room.
    fn poll_silence(&self, cx: &Context) -> Poll<io::Error> {
        let RunGuard { flow_control, id, .. } = &*self.0;
        flow_control.update(|state, now| {
            if state.scheduler.must_close(*id) {
                let reason = format!("closed after {SILENCE:?} of silence, to make room for a queued run");
                return Poll::Ready(io::Error::new(io::ErrorKind::TimedOut, reason));
            }
            state.scheduler.start_silence(*id, now);
            state.wakers.insert(*id, cx.waker().clone());
            Poll::Pending
        })
    }

    /// Wraps a connection, below any TLS, so that its reads report when it is silent.
    pub fn watch<S>(&self, stream: S) -> RunStream<S> {
        RunStream { stream, run: self.clone() }
    }
}

/// A run's connection. A read fails with `TimedOut` when the run must close.
pub struct RunStream<S> {
    // Dropped first, so that the descriptor is free before the next run starts.
    stream: S,
    run: Run,
}

impl<S: AsyncRead + Unpin> AsyncRead for RunStream<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if read.is_ready() {
            self.run.end_silence();
            return read;
        }
        self.run.poll_silence(cx).map(Err)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for RunStream<S> {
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
