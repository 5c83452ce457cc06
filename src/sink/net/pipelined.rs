//! A transport that sends its requests on one connection, in order, without waiting for each.

use std::future::pending;
use std::io;
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;

use super::dialer::{Dialer, Socket};
use crate::config::{Remote, RequestSize};
use crate::sink::events::Events;
use crate::sink::transport::{Failure, FailureKind, Message, Outgoing, Transport, Update};

pub trait PipelinedProtocol: Send + Sync + 'static {
    fn encode(&self, events: &Events, limit: RequestSize) -> Message;

    /// Serves one connection, and says why it ended.
    fn serve(&self, socket: Socket, channel: &mut Channel) -> impl Future<Output = Failure> + Send;
}

/// The channels between a connection's task and the retry driver.
pub struct Channel {
    /// Closes when no more will come.
    pub requests: UnboundedReceiver<Outgoing>,
    updates: UnboundedSender<Update>,
}

impl Channel {
    pub fn report(&self, update: Update) {
        let _ = self.updates.send(update);
    }
}

pub struct Pipelined<P> {
    target: String,
    dialer: Dialer,
    protocol: Arc<P>,
    /// Kept until the driver has heard of its end, so that no request overtakes one that failed.
    connection: Option<Connection>,
}

struct Connection {
    requests: Option<UnboundedSender<Outgoing>>,
    updates: UnboundedReceiver<Update>,
    task: AbortOnDropHandle<Failure>,
}

impl<P: PipelinedProtocol> Pipelined<P> {
    pub fn new(remote: &Remote, protocol: P) -> io::Result<Self> {
        Ok(Self {
            target: remote.to_string(),
            dialer: Dialer::new(remote)?,
            protocol: protocol.into(),
            connection: None,
        })
    }
}

impl<P: PipelinedProtocol> Transport for Pipelined<P> {
    fn target(&self) -> String {
        self.target.clone()
    }

    fn encode(&self, events: &Events, limit: RequestSize) -> Message {
        self.protocol.encode(events, limit)
    }

    fn start_connecting(&mut self) -> bool {
        let is_needed = self.connection.is_none();
        self.connection.get_or_insert_with(|| Connection::open(self.dialer.clone(), self.protocol.clone()));
        is_needed
    }

    fn send(&mut self, request: Outgoing) {
        self.start_connecting();
        if let Some(Connection { requests: Some(requests), .. }) = &self.connection {
            // If the connection has ended, the request fails with it.
            let _ = requests.send(request);
        }
    }

    async fn next(&mut self) -> Update {
        let Some(connection) = &mut self.connection else { return pending().await };
        if let Some(update) = connection.updates.recv().await {
            return update;
        }
        let failure = (&mut connection.task).await.unwrap_or_else(|panic| FailureKind::Broken.because(panic));
        self.connection = None;
        Update::Disconnected(failure)
    }

    fn finish(&mut self) {
        self.connection.iter_mut().for_each(|connection| connection.requests = None);
    }
}

impl Connection {
    fn open(dialer: Dialer, protocol: Arc<impl PipelinedProtocol>) -> Self {
        let ((sender, requests), (updates, receiver)) = (unbounded_channel(), unbounded_channel());
        let mut channel = Channel { requests, updates };
        let task = tokio::spawn(async move {
            match dialer.dial().await {
                Ok(socket) => {
                    channel.report(Update::Connected);
                    protocol.serve(socket, &mut channel).await
                }
                Err(error) => FailureKind::Unavailable.because(error),
            }
        });
        Self { requests: Some(sender), updates: receiver, task: AbortOnDropHandle::new(task) }
    }
}
