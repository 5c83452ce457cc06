//! Reads the pipeline file again, on SIGHUP, for a caller of the reload socket, or when its content changes.

use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::error::RunError;
use super::reload_socket::{self, Caller, ReloadSocket};
use crate::config::{self, Pipeline};
use crate::control::ChangeError;
use crate::tls::TlsError;

/// Polling the content follows renames and swapped links, which a watch on the file would miss.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The file's bytes, or the read error. A difference in either counts as a change.
pub type Content = Result<Vec<u8>, String>;
pub type Reload = Result<Pipeline, ReloadError>;

pub struct ReloadRequest {
    pub reload: Reload,
    pub caller: Option<Caller>,
}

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
    /// Setting a missing variable, as the plain message says to, does not reach a running worker.
    pub fn with_advice(&self) -> String {
        match self {
            Self::File(text) if text.contains("the environment variable") => {
                format!(
                    "{text}\nA worker keeps the variables that it started with, so a new one needs a restart."
                )
            }
            _ => self.to_string(),
        }
    }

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
pub fn start(
    reloader: Option<Reloader>,
    has_command: bool,
) -> Result<mpsc::Receiver<ReloadRequest>, RunError> {
    let mut hangups = signal(SignalKind::hangup()).map_err(RunError::Signals)?;
    let path = reload_socket::path().filter(|_| reloader.is_some());
    let socket = path.as_deref().map(ReloadSocket::bind).transpose()?;
    let (sender, reloads) = mpsc::channel(1);
    tokio::spawn(async move {
        if let Some(reloader) = reloader {
            return reloader.run(hangups, socket, sender).await;
        }
        while !has_command && hangups.recv().await.is_some() {
            log::warn!("SIGHUP: there is nothing to reload without --config");
        }
    });
    Ok(reloads)
}

impl Reloader {
    /// Ends when the runtime or the receiver does.
    async fn run(
        mut self,
        mut hangups: Signal,
        socket: Option<ReloadSocket>,
        reloads: mpsc::Sender<ReloadRequest>,
    ) {
        let mut last_seen = None;
        loop {
            let (is_asked, caller) = tokio::select! {
                Some(()) = hangups.recv() => (true, None),
                Some(caller) = async { Some(socket.as_ref()?.accept().await) } => (true, Some(caller)),
                () = sleep(POLL_INTERVAL), if self.watched.is_some() => (false, None),
                else => return,
            };
            let origin = self.origin.clone();
            let Ok(content) = spawn_blocking(move || origin.read()).await else { return };
            // Content that differs from a moment ago may be half written.
            let is_stable = last_seen.replace(content.clone()).as_ref() == Some(&content);
            if is_asked || (is_stable && self.watched.as_ref() != Some(&content)) {
                self.watched = self.watched.map(|_| content.clone());
                let origin = self.origin.clone();
                let parse = move || origin.parse(content.map_err(ReloadError::File)?);
                let Ok(reload) = spawn_blocking(parse).await else { return };
                if reloads.send(ReloadRequest { reload, caller }).await.is_err() {
                    return;
                }
            }
        }
    }
}
