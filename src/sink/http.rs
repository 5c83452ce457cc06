//! The `http` sink.

use std::error::Error;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue, RETRY_AFTER, USER_AGENT};
use hyper::{HeaderMap, Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::backlog::Backlog;
use super::dial::{Dialer, within};
use super::transport::{Failure, Message, Transport, pack_lines, unique_id};
use crate::config::{Encoding, HttpSink};
use crate::limits::{ANSWER_BYTES, ANSWER_TIME, SINK_MESSAGE_BYTES};
use crate::wire::json::{Walker, write_object};

/// An answer's body is read only so that the connection can be used again.
const BODY_WAIT: Duration = Duration::from_secs(1);

pub struct Http {
    pub dialer: Dialer,
    pub settings: HttpSink,
}

pub struct Connection {
    requests: SendRequest<Full<Bytes>>,
    task: AbortOnDropHandle<hyper::Result<()>>,
}

impl Http {
    fn request(&self, message: &Message) -> Request<Full<Bytes>> {
        let HttpSink { request: head, compression, encoding, .. } = &self.settings;
        let mut request = Request::new(Full::new(message.bytes.clone()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = head.path_and_query.clone();
        let content_type = match encoding {
            Encoding::Ndjson => "application/x-ndjson",
            Encoding::JsonArray => "application/json",
        };
        let usual =
            [(CONTENT_TYPE, content_type), (USER_AGENT, concat!("logweir/", env!("CARGO_PKG_VERSION")))];
        let headers = request.headers_mut();
        for (name, value) in usual.into_iter().chain(compression.map(|how| (CONTENT_ENCODING, how.name()))) {
            headers.insert(name, HeaderValue::from_static(value));
        }
        for id in message.ids.iter().filter_map(|id| HeaderValue::from_bytes(id).ok()) {
            headers.insert("idempotency-key", id);
        }
        headers.extend(head.headers.clone());
        request
    }
}

impl Transport for Http {
    type Connection = Connection;

    fn target(&self) -> &str {
        &self.dialer.address
    }

    fn pack(&mut self, backlog: &Backlog) -> Message {
        let Message { events, bytes, .. } = match self.settings.encoding {
            Encoding::Ndjson => pack_lines(backlog),
            Encoding::JsonArray => pack_array(backlog),
        };
        let compressed = self.settings.compression.map(|compression| compression.compress(&bytes).into());
        Message {
            events,
            bytes: compressed.unwrap_or(bytes),
            ids: vec![format!("{:032x}", unique_id()).into()],
        }
    }

    async fn connect(&mut self) -> io::Result<Connection> {
        let (requests, driver) = handshake(TokioIo::new(self.dialer.dial().await?)).await.map_err(explain)?;
        Ok(Connection { requests, task: AbortOnDropHandle::new(tokio::spawn(driver)) })
    }

    async fn send(&mut self, connection: &mut Connection, message: &Message) -> Result<(), Failure> {
        let request = self.request(message);
        let exchange = async {
            connection.requests.ready().await.map_err(explain)?;
            connection.requests.send_request(request).await.map_err(explain)
        };
        let (head, body) = within(ANSWER_TIME, "answer", exchange).await?.into_parts();
        if !matches!(timeout(BODY_WAIT, Limited::new(body, ANSWER_BYTES).collect()).await, Ok(Ok(_))) {
            connection.task.abort();
        }
        let (status, why) = (head.status, format!("it answered {}", head.status));
        if status.is_success() {
            Ok(())
        } else if status.is_server_error()
            || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
        {
            Err(Failure::Deferred(why, retry_after(&head.headers, Timestamp::now())))
        } else {
            Err(Failure::Rejected(why))
        }
    }

    async fn ended(&mut self, connection: &mut Connection) {
        let _ = (&mut connection.task).await;
    }
}

fn pack_array(backlog: &Backlog) -> Message {
    let (mut bytes, mut events, mut walker) = (Vec::new(), 0, Walker::default());
    for event in backlog.events() {
        let before = bytes.len();
        bytes.push(if events == 0 { b'[' } else { b',' });
        write_object(&mut bytes, event.line(), event.is_json(), &mut walker);
        if events > 0 && bytes.len() >= SINK_MESSAGE_BYTES {
            bytes.truncate(before);
            break;
        }
        events += 1;
    }
    bytes.push(b']');
    Message { events, bytes: bytes.into(), ids: Vec::new() }
}

/// The header holds seconds, or a date.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || now.duration_until(DateTimeParser::new().parse_timestamp(text).ok()?).try_into().ok();
    text.parse().map(Duration::from_secs).ok().or_else(until_date)
}

/// hyper's own message leaves out the cause, such as a refused certificate.
fn explain(error: hyper::Error) -> io::Error {
    io::Error::other(error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-15T12:00:00Z".parse().unwrap();
        let cases = [
            ("7", Some(7)),
            ("Thu, 15 Jan 2026 12:01:30 GMT", Some(90)),
            ("Thu, 15 Jan 2026 11:00:00 GMT", None),
            ("soon", None),
        ];
        for (text, seconds) in cases {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, HeaderValue::from_static(text))]);
            assert_eq!(retry_after(&headers, now), seconds.map(Duration::from_secs), "{text}");
        }
    }
}
