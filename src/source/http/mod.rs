//! The `http` source. This file serves connections; flow control counts each request on them as a run.

mod answer;
mod body;
mod borrowed_io;
mod buffers;
mod delivery;
mod idle;
mod request;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use borrowed_io::BorrowedIo;
use buffers::{BUFFER_BYTES, BufferBudget};
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1::{self, Parts};
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use idle::{IdleConnections, IdleGuard};
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncReadExt};
use tokio::time::timeout;

use super::SourceContext;
use super::abandoned::{AbandonedRequests, disconnected};
use super::acceptor::{Acceptor, Connection, Stream, lingering_close};
use super::bounded_reader::Interruption;
use super::dedup::DedupCache;
use super::listener::Listener;
use crate::config::Token;
use crate::event::Decoding;
use crate::fixed_limits::{HTTP_HEAD_BYTES, UNFINISHED_MESSAGE};

/// Called for each request, since a reload can change the token.
type CurrentToken = Box<dyn Fn() -> Option<Token> + Send + Sync>;

struct Server {
    decoding: Decoding,
    token: CurrentToken,
    address: SocketAddr,
    acceptor: Arc<Acceptor>,
    dedup: Arc<DedupCache>,
    abandoned: AbandonedRequests,
    buffers: BufferBudget,
    context: SourceContext,
}

pub async fn serve(
    listener: Listener,
    decoding: Decoding,
    token: CurrentToken,
    dedup: Arc<DedupCache>,
    context: SourceContext,
) {
    let idle = IdleConnections::new(context.flow_control.clone());
    let (address, acceptor) = (listener.address, listener.acceptor.clone());
    let (abandoned, buffers) = (AbandonedRequests::default(), BufferBudget::new(context.memory.clone()));
    let server = Arc::new(Server { decoding, token, address, acceptor, dedup, abandoned, buffers, context });
    let serve_one = |stream, peer| {
        let (server, idle_guard) = (server.clone(), idle.register());
        tokio::spawn(async move {
            idle_guard.until_evicted(server.serve_connection(stream, peer, &idle_guard)).await
        });
    };
    listener.accept_all(&server.context.stop, serve_one).await;
}

impl Server {
    async fn serve_connection(&self, stream: impl Stream, peer: SocketAddr, idle_guard: &IdleGuard) {
        let Some(mut connection) = self.acceptor.open(stream, peer).await else { return };
        self.abandoned.wait_for_disconnects().await;
        let mut unread = Vec::new();
        // Boxed, so that a request's large state does not enlarge every idle connection's task.
        while let Some(rest) =
            Box::pin(self.serve_until_idle(&mut connection, &unread, peer, idle_guard)).await
        {
            unread = rest;
            if unread.is_empty() {
                let Ok(Ok(first)) = timeout(UNFINISHED_MESSAGE, connection.read_u8()).await else { break };
                unread.push(first);
            }
        }
        lingering_close(connection).await;
    }

    /// Lets hyper serve requests until the connection is idle. Returns what has been read of the next request,
    /// or `None` if the connection is to be closed.
    async fn serve_until_idle(
        &self,
        connection: &mut Connection,
        unread: &[u8],
        peer: SocketAddr,
        idle_guard: &IdleGuard,
    ) -> Option<Vec<u8>> {
        let (is_between_requests, is_blocked) = (&AtomicBool::new(false), &AtomicBool::new(false));
        // Shared only within this task: hyper does not read while it waits for an answer.
        let connection = &Mutex::new(connection);
        let service = service_fn(|request: Request<Incoming>| {
            is_between_requests.store(false, Relaxed);
            async move {
                let brings_logs = !request.method().is_safe();
                let has_more = poll_fn(|cx| {
                    Pin::new(&mut **connection.lock()).poll_fill_buf(cx).map_ok(|next| !next.is_empty())
                });
                let answer = idle_guard.while_busy(self.answer(request, peer, disconnected(has_more))).await;
                let response = answer.into_response(self.context.stop.is_cancelled());
                // Any other request may have a body left, which must not be taken for the next one's head.
                is_between_requests.store(brings_logs && response.status().is_success(), Relaxed);
                Ok::<_, Infallible>(response)
            }
        });
        let buffers = self.buffers.reserve().await;
        let mut http = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(UNFINISHED_MESSAGE)
            .max_header_size(HTTP_HEAD_BYTES)
            .max_buf_size(BUFFER_BYTES)
            // Otherwise hyper would drop a request's future halfway when the client disconnects.
            .half_close(true)
            .serve_connection(
                TokioIo::new(BorrowedIo { connection, unread, max_read: buffers.max_read, is_blocked }),
                service,
            );
        let ending = poll_fn(|cx| match Pin::new(&mut http).poll(cx) {
            Poll::Pending if is_between_requests.load(Relaxed) && !is_blocked.load(Relaxed) => {
                Poll::Ready(None)
            }
            ending => ending.map(Some),
        });
        let ending = ending.await;
        let Parts { io, read_buf, .. } = http.into_parts();
        let Some(ending) = ending else { return Some([&read_buf, io.inner().unread].concat()) };
        let why = match ending.err()? {
            error if error.is_parse_too_large() => {
                format!("whose head is larger than the limit of {HTTP_HEAD_BYTES} bytes")
            }
            error if error.is_parse() => format!("that is not HTTP/1: {error}"),
            // No request had begun.
            _ if read_buf.trim_ascii().is_empty() => return None,
            error if error.is_timeout() => format!("whose head {}", Interruption::TooSlow),
            error if error.is_incomplete_message() => "whose head was cut off".into(),
            _ => return None,
        };
        self.acceptor.refuse(peer, 1, format_args!("a request {why}"));
        None
    }
}
