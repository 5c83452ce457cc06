//! Posts messages to one receiver, and keeps its connections for the next.
//!
//! hyper-util's pool is not used, since it dials while a connection is on its way back to the pool. A
//! receiver that serves one connection at a time would never answer on the second.

use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::{HeaderMap, Method, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::{answer, body};
use crate::config::{HttpSink, Remote};
use crate::fixed_limits::{ANSWER_BYTES, ANSWER_TIME};
use crate::sink::net::{Dialer, with_cause, within};
use crate::sink::transport::{Failure, FailureKind, Message};

/// The status is what counts, so an answer's body gets only this long.
const BODY_WAIT: Duration = Duration::from_secs(1);

pub struct Client {
    pub settings: HttpSink,
    dialer: Dialer,
    uri: Uri,
    headers: HeaderMap,
    idle: Mutex<Vec<Connection>>,
}

struct Connection {
    requests: SendRequest<Full<Bytes>>,
    _task: AbortOnDropHandle<hyper::Result<()>>,
}

impl Client {
    pub fn new(settings: &HttpSink) -> io::Result<Self> {
        let HttpSink { remote, request, compression, encoding } = settings;
        let usual = [
            (CONTENT_TYPE, body::content_type(*encoding)),
            (USER_AGENT, concat!("logweir/", env!("CARGO_PKG_VERSION"))),
        ];
        let usual = usual.into_iter().chain(compression.map(|how| (CONTENT_ENCODING, how.name())));
        let mut headers: HeaderMap =
            usual.map(|(name, value)| (name, HeaderValue::from_static(value))).collect();
        headers.extend(request.headers.clone());
        let (dialer, uri) = match remote {
            // Proxies often allow tunnels to port 443 only. Plain HTTP goes to the proxy, with the whole URL.
            Remote { address, tls: None, proxy: Some(proxy) } => {
                headers.extend(proxy.authorization.clone().map(|value| (PROXY_AUTHORIZATION, value)));
                let uri = format!("http://{address}{}", request.path_and_query)
                    .parse()
                    .map_err(io::Error::other)?;
                (Dialer::new(&Remote { address: proxy.address.clone(), tls: None, proxy: None })?, uri)
            }
            _ => (Dialer::new(remote)?, request.path_and_query.clone()),
        };
        Ok(Self { settings: settings.clone(), dialer, uri, headers, idle: Mutex::default() })
    }

    pub async fn post(&self, mut message: Message) -> Result<(), Failure> {
        if let Some(compression) = self.settings.compression {
            let compressed = spawn_blocking(move || compression.compress(&message.bytes)).await;
            message.bytes = compressed.map_err(|error| FailureKind::Unavailable.because(error))?.into();
        }
        let mut reused = self.idle.lock().pop();
        let (connection, response) = loop {
            let (is_reused, mut connection) = match reused.take() {
                Some(connection) => (true, connection),
                None => (false, self.connect().await?),
            };
            match within(ANSWER_TIME, "answer", connection.send(self.request(&message))).await {
                Ok(response) => break (connection, response),
                // The receiver may only have closed a connection that it thought idle.
                Err(error) if is_reused && error.kind() != ErrorKind::TimedOut => {}
                Err(error) => return Err(FailureKind::Broken.because(error)),
            }
        };
        let ((head, body), mut text) = (response.into_parts(), Vec::new());
        if let Ok(Some(connection)) = timeout(BODY_WAIT, connection.read_rest(body, &mut text)).await {
            self.idle.lock().push(connection);
        }
        answer::interpret(&head, || self.settings.request.redact(&String::from_utf8_lossy(&text)))
    }

    /// Makes sure of an open connection for the next request.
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
        Ok(Connection { requests, _task: AbortOnDropHandle::new(tokio::spawn(task)) })
    }

    fn request(&self, message: &Message) -> Request<Full<Bytes>> {
        let mut request = Request::new(Full::new(message.bytes.clone()));
        (*request.method_mut(), *request.uri_mut()) = (Method::POST, self.uri.clone());
        request.headers_mut().clone_from(&self.headers);
        for key in message.keys.iter().filter_map(|key| HeaderValue::from_bytes(key).ok()) {
            request.headers_mut().insert("idempotency-key", key);
        }
        request
    }
}

impl Connection {
    async fn send(&mut self, request: Request<Full<Bytes>>) -> io::Result<Response<Incoming>> {
        self.requests.ready().await.map_err(with_cause)?;
        self.requests.send_request(request).await.map_err(with_cause)
    }

    /// Reads an answer's body into `text`. Gives the connection back if it can take another request.
    async fn read_rest(mut self, mut body: Incoming, text: &mut Vec<u8>) -> Option<Self> {
        while let Some(frame) = body.frame().await {
            text.extend_from_slice(&frame.ok()?.into_data().unwrap_or_default());
            if text.len() > ANSWER_BYTES {
                return None;
            }
        }
        self.requests.ready().await.ok().map(|()| self)
    }
}
