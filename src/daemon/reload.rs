//! Reads the pipeline file again, on SIGHUP or when its content changes.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::config::{self, Pipeline};
use crate::control::ChangeError;
use crate::tls::TlsError;

/// Polling the content follows renames and swapped links, which a watch on the file would miss.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The file's bytes, or the read error. A difference in either counts as a change.
pub type Content = Result<Vec<u8>, String>;
pub type Reload = Result<Pipeline, ReloadError>;

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error("{0}")]
    File(String),
    #[error("the processors need the change to {keys}, which needs a restart ({cause})")]
    NeedsRestart { keys: String, cause: config::Error },
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Change(#[from] ChangeError),
}

impl ReloadError {
    /// A fault outside the processors may quote a token, so only its place is given.
    pub fn without_secrets(&self) -> String {
        let text = self.to_string();
        let line = text.lines().next().unwrap_or_default();
        match (self, line.split_once(": ")) {
            (Self::File(_), Some((place, rest))) if !rest.starts_with("processors") => {
                format!("{place}; stderr says more")
            }
            _ => line.into(),
        }
    }
}

/// The pipeline file, and the flags that go with it.
pub trait Origin: Send + Sync {
    fn read(&self) -> Content;
    fn parse(&self, content: Vec<u8>) -> Reload;
}

pub struct Reloader {
    pub origin: Arc<dyn Origin>,
    /// With `--watch-config`, the content that was last acted on.
    pub watched: Option<Content>,
}

/// With a wrapped command, SIGHUP has a use even if there is no pipeline file.
pub fn start(reloader: Option<Reloader>, has_command: bool) -> io::Result<mpsc::Receiver<Reload>> {
    let (mut hangups, (sender, reloads)) = (signal(SignalKind::hangup())?, mpsc::channel(1));
    tokio::spawn(async move {
        if let Some(reloader) = reloader {
            return reloader.run(hangups, sender).await;
        }
        while !has_command && hangups.recv().await.is_some() {
            log::warn!("SIGHUP: there is nothing to reload without --config");
        }
    });
    Ok(reloads)
}

impl Reloader {
    /// Ends when the runtime or the receiver does.
    async fn run(mut self, mut hangups: Signal, reloads: mpsc::Sender<Reload>) {
        let mut last_seen = None;
        loop {
            let is_signalled = tokio::select! {
                Some(()) = hangups.recv() => true,
                () = sleep(POLL_INTERVAL), if self.watched.is_some() => false,
                else => return,
            };
            let origin = self.origin.clone();
            let Ok(content) = spawn_blocking(move || origin.read()).await else { return };
            // Content that differs from a moment ago may be half written.
            let is_stable = last_seen.replace(content.clone()).as_ref() == Some(&content);
            if is_signalled || (is_stable && self.watched.as_ref() != Some(&content)) {
                self.watched = self.watched.map(|_| content.clone());
                let origin = self.origin.clone();
                let parse = move || origin.parse(content.map_err(ReloadError::File)?);
                let Ok(reload) = spawn_blocking(parse).await else { return };
                if reloads.send(reload).await.is_err() {
                    return;
                }
            }
        }
    }
}
