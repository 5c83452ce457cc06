//! The `tcp` sink, and the `forward` sink without acks: bytes to a receiver that says nothing.
//!
//! TCP has no acknowledgement that a program can see, and a write to a receiver that has gone
//! succeeds. So the sink watches for the receiver's close, and keeps its last writes: a receiver
//! that leaves data unread answers with a reset, and those writes then go again.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tokio_util::either::Either;

use super::backlog::Backlog;
use super::dial::{Dialer, Socket};
use super::transport::{Failure, Message, Transport};

/// How long after a write its reset may take to come back.
const RESET_WAIT: Duration = Duration::from_millis(200);
/// The writes that are kept: those this close to the last one, up to about what sockets buffer.
const KEPT_SPAN: Duration = Duration::from_secs(1);
const KEPT_BYTES: usize = 16 << 20;

pub struct Tcp<Pack> {
    dialer: Dialer,
    pack: Pack,
    /// Whole messages that were written but perhaps not read.
    kept: VecDeque<(Instant, Bytes)>,
    kept_bytes: usize,
}

pub struct Connection {
    socket: Socket,
    is_new: bool,
    /// How the receiver ended it, once it has.
    ending: Option<io::Result<()>>,
}

impl<Pack> Tcp<Pack> {
    pub fn new(dialer: Dialer, pack: Pack) -> Self {
        Self { dialer, pack, kept: VecDeque::new(), kept_bytes: 0 }
    }

    fn keep(&mut self, bytes: Bytes) {
        while let Some((written_at, oldest)) = self.kept.front()
            && (self.kept_bytes > KEPT_BYTES || written_at.elapsed() > KEPT_SPAN)
        {
            self.kept_bytes -= oldest.len();
            self.kept.pop_front();
        }
        self.kept_bytes += bytes.len();
        self.kept.push_back((Instant::now(), bytes));
    }
}

impl<Pack: FnMut(&Backlog) -> Message + Send + 'static> Transport for Tcp<Pack> {
    type Connection = Connection;

    fn target(&self) -> &str {
        &self.dialer.address
    }

    fn pack(&mut self, backlog: &Backlog) -> Message {
        (self.pack)(backlog)
    }

    async fn connect(&mut self) -> io::Result<Connection> {
        Ok(Connection { socket: self.dialer.dial().await?, is_new: true, ending: None })
    }

    async fn send(&mut self, connection: &mut Connection, message: &Message) -> Result<(), Failure> {
        let is_new = std::mem::take(&mut connection.is_new);
        for (written_at, bytes) in self.kept.iter_mut().filter(|_| is_new) {
            connection.socket.write_all(bytes).await?;
            *written_at = Instant::now();
        }
        connection.socket.write_all(&message.bytes).await?;
        connection.socket.flush().await?;
        // A receiver that has just reset may do so again. And in TLS 1.3, one that does not accept
        // our certificate says so only after the handshake.
        if is_new && (self.has_doubts() || matches!(connection.socket, Either::Right(_))) {
            connection.wait_for_reset(Instant::now() + RESET_WAIT).await?;
        }
        self.keep(message.bytes.clone());
        Ok(())
    }

    async fn ended(&mut self, connection: &mut Connection) {
        connection.ended().await;
    }

    async fn hang_up(&mut self, mut connection: Connection) {
        let mut deadline =
            self.kept.back().map_or_else(Instant::now, |(written_at, _)| *written_at + RESET_WAIT);
        if connection.ending.is_none() {
            // A close in answer to ours shows that everything was read.
            let goodbye = async { (connection.socket.shutdown().await, connection.ended().await) };
            let _ = timeout(RESET_WAIT, goodbye).await;
            deadline = Instant::now();
        }
        if connection.wait_for_reset(deadline).await.is_ok() {
            self.kept.clear();
            self.kept_bytes = 0;
        }
    }

    fn has_doubts(&self) -> bool {
        !self.kept.is_empty()
    }
}

impl Connection {
    /// Anything that the receiver says is ignored.
    async fn ended(&mut self) {
        while self.ending.is_none() {
            self.ending = match self.socket.read(&mut [0; 256]).await {
                Ok(1..) => None,
                // That is a close without TLS's farewell.
                Err(error) if error.kind() != ErrorKind::UnexpectedEof => Some(Err(error)),
                _ => Some(Ok(())),
            };
        }
    }

    async fn wait_for_reset(&mut self, deadline: Instant) -> io::Result<()> {
        let _ = timeout_at(deadline, self.ended()).await;
        self.ending.take_if(|ending| ending.is_err()).transpose()?;
        sleep_until(deadline).await;
        let error = match &self.socket {
            Either::Left(stream) => stream.take_error()?,
            Either::Right(tls) => tls.get_ref().0.take_error()?,
        };
        error.map_or(Ok(()), Err)
    }
}
