//! HTTP/1.1 connections to one receiver, each with one request at a time.
//!
//! hyper-util's pool is not used, since it dials while a connection is on its way back to the pool. A
//! receiver that serves one connection at a time would never answer on the second.

use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::answer::Answer;
use crate::fixed_limits::ANSWER_TIME;
use crate::sink::net::{Dialer, with_cause, within};
use crate::sink::transport::{Failure, FailureKind};

pub struct Pool {
    dialer: Dialer,
    /// How long an answer's body may take after its head.
    body_wait: Duration,
    idle: Mutex<Vec<Connection>>,
}

struct Connection {
    requests: SendRequest<Full<Bytes>>,
    task: AbortOnDropHandle<hyper::Result<()>>,
}

impl Pool {
    pub fn new(dialer: Dialer, body_wait: Duration) -> Self {
        Self { dialer, body_wait, idle: Mutex::default() }
    }

    pub async fn send(&self, request: impl Fn() -> Request<Full<Bytes>>) -> Result<Answer, Failure> {
        let mut reused = self.idle.lock().pop();
        let (mut connection, response) = loop {
            let (is_reused, mut connection) = match reused.take() {
                Some(connection) => (true, connection),
                None => (false, self.connect().await?),
            };
            match within(ANSWER_TIME, "answer", connection.send(request())).await {
                Ok(response) => break (connection, response),
                // The receiver may only have closed a connection that it thought idle.
                Err(error) if is_reused && error.kind() != ErrorKind::TimedOut => {}
                Err(error) => return Err(FailureKind::Broken.because(error)),
            }
        };
        let (mut answer, body) = Answer::begin(response);
        let can_take_another = async {
            answer.read_body(body).await.is_ok()
                && answer.is_whole
                && connection.requests.ready().await.is_ok()
        };
        if timeout(self.body_wait, can_take_another).await == Ok(true) {
            self.idle.lock().push(connection);
        }
        Ok(answer)
    }

    pub async fn connect_ahead(&self) -> Result<(), Failure> {
        self.idle.lock().retain(|connection| !connection.requests.is_closed());
        if self.idle.lock().is_empty() {
            let connection = self.connect().await?;
            self.idle.lock().push(connection);
        }
        Ok(())
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let connect = async { handshake(TokioIo::new(self.dialer.dial().await?)).await.map_err(with_cause) };
        let (requests, task) = connect.await.map_err(|error| FailureKind::Unavailable.because(error))?;
        Ok(Connection { requests, task: AbortOnDropHandle::new(tokio::spawn(task)) })
    }
}

impl Connection {
    async fn send(&mut self, request: Request<Full<Bytes>>) -> io::Result<Response<Incoming>> {
        let exchange = async {
            self.requests.ready().await?;
            self.requests.send_request(request).await
        };
        match exchange.await {
            // If the connection failed before it had the request, only its task knows why.
            Err(error) if error.is_closed() || error.is_canceled() => {
                Err(with_cause((&mut self.task).await.ok().and_then(Result::err).unwrap_or(error)))
            }
            outcome => outcome.map_err(with_cause),
        }
    }
}
