//! The `http` sink. Each request in flight has a task and a connection of its own.

mod answer;
mod body;
mod client;

use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;

use client::Client;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::context::SinkContext;
use super::events::Events;
use super::transport::{Message, Outgoing, Transport, Update};
use crate::config::{HttpSink, Pipeline, RequestSize, SinkKind};

pub struct Http {
    id: String,
    client: Arc<Client>,
    pipeline: watch::Receiver<Arc<Pipeline>>,
    requests: JoinSet<Update>,
}

impl Http {
    pub fn new(settings: &HttpSink, context: &SinkContext) -> io::Result<Self> {
        Ok(Self {
            id: context.id.clone(),
            client: Client::new(settings)?.into(),
            pipeline: context.pipeline.clone(),
            requests: JoinSet::new(),
        })
    }

    /// Returns whether the settings have changed. The TLS files are read again even if they have not.
    fn reload(&mut self) -> bool {
        let pipeline = self.pipeline.borrow_and_update().clone();
        let Some(SinkKind::Http(settings)) = pipeline.sink(&self.id).map(|sink| &sink.kind) else {
            return false;
        };
        match Client::new(settings) {
            Ok(client) => std::mem::replace(&mut self.client, client.into()).settings != *settings,
            Err(error) => {
                log::error!("sink {} keeps its settings: {error}", self.id);
                false
            }
        }
    }
}

impl Transport for Http {
    const IS_ORDERED: bool = false;

    fn target(&self) -> String {
        self.client.settings.remote.to_string()
    }

    fn encode(&self, events: &Events, limit: RequestSize) -> Message {
        body::encode(self.client.settings.encoding, events, limit)
    }

    fn start_connecting(&mut self) -> bool {
        let client = self.client.clone();
        self.requests.spawn(async move {
            client.connect_ahead().await.map_or_else(Update::Disconnected, |()| Update::Connected)
        });
        true
    }

    fn cancel(&mut self) {
        self.requests = JoinSet::new();
    }

    fn send(&mut self, Outgoing { id, message, .. }: Outgoing) {
        let client = self.client.clone();
        self.requests.spawn(async move {
            client
                .post(message)
                .await
                .map_or_else(|failure| Update::Failed(id, failure), |()| Update::Delivered(id))
        });
    }

    async fn next(&mut self) -> Update {
        loop {
            tokio::select! {
                Some(update) = self.requests.join_next() => {
                    return update.unwrap_or_else(|error| resume_unwind(error.into_panic()));
                }
                Ok(()) = self.pipeline.changed() => if self.reload() {
                    return Update::Reconfigured;
                },
                else => std::future::pending().await,
            }
        }
    }
}
