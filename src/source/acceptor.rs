//! What a source's connections go through before their first message: TLS, and a look at what they speak.

use std::fmt::Display;
use std::net::SocketAddr;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::fixed_limits::UNFINISHED_MESSAGE;
use crate::status::Counters;
use crate::warning_limiter::WarningLimiter;
use crate::wire::{Protocol, SNIFFED_BYTES};

/// A sender retries, so each reason for a refusal is logged only once in this time.
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for S {}

/// Its small buffer lets the next byte be seen without being taken.
pub type Connection = BufReader<Box<dyn Stream>>;

pub struct Acceptor {
    protocol: Protocol,
    tls: Option<TlsAcceptor>,
    counters: Counters,
    warnings: Mutex<WarningLimiter>,
}

impl Acceptor {
    pub fn new(protocol: Protocol, tls: Option<TlsAcceptor>, counters: Counters) -> Self {
        Self { protocol, tls, counters, warnings: WarningLimiter::new(BETWEEN_WARNINGS).into() }
    }

    /// `None` if the connection is refused, or ends without a word as a port probe does.
    pub async fn open(&self, stream: impl Stream, peer: SocketAddr) -> Option<Connection> {
        let Some(tls) = &self.tls else { return self.expect(self.protocol, stream, peer).await };
        let stream = self.expect(Protocol::Tls, stream, peer).await?;
        // Boxed, or every connection's task would have room for a handshake.
        let failure = match timeout(UNFINISHED_MESSAGE, Box::pin(tls.accept(stream))).await {
            Ok(Ok(stream)) => return self.expect(self.protocol, stream, peer).await,
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("unfinished after {UNFINISHED_MESSAGE:?}"),
        };
        self.refuse(peer, 1, format!("a connection whose TLS handshake failed: {failure}"));
        None
    }

    /// Counts what never became events, and says why.
    pub fn refuse(&self, peer: SocketAddr, count: usize, what: impl Display) {
        self.counters.refuse(count);
        self.warn(peer, format!("refused {what}"));
    }

    pub fn warn(&self, peer: SocketAddr, warning: String) {
        let is_new = self.warnings.lock().admits(&warning);
        if is_new {
            log::warn!("{peer}: {warning}");
        }
    }

    async fn expect(&self, protocol: Protocol, stream: impl Stream, peer: SocketAddr) -> Option<Connection> {
        let mut stream = Connection::with_capacity(SNIFFED_BYTES, Box::new(stream));
        // The other protocols keep a silent connection open.
        let patience = if self.protocol == Protocol::Http { UNFINISHED_MESSAGE } else { Duration::MAX };
        let first =
            timeout(patience, stream.fill_buf()).await.ok()?.ok().filter(|first| !first.is_empty())?;
        if let Some(mismatch) = protocol.mismatch(first) {
            self.refuse(peer, 1, format_args!("a connection that {mismatch}"));
            return None;
        }
        Some(stream)
    }
}

/// A close with input unread is a reset, which can destroy the last answer before it is read.
/// Many senders read nothing until they have written all.
pub async fn close_gently(mut connection: Connection) {
    const SILENCE: Duration = Duration::from_secs(2);
    const LINGER: Duration = Duration::from_secs(30);
    let linger = async {
        let _ = timeout(SILENCE, connection.shutdown()).await;
        let mut unwanted = vec![0; 8 << 10];
        while let Ok(Ok(1..)) = timeout(SILENCE, connection.read(&mut unwanted)).await {}
    };
    let _ = timeout(LINGER, linger).await;
}
