//! The `http` source. Its connections are kept here; each request on one is a run of its own.

mod answer;
mod idle;
mod request;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use idle::{IdleConnections, Idler};
use tokio::time::timeout;

use super::Intake;
use super::draining::Draining;
use super::entrance::{Entrance, close_gently};
use super::listener::Listener;
use super::repeats::Repeats;
use crate::config::Token;
use crate::event::Format;
use crate::limits::{HTTP_HEAD_BYTES, UNFINISHED_MESSAGE};

/// hyper keeps a connection's buffer while it is idle.
const BUFFER_BYTES: usize = 64 << 10;

struct Server {
    format: Format,
    token: Option<Token>,
    address: SocketAddr,
    entrance: Arc<Entrance>,
    repeats: Arc<Repeats>,
    intake: Intake,
}

pub async fn serve(
    listener: Listener,
    format: Format,
    token: Option<Token>,
    repeats: Arc<Repeats>,
    intake: Intake,
) {
    let (address, entrance) = (listener.address, listener.entrance.clone());
    let idle = IdleConnections::new(intake.gate.clone());
    let server = Arc::new(Server { format, token, address, entrance, repeats, intake });
    let serve_one = |stream, peer| {
        let (server, idler) = (server.clone(), idle.admit());
        tokio::spawn(async move { idler.until_evicted(server.converse(stream, peer, &idler)).await });
    };
    listener.accept_all(&server.intake.stop, serve_one).await;
}

impl Server {
    async fn converse(&self, stream: Draining, peer: SocketAddr, idler: &Idler) {
        let Ok(Some(mut connection)) = timeout(UNFINISHED_MESSAGE, self.entrance.open(stream, peer)).await
        else {
            return;
        };
        let service = service_fn(|request| async move {
            let answer = idler.while_busy(self.answer(request, peer)).await;
            Ok::<_, Infallible>(answer.into_response(self.intake.stop.is_cancelled()))
        });
        let conversation = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(UNFINISHED_MESSAGE)
            .max_header_size(HTTP_HEAD_BYTES)
            .max_buf_size(BUFFER_BYTES)
            // hyper then does not watch for the client's going, so it never drops a request halfway.
            .half_close(true)
            .serve_connection(TokioIo::new(&mut connection), service);
        if let Err(error) = conversation.await
            && error.is_parse()
        {
            let why = match error.is_parse_too_large() {
                true => format!("whose head is larger than the limit of {HTTP_HEAD_BYTES} bytes"),
                false => format!("that is not HTTP/1: {error}"),
            };
            self.entrance.refuse(peer, 1, format_args!("a request {why}"));
        }
        close_gently(connection).await;
    }
}
