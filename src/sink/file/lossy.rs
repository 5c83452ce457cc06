//! A file sink with `when_down: drop`. It writes a copy of its lines, so that a write that hangs holds
//! on to nothing else.

use std::future::pending;
use std::io::IoSlice;
use std::panic::resume_unwind;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::log_file::LogFile;
use crate::sink::transport::{FailureKind, Outgoing, Transport, Update};

pub struct LossyFile {
    file: Arc<LogFile>,
    writes: JoinSet<Update>,
}

impl LossyFile {
    pub fn new(file: Arc<LogFile>) -> Self {
        Self { file, writes: JoinSet::new() }
    }
}

impl Transport for LossyFile {
    fn target(&self) -> String {
        self.file.name()
    }

    fn send(&mut self, Outgoing { id, message, .. }: Outgoing) {
        let file = self.file.clone();
        self.writes.spawn_blocking(move || match file.append(&mut [IoSlice::new(&message.bytes)], &mut 0) {
            Ok(()) => Update::Delivered(id),
            Err(error) => Update::Failed(id, FailureKind::Unavailable.because(error)),
        });
    }

    async fn next(&mut self) -> Update {
        let Some(update) = self.writes.join_next().await else { return pending().await };
        update.unwrap_or_else(|error| resume_unwind(error.into_panic()))
    }
}
