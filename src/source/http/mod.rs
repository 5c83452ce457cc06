//! The `http` source. Its connections are kept here; each request on one is a run of its own.

mod answer;
mod body;
mod buffers;
mod delivery;
mod idle;
mod loan;
mod request;

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use buffers::{BUFFER_BYTES, BufferBudget};
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1::{self, Parts};
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use idle::{IdleConnections, Idler};
use loan::Loan;
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncReadExt};
use tokio::time::timeout;

use super::Intake;
use super::abandoned::{AbandonedRequests, departure};
use super::draining::Draining;
use super::entrance::{Connection, Entrance, close_gently};
use super::listener::Listener;
use super::reading::Interruption;
use super::repeats::Repeats;
use crate::config::Token;
use crate::event::Format;
use crate::limits::{HTTP_HEAD_BYTES, UNFINISHED_MESSAGE};

/// Asked for each request, since a reload can change it.
type CurrentToken = Box<dyn Fn() -> Option<Token> + Send + Sync>;

struct Server {
    format: Format,
    token: CurrentToken,
    address: SocketAddr,
    entrance: Arc<Entrance>,
    repeats: Arc<Repeats>,
    abandoned: AbandonedRequests,
    buffers: BufferBudget,
    intake: Intake,
}

pub async fn serve(
    listener: Listener,
    format: Format,
    token: CurrentToken,
    repeats: Arc<Repeats>,
    intake: Intake,
) {
    let (address, entrance) = (listener.address, listener.entrance.clone());
    let idle = IdleConnections::new(intake.gate.clone());
    let server = Arc::new(Server {
        format,
        token,
        address,
        entrance,
        repeats,
        abandoned: Default::default(),
        buffers: BufferBudget::new(intake.memory.clone()),
        intake,
    });
    let serve_one = |stream, peer| {
        let (server, idler) = (server.clone(), idle.admit());
        tokio::spawn(async move { idler.until_evicted(server.converse(stream, peer, &idler)).await });
    };
    listener.accept_all(&server.intake.stop, serve_one).await;
}

impl Server {
    async fn converse(&self, stream: Draining, peer: SocketAddr, idler: &Idler) {
        let Some(mut connection) = self.entrance.open(stream, peer).await else { return };
        self.abandoned.catch_up().await;
        let mut unread = Vec::new();
        // Boxed, or every idle connection's task would have room for a request.
        while let Some(rest) = Box::pin(self.answer_until_idle(&mut connection, &unread, peer, idler)).await {
            unread = rest;
            if unread.is_empty() {
                let Ok(Ok(first)) = timeout(UNFINISHED_MESSAGE, connection.read_u8()).await else { break };
                unread.push(first);
            }
        }
        close_gently(connection).await;
    }

    /// Gives what has been read of the next request, or `None` if there will be no more.
    async fn answer_until_idle(
        &self,
        connection: &mut Connection,
        unread: &[u8],
        peer: SocketAddr,
        idler: &Idler,
    ) -> Option<Vec<u8>> {
        let (is_between_requests, is_blocked) = (&AtomicBool::new(false), &AtomicBool::new(false));
        // Shared only within this task: hyper does not read while it waits for an answer.
        let connection = &Mutex::new(connection);
        let service = service_fn(|request: Request<Incoming>| {
            is_between_requests.store(false, Relaxed);
            async move {
                let brings_logs = !request.method().is_safe();
                let has_more = poll_fn(|context| {
                    Pin::new(&mut **connection.lock()).poll_fill_buf(context).map_ok(|next| !next.is_empty())
                });
                let answer = idler.while_busy(self.answer(request, peer, departure(has_more))).await;
                let response = answer.into_response(self.intake.stop.is_cancelled());
                // Any other request may have a body left, which must not be taken for the next one's head.
                is_between_requests.store(brings_logs && response.status().is_success(), Relaxed);
                Ok::<_, Infallible>(response)
            }
        });
        let buffers = self.buffers.reserve().await;
        let mut conversation = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(UNFINISHED_MESSAGE)
            .max_header_size(HTTP_HEAD_BYTES)
            .max_buf_size(BUFFER_BYTES)
            // hyper then does not watch for the client's going, so it never drops a request halfway.
            .half_close(true)
            .serve_connection(
                TokioIo::new(Loan { connection, unread, most_read: buffers.most_read, is_blocked }),
                service,
            );
        let ending = poll_fn(|context| match Pin::new(&mut conversation).poll(context) {
            Poll::Pending if is_between_requests.load(Relaxed) && !is_blocked.load(Relaxed) => {
                Poll::Ready(None)
            }
            ending => ending.map(Some),
        });
        let ending = ending.await;
        let Parts { io, read_buf, .. } = conversation.into_parts();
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
        self.entrance.refuse(peer, 1, format_args!("a request {why}"));
        None
    }
}
